// The store's format, all in the schema `toolkernel`. A released migration is never edited: a change is a new one at
// the end.

import type { Query } from "../../network/postgres.ts";

/** Advisory locks are named by two numbers, of which this, "tkrn", is the first. */
const LOCKS = 0x746b726e;
const MIGRATING = `${LOCKS}, 0`;
/** Held by whoever changes records. */
export const WRITING = `${LOCKS}, 1`;
/** Shared by those who have numbered journal entries and not yet committed them. */
const NUMBERING = `${LOCKS}, 2`;

const MIGRATIONS = [
  `CREATE TABLE toolkernel.format (version integer NOT NULL);
   INSERT INTO toolkernel.format VALUES (0);

   CREATE TABLE toolkernel.records (
     space text COLLATE "C", kind text COLLATE "C", id text COLLATE "C", long_id text,
     value text NOT NULL, expires double precision,
     PRIMARY KEY (space, kind, id)
   ) WITH (fillfactor = 80, autovacuum_vacuum_scale_factor = 0.02);
   CREATE INDEX records_by_expiry ON toolkernel.records (expires) WHERE expires IS NOT NULL;

   CREATE TABLE toolkernel.calls (
     seq bigserial, space text COLLATE "C", id text COLLATE "C",
     agent text COLLATE "C" NOT NULL, operator text COLLATE "C" NOT NULL, status text COLLATE "C" NOT NULL,
     resource text COLLATE "C", parent text COLLATE "C", conversation text COLLATE "C", entry text NOT NULL,
     PRIMARY KEY (space, id)
   );
   CREATE INDEX calls_by_seq ON toolkernel.calls (seq);
   CREATE INDEX calls_by_agent ON toolkernel.calls (space, agent, id);
   CREATE INDEX calls_by_operator ON toolkernel.calls (space, operator, id);
   CREATE INDEX calls_by_status ON toolkernel.calls (space, status, id) WHERE status <> 'ok';
   CREATE INDEX calls_by_operator_agent ON toolkernel.calls (space, operator, agent, id);
   CREATE INDEX calls_by_status_agent ON toolkernel.calls (space, status, agent, id) WHERE status <> 'ok';
   CREATE INDEX calls_by_status_operator ON toolkernel.calls (space, status, operator, id) WHERE status <> 'ok';
   CREATE INDEX calls_by_resource ON toolkernel.calls (space, resource, id) WHERE resource IS NOT NULL;
   CREATE INDEX calls_by_parent ON toolkernel.calls (space, parent, id) WHERE parent IS NOT NULL;
   CREATE INDEX calls_by_conversation ON toolkernel.calls (space, conversation, id) WHERE conversation IS NOT NULL;

   -- Writes the changes and the entries if every record is as expected. If not, it returns those that differ.
   CREATE FUNCTION toolkernel.apply(exclusive boolean, expected json, changes json, entries json,
     appended json DEFAULT NULL)
   RETURNS TABLE (place bigint, stored text, stored_expires double precision) LANGUAGE plpgsql
   SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET enable_bitmapscan = off
   SET plan_cache_mode = force_generic_plan AS $$
   BEGIN
     IF exclusive THEN PERFORM pg_advisory_xact_lock(${WRITING}); END IF;
     IF expected IS NOT NULL THEN
       RETURN QUERY SELECT e.n - 1, r.value, r.expires
         FROM ROWS FROM (json_to_recordset(expected) AS (space text, kind text, id text, value text, expires float8))
           WITH ORDINALITY AS e (space, kind, id, value, expires, n)
         LEFT JOIN LATERAL (
           SELECT value, expires FROM toolkernel.records WHERE space = e.space AND kind = e.kind AND id = e.id LIMIT 1
         ) r ON true
         WHERE r.value IS DISTINCT FROM e.value OR r.expires IS DISTINCT FROM e.expires;
       IF FOUND THEN RETURN; END IF;
     END IF;
     IF changes IS NOT NULL THEN
       WITH given AS (SELECT * FROM json_populate_recordset(NULL::toolkernel.records, changes)),
       deleted AS (
         DELETE FROM toolkernel.records WHERE ctid = ANY (ARRAY(
           SELECT (SELECT ctid FROM toolkernel.records WHERE space = g.space AND kind = g.kind AND id = g.id)
           FROM given g WHERE g.value IS NULL))
       )
       INSERT INTO toolkernel.records SELECT * FROM given WHERE value IS NOT NULL
       ON CONFLICT (space, kind, id) DO UPDATE SET value = excluded.value, expires = excluded.expires;
     END IF;
     IF appended IS NOT NULL THEN
       PERFORM pg_advisory_xact_lock_shared(${NUMBERING});
       INSERT INTO toolkernel.calls (space, id, agent, operator, status, resource, parent, conversation, entry)
       SELECT space, id, agent, operator, status, resource, parent, conversation, entry
       FROM json_populate_recordset(NULL::toolkernel.calls, appended) ON CONFLICT DO NOTHING;
     END IF;
     IF entries IS NOT NULL THEN
       PERFORM pg_advisory_xact_lock_shared(${NUMBERING});
       INSERT INTO toolkernel.calls (space, id, agent, operator, status, resource, parent, conversation, entry)
       SELECT space, id, agent, operator, status, resource, parent, conversation, entry
       FROM json_populate_recordset(NULL::toolkernel.calls, entries)
       ON CONFLICT (space, id) DO UPDATE SET seq = excluded.seq, agent = excluded.agent, operator = excluded.operator,
         status = excluded.status, resource = excluded.resource, parent = excluded.parent,
         conversation = excluded.conversation, entry = excluded.entry;
     END IF;
   END $$;

   -- A number at or below which no entry is still to be committed. Setting it puts it on disk, so that the
   -- numbers do not fall back below it after a crash.
   CREATE FUNCTION toolkernel.horizon() RETURNS bigint LANGUAGE plpgsql AS $$
   BEGIN
     PERFORM pg_advisory_xact_lock(${NUMBERING});
     RETURN setval('toolkernel.calls_seq_seq', nextval('toolkernel.calls_seq_seq'));
   END $$;`,
];

/** How many migrations the database has had; undefined when it has not even the schema. */
async function formatOf(query: Query): Promise<number | undefined> {
  const tables = await query<{ name: string | null }>(
    `SELECT relname AS name FROM pg_namespace n LEFT JOIN pg_class ON relnamespace = n.oid AND relkind = 'r'
     WHERE nspname = 'toolkernel'`,
  );
  if (tables.length === 0) return undefined;
  if (tables[0]?.name === null) return 0;
  if (!tables.some(({ name }) => name === "format")) throw new Error("its schema `toolkernel` is another program's");
  const [{ version } = { version: 0 }] = await query<{ version: number }>("SELECT version FROM toolkernel.format");
  if (version > MIGRATIONS.length) {
    throw new Error(
      `a newer toolkernel wrote it (format ${version}; this release reads up to ${MIGRATIONS.length}). Upgrade toolkernel`,
    );
  }
  return version;
}

/** Nodes that start together migrate once: the others wait for the lock, and then find nothing to do. */
export async function migrate(query: Query): Promise<void> {
  if ((await formatOf(query)) === MIGRATIONS.length) return;
  await query(
    `BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'; SELECT pg_advisory_xact_lock(${MIGRATING})`,
  );
  const format = await formatOf(query);
  if (format === undefined) await query("CREATE SCHEMA toolkernel");
  for (const migration of MIGRATIONS.slice(format)) await query(migration);
  await query(`UPDATE toolkernel.format SET version = ${MIGRATIONS.length}; COMMIT`);
}
