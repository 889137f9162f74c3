// The store's format, all in the schema `toolkernel`. A released migration is never edited: a change is a new one at
// the end.

import type { Query } from "../../network/postgres.ts";
import { knownFormat } from "../format.ts";

/** Advisory locks are named by two numbers, of which this, "tkrn", is the first. */
const LOCKS = 0x746b726e;
/** Begins a transaction in which no other node migrates. */
export const BEGIN_MIGRATING = `BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s';
  SELECT pg_advisory_xact_lock(${LOCKS}, 0)`;
/** Held by whoever changes records. */
export const WRITING = `${LOCKS}, 1`;
/** Shared by those who have numbered journal entries and not yet committed them. */
const NUMBERING = `${LOCKS}, 2`;

const MIGRATIONS = [
  `CREATE TABLE toolkernel.format (version integer NOT NULL);
   INSERT INTO toolkernel.format VALUES (0);

   -- A place is table/space/id.
   CREATE TABLE toolkernel.records (
     place text COLLATE "C" PRIMARY KEY, value text NOT NULL, expires double precision, long_id text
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

   -- Rows are given a column at a time. An empty cell is NULL.
   CREATE TYPE toolkernel.record_columns AS (place text, value text, expires text, long_id text);
   CREATE TYPE toolkernel.call_columns AS (space text, id text,
     agent text, operator text, status text, resource text, parent text, conversation text, entry text);
   CREATE FUNCTION toolkernel.split(cells text) RETURNS text[] LANGUAGE sql IMMUTABLE
   AS $$ SELECT string_to_array(cells COLLATE "C", chr(2), '') $$;
   CREATE FUNCTION toolkernel.call_rows(c toolkernel.call_columns) RETURNS SETOF toolkernel.call_columns
   LANGUAGE sql IMMUTABLE AS $$
     SELECT unnest(toolkernel.split(c.space)), unnest(toolkernel.split(c.id)), unnest(toolkernel.split(c.agent)),
       unnest(toolkernel.split(c.operator)), unnest(toolkernel.split(c.status)), unnest(toolkernel.split(c.resource)),
       unnest(toolkernel.split(c.parent)), unnest(toolkernel.split(c.conversation)), unnest(toolkernel.split(c.entry))
   $$;

   -- Adds entries, but never in place of one.
   CREATE FUNCTION toolkernel.append(entries toolkernel.call_columns) RETURNS void LANGUAGE plpgsql AS $$
   BEGIN
     PERFORM pg_advisory_xact_lock_shared(${NUMBERING});
     INSERT INTO toolkernel.calls (space, id, agent, operator, status, resource, parent, conversation, entry)
     SELECT * FROM toolkernel.call_rows(entries) ON CONFLICT DO NOTHING;
   END $$;

   -- Gives each of these wakes a job, in place of any that it has. A job's flags are its lane and its owner.
   CREATE FUNCTION toolkernel.enqueue(places text[]) RETURNS void LANGUAGE plpgsql AS $$
   BEGIN
     PERFORM toolkernel_jobs.add_jobs(ARRAY(
       SELECT ROW('wake', NULL, NULL, greatest(now(), to_timestamp((value::json->>'at')::float8 / 1000)), NULL, place,
         NULL, ARRAY[concat_ws(' ', 'lane', split_part(place, '/', 2), value::json->>'lane'),
           concat_ws(' ', 'owner', value::json->>'owner')])::toolkernel_jobs.job_spec
       FROM toolkernel.records WHERE place = ANY (places)));
   END $$;

   -- Writes the changes and the entries if every record is as expected. If not, it returns those that differ.
   CREATE FUNCTION toolkernel.apply(exclusive boolean, expected toolkernel.record_columns,
     changes toolkernel.record_columns, entries toolkernel.call_columns, appended toolkernel.call_columns)
   RETURNS TABLE (differs text, stored text, stored_expires double precision) LANGUAGE plpgsql AS $$
   DECLARE
     deleted text[];
     woken text[];
   BEGIN
     IF exclusive THEN PERFORM pg_advisory_xact_lock(${WRITING}); END IF;
     IF expected.place <> '' THEN
       RETURN QUERY SELECT e.place COLLATE "default", r.value, r.expires
         FROM (SELECT unnest(toolkernel.split(expected.place)), unnest(toolkernel.split(expected.value)),
           unnest(toolkernel.split(expected.expires))::float8) e (place, value, expires)
         LEFT JOIN toolkernel.records r ON r.place = e.place
         WHERE r.value IS DISTINCT FROM e.value OR r.expires IS DISTINCT FROM e.expires;
       IF FOUND THEN RETURN; END IF;
     END IF;
     IF changes.place <> '' THEN
       WITH given (place, value, expires, long_id) AS (
         SELECT unnest(toolkernel.split(changes.place)), unnest(toolkernel.split(changes.value)),
           unnest(toolkernel.split(changes.expires))::float8, unnest(toolkernel.split(changes.long_id))
       ), put AS (
         INSERT INTO toolkernel.records SELECT * FROM given WHERE value IS NOT NULL
         ON CONFLICT (place) DO UPDATE SET value = excluded.value, expires = excluded.expires
       )
       SELECT array_agg(place) FILTER (WHERE value IS NULL),
         array_agg(place) FILTER (WHERE value IS NOT NULL AND starts_with(place, 'wake/'))
       INTO deleted, woken FROM given;
       IF deleted IS NOT NULL THEN DELETE FROM toolkernel.records WHERE place = ANY (deleted); END IF;
       IF woken IS NOT NULL THEN PERFORM toolkernel.enqueue(woken); END IF;
     END IF;
     IF appended.id <> '' THEN PERFORM toolkernel.append(appended); END IF;
     IF entries.id <> '' THEN
       PERFORM pg_advisory_xact_lock_shared(${NUMBERING});
       INSERT INTO toolkernel.calls (space, id, agent, operator, status, resource, parent, conversation, entry)
       SELECT * FROM toolkernel.call_rows(entries)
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
  return knownFormat(version, MIGRATIONS.length);
}

/** Nodes that start together migrate once: the others wait for the lock, and then find nothing to do. */
export async function migrate(query: Query): Promise<void> {
  if ((await formatOf(query)) === MIGRATIONS.length) return;
  await query(BEGIN_MIGRATING);
  const format = await formatOf(query);
  if (format === undefined) await query("CREATE SCHEMA toolkernel");
  for (const migration of MIGRATIONS.slice(format)) await query(migration);
  await query(`UPDATE toolkernel.format SET version = ${MIGRATIONS.length}; COMMIT`);
}
