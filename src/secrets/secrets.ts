// Named secrets, sealed in the store. Every process holds a live copy, so that a call reads one without a query,
// a rotation needs no restart, and the scrubber knows each value before anything can echo it.

import { RequestError, unusable } from "../core/failure.ts";
import { didYouMean } from "../core/names.ts";
import { table } from "../core/records.ts";
import { SHORTEST_SECRET } from "../core/redaction/scrubber.ts";
import type { Keeping } from "./keeping.ts";
import { mirrorSealed } from "./sealed.ts";

/** Requests that cannot be carried out throw `RequestError`. No method gives a value back. */
export interface NamedSecrets {
  set(name: string, value: string): Promise<void>;
  remove(name: string): Promise<void>;
  /** `readable` is false for one that is damaged in the store. */
  list(): { name: string; updatedAt: number; readable: boolean }[];
}

const SECRETS = table<{ sealed: string; updatedAt: number }>("secrets", { watched: true });
const SECRET_NAME = /^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$/;
const REFERENCE = /\$\{secret:([^}]*)\}/g;
export const LONGEST_SECRET = 65_536;

function check(name: string, value: string): void {
  const refuse = (message: string) => new RequestError("invalid_input", message);
  if (!SECRET_NAME.test(name))
    throw refuse("A secret's name is up to 128 letters, digits, dots, dashes and underscores.");
  if (value.length > LONGEST_SECRET) throw refuse(`A secret can have at most ${LONGEST_SECRET} characters.`);
  if (value.trim().length < SHORTEST_SECRET) {
    throw refuse(
      `A secret needs at least ${SHORTEST_SECRET} characters: a shorter one could not be kept out of results.`,
    );
  }
}

export async function openNamedSecrets(keeping: Keeping, onChange: () => void) {
  const { records, vault, scrubber } = keeping;
  const read = (value: string, name: string) => {
    scrubber.add(value, `secret ${name}`);
    return value;
  };
  const stored = await mirrorSealed(keeping, SECRETS, read, onChange);

  const valueOfSecret = (_reference: string, name: string) => {
    const secret = stored.rows.get(name);
    if (secret?.value !== undefined) return secret.value;
    const why = secret ? "is damaged in the store" : "is not set";
    throw unusable(`The secret ${name} ${why}. An admin can set it with \`toolkernel secret set ${name}\`.`);
  };

  const secrets: NamedSecrets = {
    async set(name, value) {
      check(name, value);
      const sealed = vault.seal(value);
      await records.transact((tx) => tx.put(SECRETS, name, { sealed, updatedAt: tx.now }), { durable: true });
    },
    remove: (name) =>
      records.transact(
        (tx) => {
          if (tx.get(SECRETS, name)) return tx.delete(SECRETS, name);
          throw new RequestError("not_found", `There is no secret ${name}.${didYouMean(name, stored.rows.keys())}`);
        },
        { durable: true },
      ),
    list: () =>
      Array.from(stored.rows, ([name, { updatedAt, value }]) => ({ name, updatedAt, readable: value !== undefined })),
  };
  return { secrets, expand: (template: string) => template.replace(REFERENCE, valueOfSecret), close: stored.close };
}
