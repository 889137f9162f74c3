// The store on PostgreSQL, for nodes on several machines. A node has three connections: one commits, one reads
// records, and one reads and prunes the journal. Its job engine has up to three more.

import { messageOf } from "../../core/failure.ts";
import { Link, type Query } from "../../network/postgres.ts";
import type { Database } from "../database.ts";
import { journalOn } from "./journal.ts";
import { migrate } from "./migrations.ts";
import { Queue } from "./queue.ts";
import { installEngine } from "./queue-engine.ts";
import { BY_INDEX, facetOf, placeOf, unescaped } from "./rows.ts";
import { Writer } from "./writer.ts";

type Listed = { place: string; long_id: string | null; value: string };

const OLDEST_SERVER = 13;
/** Leases are judged by each node's own clock, and one that is far ahead would take live nodes for dead. */
const MOST_SKEW_MS = 3000;

const LIVE = "toolkernel.records WHERE (expires IS NULL OR expires > $1)";
const GET = { name: "get", text: `SELECT value FROM ${LIVE} AND place = $2` };
const LIST = {
  name: "list",
  text: `SELECT place, long_id, value FROM ${LIVE}
    AND place >= $2 AND place < $3 AND place > $4 AND place < $5 ORDER BY place LIMIT $6`,
};
const LIST_FROM_START = { name: "list from start", text: LIST.text.replace("place > $4", "place >= $4") };

/** It skips what a commit has locked, so the two never wait for each other. Calls that wait or are unknown are kept. */
const PRUNE = `WITH expired AS (
    DELETE FROM toolkernel.records WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM toolkernel.records WHERE expires <= $3 LIMIT $4 FOR UPDATE SKIP LOCKED)) RETURNING 1
  ), old AS (
    DELETE FROM toolkernel.calls WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM toolkernel.calls WHERE space = $1 AND id < $2 AND status NOT IN ('pending', 'unknown')
      LIMIT $4 FOR UPDATE SKIP LOCKED)) RETURNING 1
  ) SELECT greatest((SELECT count(*) FROM expired), (SELECT count(*) FROM old)) >= $4 AS more`;

async function checkServer(query: Query): Promise<void> {
  const asked = Date.now();
  const [server] = await query<{ version: number; encoding: string; now: number }>(
    `SELECT current_setting('server_version_num')::int / 10000 AS version, current_setting('server_encoding') AS encoding,
       extract(epoch FROM clock_timestamp())::float8 * 1000 AS now`,
  );
  if (!server || server.version < OLDEST_SERVER) throw new Error(`version ${OLDEST_SERVER} or later is needed`);
  if (server.encoding !== "UTF8") throw new Error(`the database's encoding is ${server.encoding}, and must be UTF8`);
  const skew = Math.max(asked - server.now, server.now - Date.now());
  if (skew > MOST_SKEW_MS) {
    throw new Error(`its clock and this machine's differ by ${Math.round(skew / 1000)} s. Keep both in time, with NTP`);
  }
}

/** Without its password or parameters. */
function shown(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  // A password with a bare / or # in it is read as something else, and must not be shown as that.
  const clear = parsed && !(parsed.pathname + parsed.hash + parsed.search).includes("@");
  return clear ? `postgres://${parsed.host}${parsed.pathname}` : "at that URL (are its special characters %-encoded?)";
}

/** Runs `work` on a connection with no deadlines, once the database is fit for use and of the present format. */
export async function prepared(url: string, work?: (query: Query) => Promise<void>): Promise<void> {
  const link = new Link(url, { patient: true });
  try {
    await link
      .session(async (query) => {
        await checkServer(query);
        await migrate(query);
        await installEngine(url, query);
      })
      .catch((error) => {
        throw new Error(`The store ${shown(url)} cannot be opened. ${messageOf(error)}`);
      });
    if (work) await link.session(work);
  } finally {
    await link.close();
  }
}

export async function openPostgres(url: string): Promise<Database> {
  await prepared(url);
  const writer = new Writer(url);
  const records = new Link(url, { setup: BY_INDEX });
  const journal = new Link(url);
  const queue = new Queue(url);
  return {
    ...journalOn(journal.query),
    transact: (decide) => writer.transact(decide),
    append: (entries) => writer.append(entries),
    // Every transaction waits for the disk. One that did not could be lost by the server while its node lived on.
    sync: async () => {},
    queue,
    async get(space, table, id, now) {
      return (await records.query<{ value: string }>(GET, [now, placeOf(space, table, id)]))[0]?.value;
    },
    async list(space, table, { prefix = "", after, before, limit }, now) {
      const place = (id: string) => placeOf(space, table, id);
      const end = `${place(prefix)}\u{10ffff}`;
      const bounds = [place(prefix), end, place(after ?? ""), before === undefined ? end : place(before)];
      const rows = await records.query<Listed>(after === undefined ? LIST_FROM_START : LIST, [now, ...bounds, limit]);
      const idStart = place("").length;
      return rows.map(({ place, long_id, value }) => ({ id: unescaped(long_id ?? place.slice(idStart)), value }));
    },
    async prune(space, before, now, limit) {
      return (await journal.query<{ more: boolean }>(PRUNE, [facetOf(space), before, now, limit]))[0]?.more ?? false;
    },
    async close() {
      await Promise.all([queue.close(), writer.close(), records.close(), journal.close()]);
    },
  };
}
