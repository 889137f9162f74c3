import { realpathSync } from "node:fs";
import { messageOf } from "../../core/failure.ts";
import type { Database, ReadRecord } from "../database.ts";
import { Clerk } from "./clerk.ts";
import { SqliteConnection } from "./connection.ts";
import { linesOf, SqliteJournal } from "./journal.ts";
import { SpoolWriter, spoolFolder } from "./spool.ts";

const CHECKPOINT_EVERY_ROWS = 4000;

const LIVE = "(expires IS NULL OR expires > ?)";
const GET = `SELECT value FROM records WHERE space = ? AND kind = ? AND id = ? AND ${LIVE}`;
const LIST = `SELECT id, value FROM records
  WHERE space = ? AND kind = ? AND id >= ? AND id < ? AND id IS NOT ? AND ${LIVE} ORDER BY id LIMIT ?`;
const PUT = `INSERT INTO records (space, kind, id, value, expires) VALUES (?, ?, ?, ?, ?)
  ON CONFLICT DO UPDATE SET value = excluded.value, expires = excluded.expires`;
const DELETE = "DELETE FROM records WHERE space = ? AND kind = ? AND id = ?";
const PRUNE = `DELETE FROM records WHERE (space, kind, id) IN (
  SELECT space, kind, id FROM records WHERE expires <= ? LIMIT ?)`;

export async function openSqlite(path: string): Promise<Database> {
  const db = await SqliteConnection.open(path).catch((cause) => {
    throw new Error(`The store ${path} cannot be opened: ${messageOf(cause)}`, { cause });
  });
  const real = path === ":memory:" ? undefined : realpathSync(path);
  const spool = real === undefined ? undefined : new SpoolWriter(spoolFolder(real));
  const clerk = real === undefined ? undefined : new Clerk(db, real);
  const journal = new SqliteJournal(db, () => clerk?.file());
  let rowsWritten = 0;
  const read: ReadRecord = (...place) => (db.sql(GET).get(...place) as { value: string } | undefined)?.value;

  return {
    transact: (decide) =>
      db.write(() => {
        const { records, entries } = decide(read);
        for (const { space, table, id, value, expiresAt } of records) {
          if (value === undefined) db.sql(DELETE).run(space, table, id);
          else db.sql(PUT).run(space, table, id, value, expiresAt ?? null);
        }
        journal.write(entries);
        rowsWritten += records.length + entries.length;
        if (rowsWritten < CHECKPOINT_EVERY_ROWS) return;
        rowsWritten = 0;
        clerk?.logGrew();
      }),
    append: (entries) =>
      spool ? clerk?.spooled(spool.append(linesOf(entries))) : db.write(() => journal.write(entries)),
    sync: (alone) => db.sync(alone),
    get: async (...place) => db.whenFree(() => read(...place)),
    async list(space, table, { prefix = "", after, before, limit = -1 }, now) {
      const end = `${prefix}\u{10ffff}`;
      const from = after !== undefined && after > prefix ? after : prefix;
      const to = before !== undefined && before < end ? before : end;
      const rows = await db.whenFree(() => db.sql(LIST).all(space, table, from, to, after ?? null, now, limit));
      return rows as { id: string; value: string }[];
    },
    entry: (space, id) => journal.entry(space, id),
    entries: (space, query, limit) => journal.entries(space, query, limit),
    count: (space, query, limit) => journal.count(space, query, limit),
    changes: (space, cursor, limit) => journal.changes(space, cursor, limit),
    prune: async (space, before, now, limit) =>
      db.write(
        () => Math.max(Number(db.sql(PRUNE).run(now, limit).changes), journal.prune(space, before, limit)) >= limit,
      ),
    async close() {
      spool?.finish();
      await clerk?.close();
      await db.close();
    },
  };
}
