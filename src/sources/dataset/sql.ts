// The SQL that both engines run, so that they cannot come to differ. Columns are named by place, and `rowid` is the
// row's number in the file. No name or value from a file or a caller is ever part of a statement: a `?` stands for
// each, and the functions here add it to `values`.

import type { Condition, Value, View } from "./columns.ts";
import type { Found, Requests } from "./engine.ts";

const OPERATORS = { gt: ">", gte: ">=", lt: "<", lte: "<=" };

export const column = (place: number) => `c${place}`;

export function sqlFor(condition: Condition | undefined, values: Value[]): string {
  if (!condition) return "TRUE";
  switch (condition.test) {
    case "and":
    case "or": {
      const parts = condition.of.map((part) => sqlFor(part, values));
      return parts.length > 0 ? balanced(parts, condition.test) : String(condition.test === "and");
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

/** The rows of `view` that match. `rows` is what holds them all. */
export function fromFor(rows: string, view: View, where: Condition | undefined, values: Value[]): string {
  const of = [view.rows ?? [], where ?? []].flat();
  return of.length > 0 ? `FROM ${rows} WHERE ${sqlFor({ test: "and", of }, values)}` : `FROM ${rows}`;
}

/** The columns that are `filled` have no nulls, so either way through an index on one gives the right order. */
export function orderFor(orderBy: Requests["query"]["orderBy"], filled: readonly number[] = []): string {
  const keys = orderBy.map(
    ({ place, descending }) =>
      `${column(place)} ${descending ? "DESC" : "ASC"}${filled.includes(place) ? "" : " NULLS LAST"}`,
  );
  return `ORDER BY ${[...keys, "rowid"].join()}`;
}

/** The total, when a page shows it by being the last. */
export const totalFrom = ({ length }: Value[][], { offset, limit }: Requests["query"]) =>
  length < limit && (length > 0 || offset === 0) ? offset + length : undefined;

export function groupsSql(from: string, { groupBy, limit }: Requests["count"]): string {
  const keys = groupBy.map(column).join();
  const order = groupBy.map((place) => `${column(place)} NULLS LAST`).join();
  return `SELECT ${keys}, count(*) AS size, sum(count(*)) OVER () AS total, count(*) OVER () AS groups ${from}
    GROUP BY ${keys} ORDER BY size DESC, ${order} LIMIT ${limit}`;
}

/** From what `groupsSql` selects. */
export function groupsIn(rows: Value[][]): Found {
  const [total = 0, groups = 0] = (rows[0]?.slice(-2) ?? []) as number[];
  return { rows: rows.map((row) => row.slice(0, -2)), total, groups };
}
