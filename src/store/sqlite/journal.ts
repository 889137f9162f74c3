// The journal on SQLite. A commit writes a page for each index that it touches, so entries are committed to a
// table with none, and are filed into the indexed one some hundreds at a time, or before anyone reads.

import type { JournalEntry } from "../../core/journal.ts";
import type { Changes, JournalQuery } from "../database.ts";
import type { SqliteConnection } from "./connection.ts";

const FILE_AT = 512;
const COLUMNS = "space, id, agent, operator, status, resource, parent, conversation, entry";
const INSERT = `INSERT INTO calls_unfiled (${COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`;
const FILE = `INSERT OR REPLACE INTO calls (${COLUMNS}) SELECT ${COLUMNS} FROM calls_unfiled ORDER BY rowid`;

/** Most selective first: the first one that a query has chooses the index. */
const FACETS = ["resource", "parent", "conversation", "status", "operator", "agent"] as const;

const toEntry = (row: unknown) => JSON.parse((row as { entry: string }).entry) as JournalEntry;

function matching(space: string, query: JournalQuery) {
  const facets = FACETS.filter((facet) => query[facet] !== undefined);
  const index = facets.find((facet) => facet !== "status" || query.status !== "ok") ?? "id";
  const conditions = ["space = ?", ...facets.map((facet) => `${facet} = ?`), "id > ?", "id < ?"];
  if (index === "status") conditions.push("status <> 'ok'");
  return {
    from: `calls INDEXED BY calls_by_${index} WHERE ${conditions.join(" AND ")}`,
    values: [space, ...facets.map((facet) => query[facet] ?? null), query.after ?? "", query.before ?? "~"],
  };
}

export class SqliteJournal {
  readonly #db: SqliteConnection;
  #unfiled = 0;

  constructor(db: SqliteConnection) {
    this.#db = db;
  }

  /** Call it inside a write transaction. */
  write(entries: Changes["entries"]): void {
    if (this.#unfiled >= FILE_AT) this.#file();
    this.#insert(entries);
  }

  append(entries: Changes["entries"]): void | Promise<void> {
    const oneStatement = entries.length === 1 && this.#unfiled < FILE_AT;
    return oneStatement ? this.#db.whenFree(() => this.#insert(entries)) : this.#db.write(() => this.write(entries));
  }

  #insert(entries: Changes["entries"]): void {
    const insert = this.#db.sql(INSERT);
    for (const { space, entry } of entries) {
      const { id, agent, operator, status, resource = null, parent = null, conversation = null } = entry;
      const text = JSON.stringify(entry);
      const row = insert.run(space, id, agent, operator, status, resource, parent, conversation, text);
      this.#unfiled = Number(row.lastInsertRowid);
    }
  }

  #file(): void {
    this.#db.sql(FILE).run();
    this.#db.sql("DELETE FROM calls_unfiled").run();
    this.#unfiled = 0;
  }

  async #read<Value>(query: () => Value): Promise<Value> {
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
