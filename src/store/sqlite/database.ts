import { messageOf } from "../../core/failure.ts";
import type { Database, ReadRecord } from "../database.ts";
import { SqliteConnection } from "./connection.ts";
import { SqliteJournal } from "./journal.ts";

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
  const journal = new SqliteJournal(db);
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
      }),
    append: (entries) => journal.append(entries),
    sync: () => db.sync(),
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
    close: () => db.close(),
  };
}
