// A snapshot's rows in the file's order, a page at a time.

import type { Sqlite } from "../../../files/sqlite.ts";
import type { Condition, Value } from "../columns.ts";
import { column, sqlFor } from "../sql.ts";

export type StoredRow = Record<string, Value>;

const PAGE = 1000;

/** The next of the rows that match, in the file's order, each with its `rowid`. Empty at the end. */
export function pageOfRows(db: Sqlite, places: number[], where: Condition | undefined, after: number) {
  const values: Value[] = [after];
  const select = ["rowid", ...places.map(column)].join();
  const sql = `SELECT ${select} FROM rows NOT INDEXED WHERE rowid > ? AND ${sqlFor(where, values)} ORDER BY rowid`;
  return db.prepare(`${sql} LIMIT ${PAGE}`).all(...values) as (StoredRow & { rowid: number })[];
}

export function* eachRow(db: Sqlite, places: number[], where: Condition | undefined) {
  for (let page = pageOfRows(db, places, where, 0); page.length > 0; ) {
    yield* page;
    page = pageOfRows(db, places, where, page.at(-1)?.rowid as number);
  }
}
