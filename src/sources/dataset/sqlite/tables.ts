// Writes one snapshot as one SQLite file, whose tables are `rows`, and `text0`, `text1`, ... for the views. Nobody
// reads the file until it is whole, so it needs no journal.

import { connectSqlite, type Sqlite } from "../../../files/sqlite.ts";
import { build, type Tables } from "../build.ts";
import { type Column, placesOf, textsOf } from "../columns.ts";
import type { Load, Report } from "../engine.ts";
import { column } from "../sql.ts";
import { indexedText } from "../text-query.ts";
import { eachRow } from "./pages.ts";

const AFFINITY: Partial<Record<Column["type"], string>> = { integer: "INTEGER", boolean: "INTEGER", number: "REAL" };

const tablesIn = (db: Sqlite): Tables => ({
  rows: "rows",
  tableOf: () => "rows",
  select: async (sql, values) => db.prepare(sql).all(...values) as never[],
  change: async (sql) => db.exec(sql),
  async store(columns, batches) {
    const typed = columns.map(({ place, type }) => `${column(place)} ${AFFINITY[type] ?? "TEXT"}`);
    db.exec(`DROP TABLE IF EXISTS rows; CREATE TABLE rows (${typed.join()})`);
    const insert = db.prepare(
      `INSERT INTO rows (rowid, ${placesOf(columns).map(column).join()}) VALUES (?${",?".repeat(columns.length)})`,
    );
    for await (const batch of batches) for (const { number, values } of batch) insert.run(number, ...values);
  },
  async index(places) {
    const names = places.map(column);
    db.exec(`CREATE INDEX IF NOT EXISTS by_${names.join("_")} ON rows (${names.join()})`);
  },
  analyze: async () => db.exec("ANALYZE"),
  async indexText(view, reached) {
    const table = `text${view.number}`;
    db.exec(`CREATE VIRTUAL TABLE ${table} USING fts5 (terms, content = '', tokenize = 'ascii')`);
    if (view.searched.length === 0) return;
    const insert = db.prepare(`INSERT INTO ${table} (rowid, terms) VALUES (?, ?)`);
    for (const row of eachRow(db, placesOf(view.searched), view.rows)) {
      insert.run(BigInt(row.rowid), indexedText(textsOf(view.searched, (place) => row[column(place)])));
      if (row.rowid % 1000 === 0) reached(row.rowid);
    }
    db.exec(`INSERT INTO ${table} (${table}) VALUES ('optimize')`);
  },
});

export async function buildFile(load: Load, file: string, target: string, report: Report) {
  const db = connectSqlite(target);
  try {
    db.exec("PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -32000; BEGIN");
    const snapshot = await build(tablesIn(db), load, file, report);
    db.exec("COMMIT");
    return snapshot;
  } finally {
    db.close();
  }
}
