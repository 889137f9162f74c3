// graphile-worker's connections and its schema. All that the schema holds can be made again from the wakes, so it is
// no part of the store's format, nor of a backup.

import pg from "pg";
import { connectionTo, type Query } from "../../network/postgres.ts";
import { BEGIN_MIGRATING } from "./migrations.ts";

export const JOBS = "toolkernel_jobs";
/** Marks the schema once it is whole. Change it with the engine's own migrations. */
const INSTALLED = "graphile-worker 0.17";

/** It takes 200 ms to load, so only those who need it do. */
export async function openEngine() {
  const engine = await import("graphile-worker");
  return { engine, options: { schema: JOBS, noHandleSignals: true, logger: new engine.Logger(() => () => {}) } };
}

/** One connection listens. Commits need not wait for the disk, since a job that comes twice finds its wake gone. */
export function poolFor(url: string, setup = ""): pg.Pool {
  const ignore = () => {};
  const onConnect = (client: pg.ClientBase) => client.query(`SET synchronous_commit = off; SET jit = off; ${setup}`);
  return new pg.Pool({ ...connectionTo(url), max: 3, onConnect })
    .on("error", ignore)
    .on("connect", (client) => client.on("error", ignore));
}

export async function installEngine(url: string, query: Query): Promise<void> {
  const look = async () =>
    (
      await query<{ mark: string | null }>(
        "SELECT obj_description(oid, 'pg_namespace') AS mark FROM pg_namespace WHERE nspname = $1",
        [JOBS],
      )
    )[0];
  if ((await look())?.mark === INSTALLED) return;

  // Left to make these two itself, the engine would need the right to create schemas even where its own exists.
  await query(BEGIN_MIGRATING);
  if (!(await look())) await query(`CREATE SCHEMA ${JOBS}`);
  await query(`CREATE TABLE IF NOT EXISTS ${JOBS}.migrations (
    id int PRIMARY KEY, ts timestamptz NOT NULL DEFAULT now(), breaking boolean NOT NULL DEFAULT false)`);
  // The engine announces its migrations to the whole database, and an application's own graphile-worker would shut
  // down at that. So while it migrates, it finds this function before the real one.
  await query(`CREATE OR REPLACE FUNCTION ${JOBS}.pg_notify(text, text) RETURNS void LANGUAGE sql AS ''; COMMIT`);

  const { engine, options } = await openEngine();
  const pgPool = poolFor(url, `SET search_path = ${JOBS}, pg_catalog`);
  await engine.runMigrations({ ...options, pgPool }).finally(() => pgPool.end());

  // Every job that is added draws a number for its task, needed or not, and they would run out at 2^31.
  await query(`${BEGIN_MIGRATING}; ALTER TABLE ${JOBS}._private_tasks ALTER id SET CYCLE;
    COMMENT ON SCHEMA ${JOBS} IS '${INSTALLED}'; COMMIT`);
}
