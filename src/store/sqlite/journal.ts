// The journal on SQLite: one row for each call, with an index for each thing that it can be filtered by.

import type { JournalEntry } from "../../core/journal.ts";
import type { Changes, JournalQuery } from "../database.ts";
import type { SqliteConnection } from "./connection.ts";
import type { Statement } from "./driver.ts";

const INTO =
  "INTO calls (space, id, agent, operator, status, resource, parent, conversation, entry) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
const REPLACE = `INSERT OR REPLACE ${INTO}`;
const ADD = `INSERT OR IGNORE ${INTO}`;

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

function insert(statement: Statement, space: string, entry: JournalEntry, text: string): void {
  const { id, agent, operator, status, resource = null, parent = null, conversation = null } = entry;
  statement.run(space, id, agent, operator, status, resource, parent, conversation, text);
}

/** Call it inside a write transaction. */
export function writeEntries(db: SqliteConnection, entries: Changes["entries"]): void {
  for (const { space, entry } of entries) insert(db.sql(REPLACE), space, entry, JSON.stringify(entry));
}

/** Adds the entries in lines of the spool. After a power cut a line may be damaged, and must not block the rest. */
export function fileLines(db: SqliteConnection, lines: string[]): void | Promise<void> {
  const rows = lines.flatMap((line) => {
    const tab = line.indexOf("\t");
    const text = line.slice(tab + 1);
    try {
      return { space: line.slice(0, tab), entry: JSON.parse(text) as JournalEntry, text };
    } catch {
      return [];
    }
  });
  return db.write(() => {
    for (const { space, entry, text } of rows) insert(db.sql(ADD), space, entry, text);
  });
}

export class SqliteJournal {
  readonly #db: SqliteConnection;
  readonly #catchUp: () => unknown;

  constructor(db: SqliteConnection, catchUp: () => unknown) {
    this.#db = db;
    this.#catchUp = catchUp;
  }

  async #read<Value>(query: () => Value): Promise<Value> {
    await this.#catchUp();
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
    const sql = `DELETE FROM calls WHERE seq IN (
      SELECT seq FROM calls WHERE space = ? AND id < ? AND status NOT IN ('pending', 'unknown') LIMIT ?)`;
    return Number(this.#db.sql(sql).run(space, before, limit).changes);
  }
}
