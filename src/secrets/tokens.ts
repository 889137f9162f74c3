// Bearer tokens that toolkernel issues. Only a keyed hash is stored, so a token is shown once and a copy of the
// store lets nobody in. Every process holds the hashes, so a request is checked without a query.

import { randomBytes } from "node:crypto";
import { RequestError } from "../core/failure.ts";
import { didYouMean } from "../core/names.ts";
import { mirror, table } from "../core/records.ts";
import { duration } from "../core/units.ts";
import type { Keeping } from "./keeping.ts";

/** Whom a token stands for. */
export interface Holder {
  role: "agent" | "admin";
  name: string;
}

export interface IssuedToken extends Holder {
  id: string;
  label?: string | undefined;
  createdAt: number;
  expiresAt: number;
}

/** Requests that cannot be carried out throw `RequestError`. */
export interface Tokens {
  /** `ttl` is a duration, by default 90 days. The token itself is given here and never again. */
  create(options: Holder & { ttl?: string | number; label?: string }): Promise<IssuedToken & { token: string }>;
  /** Those that have not expired, oldest first. */
  list(): IssuedToken[];
  /** It stops working in every process within a second. */
  revoke(id: string): Promise<IssuedToken>;
  lookup(token: string): Holder | undefined;
  /** Whether the token with this keyed hash still works. */
  holds(hash: string): boolean;
  close(): void;
}

/** By the token's hash. */
const TOKENS = table<IssuedToken>("tokens", { watched: true });
const PREFIX = "tk_";
const LONGEST_TTL_MS = 3650 * 86_400_000;
const LONGEST_LABEL = 200;

/** `namesOf` gives the agents or the admins that the config has now. */
export async function openTokens(
  keeping: Keeping,
  namesOf: (role: Holder["role"]) => readonly string[],
): Promise<Tokens> {
  const { records, vault, scrubber, clock = Date.now } = keeping;
  const stored = await mirror(records, TOKENS);
  const hidden = new WeakSet<IssuedToken>();
  const hide = (token: string, { role, name }: Holder) => scrubber.add(token, `token ${role} ${name}`);
  return {
    async create({ role, name, ttl = "90d", label }) {
      if (!namesOf(role).includes(name)) {
        throw new RequestError(
          "not_found",
          `There is no ${role} ${name} in the config.${didYouMean(name, namesOf(role))}`,
        );
      }
      const lifetime = duration.safeParse(ttl).data;
      if (!lifetime || lifetime > LONGEST_TTL_MS) {
        throw new RequestError("invalid_input", "A token's lifetime is a duration such as 12h or 30d, up to 3650d.");
      }
      if (label && label.length > LONGEST_LABEL) {
        throw new RequestError("invalid_input", `A label can have at most ${LONGEST_LABEL} characters.`);
      }
      const token = PREFIX + randomBytes(32).toString("base64url");
      const createdAt = clock();
      const issued = {
        id: `tok_${randomBytes(6).toString("hex")}`,
        role,
        name,
        label,
        createdAt,
        expiresAt: createdAt + lifetime,
      };
      hide(token, issued);
      await records.transact((tx) => tx.put(TOKENS, vault.hash(token), issued, issued.expiresAt), { durable: true });
      return { ...issued, token };
    },
    list: () =>
      [...stored.values.values()]
        .filter(({ expiresAt }) => clock() < expiresAt)
        .sort((a, b) => a.createdAt - b.createdAt),
    async revoke(id) {
      const rows = await records.list(TOKENS);
      // A token that has leaked is often all that one has, so it can stand for its id.
      const row = rows.find((one) => one.value.id === id || one.id === vault.hash(id));
      if (!row) throw new RequestError("not_found", "There is no such token. `toolkernel token list` shows their ids.");
      await records.transact((tx) => tx.delete(TOKENS, row.id), { durable: true });
      return row.value;
    },
    lookup(token) {
      const issued = token.startsWith(PREFIX) ? stored.values.get(vault.hash(token)) : undefined;
      if (!issued || clock() >= issued.expiresAt) return undefined;
      if (!hidden.has(issued)) hide(token, issued);
      hidden.add(issued);
      return issued;
    },
    holds: (hash) => clock() < (stored.values.get(hash)?.expiresAt ?? 0),

    close: stored.close,
  };
}
