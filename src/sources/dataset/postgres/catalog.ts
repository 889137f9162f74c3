// What has been made for a source, who is making the rest, and who still uses what. An entry's tables mean nothing
// until it has a description, which is written last, in one statement. Its maker keeps a short hold on it meanwhile,
// by the server's clock. When that lapses the entry is deleted, so a maker that wakes can no longer publish it.

import { randomBytes, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Progress } from "../../../core/outcome.ts";
import type { Report } from "../engine.ts";
import { DatabaseFailure } from "./failure.ts";
import { SCHEMA } from "./layout.ts";
import type { Server } from "./server.ts";

export const ENTRIES = `${SCHEMA}.entries`;
const HOLDS = `${SCHEMA}.holds`;

const MAKING_MS = 8000;
const RENEW_MS = 1000;
const MAKING = `now() + interval '${MAKING_MS} ms'`;
const USING = "now() + interval '10 minutes'";
const LONGEST_POLL_MS = 400;

const STANDING = `SELECT quote_ident(current_user) AS role,
    EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'holds') AS made,
    coalesce(has_schema_privilege(n.oid, 'CREATE') AND has_schema_privilege(n.oid, 'USAGE'),
      has_database_privilege(current_database(), 'CREATE')) AS allowed
  FROM (SELECT) AS one LEFT JOIN pg_namespace n ON nspname = '${SCHEMA}'`;

/** Advisory locks are named by two numbers, of which this, "tkds", is the first. */
const SET_UP = `SELECT pg_advisory_xact_lock(${0x746b6473}, 0);
  DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '${SCHEMA}') THEN CREATE SCHEMA ${SCHEMA}; END IF;
  END $$;
  CREATE TABLE IF NOT EXISTS ${ENTRIES} (
    id text PRIMARY KEY, space text NOT NULL, source text NOT NULL, kind text NOT NULL, key text NOT NULL,
    used timestamptz NOT NULL DEFAULT now(), description text, UNIQUE (space, source, kind, key));
  CREATE TABLE IF NOT EXISTS ${HOLDS} (
    entry text REFERENCES ${ENTRIES}, node text, until timestamptz NOT NULL, progress text, PRIMARY KEY (entry, node))`;

const NAMED = "space = $1 AND source = $2 AND kind = $3 AND key = $4";
export const UNHELD = `NOT EXISTS (SELECT FROM ${HOLDS} WHERE entry = entries.id)`;

/** Clears away the holds that have lapsed, and then what their nodes had not finished. */
export const REAP = `DELETE FROM ${HOLDS} WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM ${HOLDS} WHERE until < now() FOR UPDATE SKIP LOCKED));
  DELETE FROM ${ENTRIES} WHERE id = ANY (ARRAY(
    SELECT id FROM ${ENTRIES} WHERE description IS NULL AND ${UNHELD} FOR UPDATE SKIP LOCKED))`;

/** A snapshot's `rows`; a model's `vectors`, for every snapshot; a snapshot's `passages`, and their `graph`. */
type Kind = "rows" | "vectors" | "passages" | "graph";

export interface Entry<Description> {
  id: string;
  description: Description;
}

type Make<Description> = (id: string, report: Report, signal: AbortSignal) => Promise<Description>;

export class Catalog {
  readonly #server: Server;
  readonly #owner: [space: string, source: string];
  readonly #node = randomUUID();
  readonly #held = new Set<string>();

  constructor(server: Server, space: string, source: string) {
    this.#server = server;
    this.#owner = [space, source];
  }

  /** Finds the entry, waits for the node that is making it, or makes it. It is then held, until `keepOnly` says not. */
  async once<Description>(kind: Kind, key: string, make: Make<Description>, report: Report, signal: AbortSignal) {
    const { control } = this.#server;
    const name = [...this.#owner, kind, key];
    await this.#setUp();
    for (let wait = 20; ; wait = Math.min(2 * wait, LONGEST_POLL_MS)) {
      signal.throwIfAborted();
      const entry =
        (await this.#hold<Description>(`WHERE ${NAMED} AND description IS NOT NULL`, name)) ??
        (await this.#make(name, make, report, signal));
      if (entry) return entry;
      const [maker] = await control<{ progress: string | null }>(
        `SELECT progress FROM ${HOLDS} JOIN ${ENTRIES} ON entry = id WHERE ${NAMED}`,
        name,
      );
      if (maker?.progress) report(JSON.parse(maker.progress));
      await sleep(wait, undefined, { signal });
    }
  }

  /** Lets go of all other entries. */
  async keepOnly(ids: readonly string[]): Promise<void> {
    const others = [...this.#held].filter((id) => !ids.includes(id));
    for (const id of others) this.#held.delete(id);
    await Promise.all(others.map((id) => this.#release(id)));
  }

  /** Holds them for longer. Of each kind, the last is the one that outlasts this node. */
  async renew(ids: readonly string[]): Promise<void> {
    await Promise.all(ids.map((id) => this.#hold("WHERE id = $1", [id])));
  }

  /** For an entry whose tables have been removed. */
  async forget(id: string): Promise<void> {
    await this.#server.control(
      `WITH released AS (DELETE FROM ${HOLDS} WHERE entry = $1) DELETE FROM ${ENTRIES} WHERE id = $1`,
      [id],
    );
  }

  async #setUp(): Promise<void> {
    const [standing] = await this.#server.control<{ role: string; made: boolean; allowed: boolean }>(STANDING);
    if (!standing?.allowed) {
      const fix = `Run \`CREATE SCHEMA ${SCHEMA} AUTHORIZATION ${standing?.role}\`, or make that role its owner.`;
      const why = `The store's role may not create or use the schema ${SCHEMA}. ${fix}`;
      throw new DatabaseFailure(why, "Its tables cannot be made in PostgreSQL, and an admin can see why.");
    }
    if (!standing.made) await this.#server.control(SET_UP);
  }

  /** `rest` ends the statement that updates the entry. */
  async #hold<Description>(rest: string, values: unknown[]): Promise<Entry<Description> | undefined> {
    const [found] = await this.#server.control<Entry<string>>(
      `WITH found AS (UPDATE ${ENTRIES} SET used = now() ${rest} RETURNING id, description), held AS (
        INSERT INTO ${HOLDS} SELECT id, $${values.length + 1}, ${USING} FROM found
        ON CONFLICT (entry, node) DO UPDATE SET until = excluded.until
      ) SELECT * FROM found`,
      [...values, this.#node],
    );
    if (!found) return undefined;
    this.#held.add(found.id);
    return { id: found.id, description: JSON.parse(found.description) };
  }

  #release(id: string): Promise<unknown> {
    return this.#server.control(`DELETE FROM ${HOLDS} WHERE entry = $1 AND node = $2`, [id, this.#node]);
  }

  /** Undefined when another node is making it, or has taken it over. */
  async #make<Description>(name: string[], make: Make<Description>, report: Report, signal: AbortSignal) {
    const { control } = this.#server;
    const id = `t${randomBytes(8).toString("hex")}`;
    await control(REAP);
    const claimed = await control(
      `WITH claimed AS (
        INSERT INTO ${ENTRIES} (space, source, kind, key, id) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING RETURNING id
      ) INSERT INTO ${HOLDS} SELECT id, $6, ${MAKING} FROM claimed RETURNING 1`,
      [...name, id, this.#node],
    );
    if (claimed.length === 0) return undefined;

    let reached: Progress | undefined;
    let isLost = false;
    const note: Report = (progress) => {
      reached = progress;
      report(progress);
    };
    const stop = new AbortController();
    const onAbort = () => stop.abort(signal.reason);
    const renew = async () => {
      const sql = `UPDATE ${HOLDS} SET until = greatest(until, ${MAKING}), progress = $3
        WHERE entry = $1 AND node = $2 RETURNING 1`;
      isLost = (await control(sql, [id, this.#node, reached && JSON.stringify(reached)])).length === 0;
      if (isLost) stop.abort(new Error("Another node has taken the work over."));
    };
    const renewing = setInterval(() => renew().catch((error) => stop.abort(error)), RENEW_MS).unref();
    signal.addEventListener("abort", onAbort);
    try {
      signal.throwIfAborted();
      const description = await make(id, note, stop.signal);
      return await this.#hold<Description>(", description = $2 WHERE id = $1", [id, JSON.stringify(description)]);
    } catch (error) {
      // Whoever takes over ends this node's connections, so the error may only be a sign of that.
      await Promise.allSettled([renew(), this.#server.end(id)]);
      if (isLost) return undefined;
      await this.#release(id).catch(() => {});
      throw error;
    } finally {
      clearInterval(renewing);
      signal.removeEventListener("abort", onAbort);
    }
  }
}
