// Named secrets, sealed in the store. Every process holds a live copy, so that a call reads one without a query,
// a rotation needs no restart, and the scrubber knows each value before anything can echo it.

import { Failure, RequestError } from "../core/failure.ts";
import type { Log } from "../core/log.ts";
import { didYouMean } from "../core/names.ts";
import { mirror, type Records, table, type Vault } from "../core/records.ts";
import { type Scrubber, SHORTEST_SECRET } from "../core/redaction/scrubber.ts";

/** What one Space keeps its credentials with. */
export interface Keeping {
  records: Records;
  vault: Vault;
  scrubber: Scrubber;
  log: Log;
}

/** Requests that cannot be carried out throw `RequestError`. No method gives a value back. */
export interface Secrets {
  set(name: string, value: string): Promise<void>;
  remove(name: string): Promise<void>;
  /** `readable` is false for one that was set under another key. */
  list(): { name: string; updatedAt: number; readable: boolean }[];
}

export interface SecretValues {
  secrets: Secrets;
  expand(template: string): string;
  onChange(listener: () => void): () => void;
  close(): void;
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

export async function openSecretValues({ records, vault, scrubber, log }: Keeping): Promise<SecretValues> {
  const listeners = new Set<() => void>();
  let values = new Map<string, string>();
  let read: unknown;
  const current = () => {
    if (read === stored.values) return values;
    read = stored.values;
    values = new Map();
    for (const [name, { sealed }] of stored.values) {
      try {
        const value = vault.open(sealed);
        scrubber.add(value, `secret ${name}`);
        values.set(name, value);
      } catch {
        log.warn(`The secret ${name} was set under another key, and cannot be read.`);
      }
    }
    return values;
  };
  let opened = false;
  const stored = await mirror(records, SECRETS, () => {
    if (!opened) return;
    current();
    for (const listener of [...listeners]) listener();
  });
  opened = true;
  current();

  const valueOfSecret = (_reference: string, name: string) => {
    const value = current().get(name);
    if (value !== undefined) return value;
    const why = stored.values.has(name) ? "was set under another TOOLKERNEL_KEY" : "is not set";
    throw new Failure(`The secret ${name} ${why}. An admin can set it with \`toolkernel secret set ${name}\`.`, {
      code: "unavailable",
      delivery: "unsent",
      transient: false,
    });
  };

  return {
    secrets: {
      async set(name, value) {
        check(name, value);
        const sealed = vault.seal(value);
        await records.transact((tx) => tx.put(SECRETS, name, { sealed, updatedAt: tx.now }), { durable: true });
      },
      remove: (name) =>
        records.transact(
          (tx) => {
            if (tx.get(SECRETS, name)) return tx.delete(SECRETS, name);
            throw new RequestError("not_found", `There is no secret ${name}.${didYouMean(name, stored.values.keys())}`);
          },
          { durable: true },
        ),
      list: () =>
        Array.from(stored.values, ([name, { updatedAt }]) => ({ name, updatedAt, readable: current().has(name) })),
    },
    expand: (template) => template.replace(REFERENCE, valueOfSecret),
    onChange(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    close: stored.close,
  };
}
