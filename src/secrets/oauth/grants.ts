// OAuth grants, sealed in the store and shared by every process. A refresh token may be good for one use, and a
// server that sees it twice revokes the whole grant, so a grant is only ever renewed under a lease.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Transaction, table } from "../../core/records.ts";
import type { Keeping } from "../keeping.ts";
import { mirrorSealed } from "../sealed.ts";

export interface Client {
  id: string;
  secret?: string | undefined;
  /** How it proves itself at the token endpoint, once that is known. */
  method?: string | undefined;
}

export interface TokenEndpoint {
  url: string;
  /** The ways of client authentication that the server says it takes. */
  methods?: string[] | undefined;
  /** The resource indicator that tokens are asked for. */
  resource?: string | undefined;
}

export interface Tokens {
  access: string;
  refresh?: string | undefined;
  scope?: string | undefined;
  /** A little before `expiresAt`. Both are absent when the server gave no lifetime. */
  renewAt?: number;
  expiresAt?: number;
}

export interface Grant {
  /** A hash of the service and the client that it was given for. It is never sent to another. */
  binding: string;
  endpoint: TokenEndpoint;
  /** Its secret is here only when the server issued it; a configured one is read anew each time. */
  client: Client;
  /** Absent once the server has withdrawn the grant. */
  tokens?: Tokens | undefined;
}

/** What a service last asked for when it turned a token away, kept for the next login. */
export interface Demand {
  scope?: string | undefined;
  resourceMetadata?: string | undefined;
}

/** `login` names the login that a grant came from, and stays the same through refreshes. */
const GRANTS = table<{ sealed: string; login?: string }>("oauth_grants", { watched: true });
const LEASES = table<{ holder: string }>("oauth_leases");
const DEMANDS = table<Demand>("oauth_demands");

/** The longest that one renewal may talk to the server. The lease outlasts it, so it needs no heartbeat. */
export const RENEWAL_MS = 15_000;
const LEASE_MS = RENEWAL_MS + 5000;
const POLL_MS = 40;

export type Grants = Awaited<ReturnType<typeof openGrants>>;

export async function openGrants(keeping: Keeping, onLogin: () => void) {
  const { records, vault, scrubber } = keeping;
  const hide = (id: string, grant: Grant) => {
    const secrets = { access: grant.tokens?.access, refresh: grant.tokens?.refresh, client: grant.client.secret };
    for (const [part, secret] of Object.entries(secrets)) if (secret) scrubber.add(secret, `grant ${id} ${part}`);
    return grant;
  };
  const logins = () => Array.from(stored.rows.values(), ({ login }) => login ?? "").join("");
  const stored = await mirrorSealed(
    keeping,
    GRANTS,
    (text, id) => hide(id, JSON.parse(text)),
    () => {
      if (lastLogins === logins()) return;
      lastLogins = logins();
      onLogin();
    },
  );
  let lastLogins = logins();
  const underWay = new Set<Promise<unknown>>();
  let closed = false;

  const open = (id: string, sealed: string | undefined): Grant | undefined => {
    try {
      return sealed === undefined ? undefined : hide(id, JSON.parse(vault.open(sealed)));
    } catch {
      return undefined;
    }
  };

  async function renew(id: string, isStale: (grant?: Grant) => boolean, obtain: (grant?: Grant) => Promise<Grant>) {
    const holder = randomUUID();
    const claim = (tx: Transaction) => {
      const row = tx.get(GRANTS, id);
      const grant = open(id, row?.sealed);
      if (!isStale(grant)) return { grant, row, leased: false };
      if (tx.get(LEASES, id)) return undefined;
      tx.put(LEASES, id, { holder }, tx.now + LEASE_MS);
      return { grant, row, leased: true };
    };
    let claimed = await records.transact(claim);
    for (; !claimed; claimed = await records.transact(claim)) {
      await sleep(POLL_MS);
      if (closed) throw new Error("toolkernel is stopping");
    }
    const { grant, row, leased } = claimed;
    if (!leased) {
      if (row) stored.learn(id, row);
      return grant;
    }
    let sealed: string | undefined;
    try {
      const next = hide(id, await obtain(grant));
      sealed = vault.seal(JSON.stringify(next));
      return next;
    } finally {
      const settle = (tx: Transaction) => {
        // A login or a logout that came in the meantime stands.
        if (sealed && tx.get(GRANTS, id)?.sealed === row?.sealed) tx.put(GRANTS, id, { ...row, sealed });
        if (tx.get(LEASES, id)?.holder === holder) tx.delete(LEASES, id);
      };
      await records.transact(settle, { durable: true });
    }
  }

  return {
    get: (id: string) => stored.rows.get(id)?.value,
    /** Replaces the grant with what `obtain` gives, unless another caller or process has just made it fresh. */
    renew(...args: Parameters<typeof renew>): Promise<Grant | undefined> {
      const renewal = renew(...args).finally(() => underWay.delete(renewal));
      underWay.add(renewal);
      return renewal;
    },
    async logIn(id: string, grant: Grant): Promise<void> {
      const row = { sealed: vault.seal(JSON.stringify(hide(id, grant))), login: randomUUID() };
      const save = (tx: Transaction) => {
        tx.put(GRANTS, id, row);
        tx.delete(DEMANDS, id);
      };
      await records.transact(save, { durable: true });
    },
    /** Resolves to whether there was a grant. */
    logOut(id: string): Promise<boolean> {
      const forget = (tx: Transaction) => {
        const held = tx.get(GRANTS, id) !== undefined;
        tx.delete(GRANTS, id);
        tx.delete(DEMANDS, id);
        return held;
      };
      return records.transact(forget, { durable: true });
    },
    demand: (id: string) => records.get(DEMANDS, id),
    noteDemand: (id: string, { scope, resourceMetadata }: Demand) =>
      records.transact((tx) => {
        const earlier = tx.get(DEMANDS, id);
        tx.put(DEMANDS, id, {
          scope: joinScopes(earlier?.scope, scope),
          resourceMetadata: resourceMetadata ?? earlier?.resourceMetadata,
        });
      }),
    /** Waits for renewals under way: a rotated refresh token that is not saved ends the grant. */
    async close(): Promise<void> {
      closed = true;
      await Promise.allSettled(underWay);
      stored.close();
    },
  };
}

export function joinScopes(...scopes: (string | undefined)[]): string | undefined {
  return [...new Set(scopes.flatMap((scope) => scope?.match(/\S+/g) ?? []))].join(" ") || undefined;
}
