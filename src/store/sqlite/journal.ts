// The journal on SQLite: one row for each call, with an index for each thing that it can be filtered by. A commit
// pays for every index page that it touches, so a transaction only adds its entries, as lines, to a table with no
// index. They are filed some hundreds at a time, or before anyone reads, and by then most calls have ended.

import type { JournalEntry } from "../../core/journal.ts";
import type { SqlValue } from "../../files/sqlite.ts";
import type { Changes, JournalQuery } from "../database.ts";
import type { SqliteConnection } from "./connection.ts";

const FILE_AT = 400;
const ROWS_IN_A_STATEMENT = 50;

/** A statement opens every index before it writes, so many rows share one. */
function inserter(conflict: "REPLACE" | "IGNORE") {
  const sqlFor = (rows: number) =>
    `INSERT OR ${conflict} INTO calls (space, id, agent, operator, status, resource, parent, conversation, entry)
     VALUES ${Array(rows).fill("(?, ?, ?, ?, ?, ?, ?, ?, ?)").join()}`;
  const [one, many] = [sqlFor(1), sqlFor(ROWS_IN_A_STATEMENT)];
  return (db: SqliteConnection, rows: SqlValue[][]) => {
    let done = 0;
    for (; done + ROWS_IN_A_STATEMENT <= rows.length; done += ROWS_IN_A_STATEMENT) {
      db.sql(many).run(...([] as SqlValue[]).concat(...rows.slice(done, done + ROWS_IN_A_STATEMENT)));
    }
    for (const row of rows.slice(done)) db.sql(one).run(...row);
  };
}

const replaceRows = inserter("REPLACE");
const addRows = inserter("IGNORE");

/** Most selective first: the first one that a query has chooses the index. */
const FACETS = ["resource", "parent", "conversation", "status", "operator", "agent"] as const;

const toEntry = (row: unknown) => JSON.parse((row as { entry: string }).entry) as JournalEntry;

function matching(space: string, query: JournalQuery) {
  const facets = FACETS.filter((facet) => query[facet] !== undefined);
  const [first = "id", second] = facets.filter((facet) => facet !== "status" || query.status !== "ok");
  // Each of these can match much of the journal, so their pairs have indexes too.
  const index = second && (first === "status" || first === "operator") ? `${first}_${second}` : first;
  const conditions = ["space = ?", ...facets.map((facet) => `${facet} = ?`), "id > ?", "id < ?"];
  if (first === "status") conditions.push("status <> 'ok'");
  return {
    from: `calls INDEXED BY calls_by_${index} WHERE ${conditions.join(" AND ")}`,
    values: [space, ...facets.map((facet) => query[facet] ?? null), query.after ?? "", query.before ?? "~"],
  };
}

export function linesOf(entries: Changes["entries"]): string {
  let lines = "";
  for (const { space, entry } of entries) lines += `${space}\t${entry.id}\t${JSON.stringify(entry)}\n`;
  return lines;
}

/** The last entry of each call, as a row. After a power cut a spool's line may be damaged, and must not block the rest. */
function rowsOf(lines: string): SqlValue[][] {
  const latest = new Map<string, string>();
  for (const line of lines.split("\n")) latest.set(line.slice(0, line.lastIndexOf("\t")), line);
  const rows: SqlValue[][] = [];
  for (const [place, line] of latest) {
    const text = line.slice(place.length + 1);
    try {
      const { id, agent, operator, status, resource, parent, conversation } = JSON.parse(text) as JournalEntry;
      const space = place.slice(0, place.indexOf("\t"));
      rows.push([space, id, agent, operator, status, resource ?? null, parent ?? null, conversation ?? null, text]);
    } catch {
      // It is the empty line at the end, or a damaged one.
    }
  }
  return rows;
}

/** Adds entries that never change, and may have been added before. */
export function fileSpooled(db: SqliteConnection, lines: string): void | Promise<void> {
  const rows = rowsOf(lines);
  return db.write(() => addRows(db, rows));
}

export class SqliteJournal {
  readonly #db: SqliteConnection;
  readonly #fileSpool: () => unknown;
  #unfiled = 0;

  constructor(db: SqliteConnection, fileSpool: () => unknown) {
    this.#db = db;
    this.#fileSpool = fileSpool;
  }

  /** Call it inside a write transaction. */
  write(entries: Changes["entries"]): void {
    if (entries.length === 0) return;
    this.#db.sql("INSERT INTO calls_unfiled VALUES (?)").run(linesOf(entries));
    this.#unfiled += entries.length;
    if (this.#unfiled >= FILE_AT) this.#file();
  }

  #file(): void {
    const db = this.#db;
    const { lines } = db.sql("SELECT group_concat(lines, '' ORDER BY rowid) AS lines FROM calls_unfiled").get() as {
      lines: string | null;
    };
    replaceRows(db, rowsOf(lines ?? ""));
    db.sql("DELETE FROM calls_unfiled").run();
    this.#unfiled = 0;
  }

  async #read<Value>(query: () => Value): Promise<Value> {
    await this.#fileSpool();
    const waiting = await this.#db.whenFree(() => this.#db.sql("SELECT 1 FROM calls_unfiled LIMIT 1").get());
    if (waiting) await this.#db.write(() => this.#file());
    return this.#db.whenFree(query);
  }

  async entry(space: string, id: string): Promise<JournalEntry | undefined> {
    const row = await this.#read(() =>
      this.#db.sql("SELECT entry FROM calls WHERE space = ? AND id = ?").get(space, id),
    );
    return row ? toEntry(row) : undefined;
  }

  entries(space: string, query: JournalQuery, limit: number): Promise<JournalEntry[]> {
    const { from, values } = matching(space, query);
    const sql = `SELECT entry FROM ${from} ORDER BY id ${query.order === "oldest" ? "ASC" : "DESC"} LIMIT ?`;
    return this.#read(() =>
      this.#db
        .sql(sql)
        .all(...values, limit)
        .map(toEntry),
    );
  }

  count(space: string, query: JournalQuery, limit: number): Promise<number> {
    const { from, values } = matching(space, query);
    const sql = `SELECT count(*) AS total FROM (SELECT 1 FROM ${from} ORDER BY id DESC LIMIT ?)`;
    return this.#read(() => (this.#db.sql(sql).get(...values, limit) as { total: number }).total);
  }

  changes(space: string, cursor: number | undefined, limit: number) {
    return this.#read(() => {
      const { last } = this.#db.sql("SELECT coalesce(max(seq), 0) AS last FROM calls").get() as { last: number };
      const rows = this.#db
        .sql("SELECT seq, entry FROM calls NOT INDEXED WHERE seq > ? AND seq <= ? AND space = ? ORDER BY seq LIMIT ?")
        .all(cursor ?? last, last, space, limit) as { seq: number }[];
      return { results: rows.map(toEntry), cursor: rows[limit - 1]?.seq ?? last };
    });
  }

  /** Call it inside a write transaction. A call that still waits, or is unknown, is kept at any age. */
  prune(space: string, before: string, limit: number): number {
    this.#file();
    const sql = `DELETE FROM calls WHERE seq IN (
      SELECT seq FROM calls WHERE space = ? AND id < ? AND status NOT IN ('pending', 'unknown') LIMIT ?)`;
    return Number(this.#db.sql(sql).run(space, before, limit).changes);
  }
}
