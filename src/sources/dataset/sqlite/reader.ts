// Answers requests from one snapshot's file.

import { existsSync, readFileSync } from "node:fs";
import { connectSqlite, type Sqlite, type Statement } from "../../../files/sqlite.ts";
import type { Condition, Snapshot, Value, View } from "../columns.ts";
import { type Found, gone, type Requests, sizeOf, tooLarge } from "../engine.ts";
import { column, fromFor, groupsIn, groupsSql, orderFor, sqlFor, totalFrom } from "../sql.ts";
import { alternativesOf, type Phrase, placesToRead, withSnippets } from "../text-query.ts";
import type { Cache } from "./cache.ts";
import type { StoredRow } from "./pages.ts";

const MOST_STATEMENTS = 200;
const LONG_ROW = 10_000;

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
  query(request: Requests["query"], through?: number): Found {
    const { view, where, select, orderBy, offset, limit } = request;
    const values: Value[] = [];
    const from = this.#from(view, where, values, through);
    const sql = `SELECT ${select.map(column).join()} ${from} ${orderFor(orderBy)} LIMIT ${limit}`;
    const rows = this.#values(offset > 0 ? `${sql} OFFSET ?` : sql, offset > 0 ? [...values, offset] : values);
    return { rows, total: totalFrom(rows, request) ?? this.#count(from, values) };
  }

  count(request: Requests["count"], through?: number): Found {
    const values: Value[] = [];
    const from = this.#from(request.view, request.where, values, through);
    if (request.groupBy.length === 0) return { rows: [], total: this.#count(from, values) };
    return groupsIn(this.#values(groupsSql(from, request), values));
  }

  search({ view, where, select, text, limit }: Requests["search"]): Found {
    const quoted = (phrase: Phrase) => `"${phrase.join(" ")}"`;
    const required = text.required.map(quoted);
    const any = text.optional.length > 0 ? [`(${alternativesOf(text).map(quoted).join(" OR ")})`] : [];
    if (required.length + any.length === 0) return { rows: [], total: 0 };
    const values: Value[] = [[...required, ...any].join(" AND ")];
    const table = `text${view}`;
    const from = where
      ? `FROM ${table} CROSS JOIN rows ON rows.rowid = ${table}.rowid WHERE ${table} MATCH ? AND ${sqlFor(where, values)}`
      : `FROM ${table} WHERE ${table} MATCH ?`;
    const best = this.#values(`SELECT ${table}.rowid ${from} ORDER BY bm25(${table}), 1 LIMIT ${limit}`, values);
    const { searched } = this.view(view);
    const rows = this.rows(best.flat() as number[], placesToRead(select, searched));
    return {
      rows: withSnippets(rows, select, searched, text),
      total: best.length < limit ? best.length : this.#count(from, values),
    };
  }

  /** In the order given. */
  rows(rowids: number[], places: number[]): Value[][] {
    const from = "FROM json_each(?) AS wanted CROSS JOIN rows ON rows.rowid = wanted.value";
    return this.#values(`SELECT ${places.map(column).join()} ${from}`, [JSON.stringify(rowids)]);
  }

  /** It reads no further than that. */
  hasAtMost(rows: number, from: string, values: Value[]): boolean {
    return this.#prepare(`SELECT 1 ${from} LIMIT 1 OFFSET ${rows}`).get(...values) === undefined;
  }

  rowids(where: Condition): Set<number> {
    const values: Value[] = [];
    const sql = `SELECT json_group_array(rowid) AS rowids FROM rows WHERE ${sqlFor(where, values)}`;
    return new Set(JSON.parse((this.#prepare(sql).get(...values) as { rowids: string }).rowids));
  }

  #from(view: number, where: Condition | undefined, values: Value[], through: number | undefined): string {
    const rows = through === undefined ? "rows" : `rows INDEXED BY by_${column(through)}`;
    return fromFor(rows, this.view(view), where, values);
  }

  #count(from: string, values: Value[]): number {
    return (this.#prepare(`SELECT count(*) AS total ${from}`).get(...values) as { total: number }).total;
  }

  #values(sql: string, values: Value[]): Value[][] {
    const rows: Value[][] = [];
    let size = 0;
    const statement = this.#prepare(sql);
    // Taking all rows at once is faster, but only short ones can be held before their size is known.
    for (const stored of this.snapshot.longestRow < LONG_ROW
      ? statement.all(...values)
      : statement.iterate(...values)) {
      const row = Object.values(stored as StoredRow);
      size += sizeOf(row);
      if (size > this.#maxBytes) throw tooLarge(this.#maxBytes);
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
