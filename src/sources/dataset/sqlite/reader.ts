// Answers requests from one snapshot's file.

import { existsSync, readFileSync } from "node:fs";
import { Failure } from "../../../core/failure.ts";
import { connectSqlite, type Sqlite, type SqlValue, type Statement } from "../../../store/sqlite/driver.ts";
import { type Snapshot, textsOf, type Value, type View } from "../columns.ts";
import { type Found, type Requests, SNAPSHOT_GONE } from "../engine.ts";
import type { Condition } from "../filter.ts";
import { type Phrase, snippet } from "../text-query.ts";
import type { Cache } from "./cache.ts";
import { column, type StoredRow, sqlFor } from "./sql.ts";

const MOST_STATEMENTS = 200;
const LONG_ROW = 10_000;

export const gone = () => new Failure(SNAPSHOT_GONE, { code: "unavailable" });

export class Reader {
  readonly snapshot: Snapshot;
  readonly db: Sqlite;
  /** The places of the columns that have an index to themselves. */
  readonly indexed: ReadonlySet<number>;
  readonly #maxBytes: number;
  readonly #statements = new Map<string, Statement>();

  constructor(cache: Cache, key: string, maxBytes: number) {
    if (!existsSync(cache.index(key)) || !existsSync(cache.description(key))) throw gone();
    this.snapshot = JSON.parse(readFileSync(cache.description(key), "utf8"));
    this.#maxBytes = maxBytes;
    this.db = connectSqlite(cache.index(key));
    // The file never changes, so one read transaction that is never ended saves locking it for each statement.
    this.db.exec("PRAGMA query_only = 1; BEGIN");
    const indexes = this.db.prepare("SELECT name FROM sqlite_schema WHERE type = 'index'").all() as { name: string }[];
    this.indexed = new Set(indexes.flatMap(({ name }) => /^by_c(\d+)$/.exec(name)?.slice(1).map(Number) ?? []));
  }

  view(number: number): View {
    return this.snapshot.views[number] as View;
  }

  /** `through` is a column whose index must be used. */
  query({ view, where, select, orderBy, offset, limit }: Requests["query"], through?: number): Found {
    const values: SqlValue[] = [];
    const from = this.#from(view, where, values, through);
    const order = orderBy.map(({ place, descending }) => `${column(place)} ${descending ? "DESC" : "ASC NULLS LAST"}`);
    const sql = `SELECT ${select.map(column).join()} ${from} ORDER BY ${[...order, "rowid"].join()} LIMIT ${limit}`;
    const rows = this.#values(offset > 0 ? `${sql} OFFSET ?` : sql, offset > 0 ? [...values, offset] : values);
    const isLast = rows.length < limit && (rows.length > 0 || offset === 0);
    return { rows, total: isLast ? offset + rows.length : this.#count(from, values) };
  }

  count({ view, where, groupBy, limit }: Requests["count"], through?: number): Found {
    const values: SqlValue[] = [];
    const from = this.#from(view, where, values, through);
    if (groupBy.length === 0) return { rows: [], total: this.#count(from, values) };
    const keys = groupBy.map(column).join();
    const order = groupBy.map((place) => `${column(place)} NULLS LAST`).join();
    const rows = this.#values(
      `SELECT ${keys}, count(*) AS size, sum(count(*)) OVER () AS total, count(*) OVER () AS groups ${from}
        GROUP BY ${keys} ORDER BY size DESC, ${order} LIMIT ${limit}`,
      values,
    );
    const [total = 0, groups = 0] = (rows[0]?.slice(-2) ?? []) as number[];
    return { rows: rows.map((row) => row.slice(0, -2)), total, groups };
  }

  search({ view, where, select, text, limit }: Requests["search"]): Found {
    const quoted = (phrase: Phrase) => `"${phrase.join(" ")}"`;
    const required = text.required.map(quoted);
    // What is required already satisfies the last group, whose other phrases then only add to the rank.
    const any =
      text.optional.length > 0 ? [`(${[...required.slice(0, 1), ...text.optional.map(quoted)].join(" OR ")})`] : [];
    if (required.length + any.length === 0) return { rows: [], total: 0 };
    const values: SqlValue[] = [[...required, ...any].join(" AND ")];
    const table = `text${view}`;
    const from = where
      ? `FROM ${table} CROSS JOIN rows ON rows.rowid = ${table}.rowid WHERE ${table} MATCH ? AND ${sqlFor(where, values)}`
      : `FROM ${table} WHERE ${table} MATCH ?`;
    const best = this.#values(`SELECT ${table}.rowid ${from} ORDER BY bm25(${table}), 1 LIMIT ${limit}`, values);
    const { searched } = this.view(view);
    const places = [...new Set([...select, ...searched.map(({ place }) => place)])];
    const rows = this.rows(best.flat() as number[], places);
    const snippetOf = (row: Value[]) =>
      snippet(
        textsOf(searched, (place) => row[places.indexOf(place)]),
        text,
      );
    return {
      rows: rows.map((row) => [...row.slice(0, select.length), snippetOf(row)]),
      total: best.length < limit ? best.length : this.#count(from, values),
    };
  }

  /** In the order given. */
  rows(rowids: number[], places: number[]): Value[][] {
    const from = "FROM json_each(?) AS wanted CROSS JOIN rows ON rows.rowid = wanted.value";
    return this.#values(`SELECT ${places.map(column).join()} ${from}`, [JSON.stringify(rowids)]);
  }

  /** It reads no further than that. */
  hasAtMost(rows: number, from: string, values: SqlValue[]): boolean {
    return this.#prepare(`SELECT 1 ${from} LIMIT 1 OFFSET ${rows}`).get(...values) === undefined;
  }

  rowids(where: Condition): Set<number> {
    const values: SqlValue[] = [];
    const sql = `SELECT json_group_array(rowid) AS rowids FROM rows WHERE ${sqlFor(where, values)}`;
    return new Set(JSON.parse((this.#prepare(sql).get(...values) as { rowids: string }).rowids));
  }

  #from(view: number, where: Condition | undefined, values: SqlValue[], through: number | undefined): string {
    const from = through === undefined ? "FROM rows" : `FROM rows INDEXED BY by_${column(through)}`;
    const of = [this.view(view).rows ?? [], where ?? []].flat();
    return of.length > 0 ? `${from} WHERE ${sqlFor({ test: "and", of }, values)}` : from;
  }

  #count(from: string, values: SqlValue[]): number {
    return (this.#prepare(`SELECT count(*) AS total ${from}`).get(...values) as { total: number }).total;
  }

  #values(sql: string, values: SqlValue[]): Value[][] {
    const rows: Value[][] = [];
    let size = 0;
    const statement = this.#prepare(sql);
    // Taking all rows at once is faster, but only short ones can be held before their size is known.
    for (const stored of this.snapshot.longestRow < LONG_ROW
      ? statement.all(...values)
      : statement.iterate(...values)) {
      const row = Object.values(stored as StoredRow);
      for (const value of row) size += typeof value === "string" ? value.length : 8;
      if (size > this.#maxBytes) {
        const message = `The rows come to more than ${this.#maxBytes} bytes. Lower \`limit\`, or \`select\` fewer columns.`;
        throw new Failure(message, { code: "too_large" });
      }
      rows.push(row);
    }
    return rows;
  }

  #prepare(sql: string): Statement {
    const held = this.#statements.get(sql);
    if (held) return held;
    if (this.#statements.size >= MOST_STATEMENTS) this.#statements.clear();
    const statement = this.db.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}
