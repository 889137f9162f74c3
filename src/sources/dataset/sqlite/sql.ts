// The index's tables are `rows`, whose columns are named by place, and `text0`, `text1`, ... for the views. No name
// or value from a file or a caller is ever part of a statement.

import type { Sqlite, SqlValue } from "../../../store/sqlite/driver.ts";
import type { Value } from "../columns.ts";
import type { Condition } from "../filter.ts";

export type StoredRow = Record<string, Value>;

const OPERATORS = { gt: ">", gte: ">=", lt: "<", lte: "<=" };
const PAGE = 1000;

export const column = (place: number) => `c${place}`;

/** Adds the condition's values to `values`. */
export function sqlFor(condition: Condition | undefined, values: SqlValue[]): string {
  if (!condition) return "1";
  switch (condition.test) {
    case "and":
    case "or": {
      const parts = condition.of.map((part) => sqlFor(part, values));
      return parts.length > 0 ? balanced(parts, condition.test) : String(Number(condition.test === "and"));
    }
    case "not":
      if (condition.of.test === "null") return `${column(condition.of.place)} IS NOT NULL`;
      return `(${sqlFor(condition.of, values)}) IS NOT TRUE`;
    case "null":
      return `${column(condition.place)} IS NULL`;
    case "in":
      values.push(...condition.values);
      return `${column(condition.place)} IN (${condition.values.map(() => "?").join()})`;
    default:
      values.push(condition.value);
      return `${column(condition.place)} ${OPERATORS[condition.test]} ?`;
  }
}

/** SQLite refuses an expression that is over 1,000 deep, which a flat chain of that many parts is. */
function balanced(parts: string[], joiner: string): string {
  if (parts.length === 1) return parts[0] as string;
  const half = parts.length >> 1;
  return `(${balanced(parts.slice(0, half), joiner)} ${joiner} ${balanced(parts.slice(half), joiner)})`;
}

/** The next of the rows that match, in the file's order, each with its `rowid`. Empty at the end. */
export function pageOfRows(db: Sqlite, places: number[], where: Condition | undefined, after: number) {
  const values: SqlValue[] = [after];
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
