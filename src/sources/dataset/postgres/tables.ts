// Writes one snapshot's tables, on a connection that is never made again: a load that a crash may have cut a hole
// in must fail. Each batch is a transaction of its own, since a long one would keep the store's dead rows from vacuum.

import { finished } from "node:stream/promises";
import pg from "pg";
import { from as copyFrom } from "pg-copy-streams";
import { build, type Tables } from "../build.ts";
import { type Column, placesOf, textsOf, type Value, type View } from "../columns.ts";
import type { Load, Report } from "../engine.ts";
import { column, sqlFor } from "../sql.ts";
import { indexedText } from "../text-query.ts";
import { failed } from "./failure.ts";
import { COLUMNS_IN_PART, pageFor, rowsIn, SESSION, type Stored, sessionName, statement, tableFor } from "./layout.ts";
import { LEXEMES, textRow } from "./terms.ts";

const SETUP = `${SESSION} SET synchronous_commit = on;`;
const CONNECT_MS = 10_000;
/** In characters. */
const COPY_SIZE = 2_000_000;
const PAGE_ROWS = 20_000;
/** In bytes, with room to spare: a B-tree refuses an entry of over 2,704. */
const LONGEST_KEY = 2400;
const MOST_KEY_COLUMNS = 32;
/** Every statement opens and locks each index of its table. */
const MOST_INDEXES = 64;

const SPECIAL = /[\\\t\n\r]/g;
const ESCAPES: Record<string, string> = { "\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r" };

function field(value: Value): string {
  if (typeof value === "string") return value.replace(SPECIAL, (char) => ESCAPES[char] as string);
  return value === null ? "\\N" : String(value);
}

/** Every number is a double here as it is in the file, and text is compared by its bytes, as SQLite does. */
const typeOf = ({ type }: Column) => (/integer|number|boolean/.test(type) ? "float8" : 'text COLLATE "C"');
const partOf = (place: number) => Math.floor(place / COLUMNS_IN_PART);

class PostgresTables implements Tables {
  readonly #client: pg.Client;
  readonly #id: string;
  readonly #indexes = new Set<string>();
  readonly #texts: Stored["texts"] = [];
  /** By place: the most bytes in a value, and whether every row has one. */
  #seen: { bytes: number; filled: boolean }[] = [];
  #parts = 0;
  #lastRowid = 0;
  #longestRow = 0;
  /** The statement that the server is at, while this process gets the next one ready. */
  #sending: Promise<unknown> = Promise.resolve();

  constructor(client: pg.Client, id: string) {
    this.#client = client;
    this.#id = id;
  }

  get description(): Omit<Stored, "id" | "snapshot"> {
    const filled = this.#seen.flatMap(({ filled }, place) => (filled ? place : []));
    return { parts: this.#parts, lastRowid: this.#lastRowid, filled, texts: this.#texts };
  }

  get rows(): string {
    return rowsIn({ id: this.#id, parts: this.#parts });
  }

  tableOf(place: number): string {
    return tableFor(this.#id, `rows${partOf(place)}`);
  }

  select<Row>(sql: string, values: Value[]): Promise<Row[]> {
    return this.#send(async () => (await this.#client.query(statement(sql, values))).rows);
  }

  change(sql: string): Promise<unknown> {
    return this.select(sql, []);
  }

  async store(columns: Column[], batches: Parameters<Tables["store"]>[1]): Promise<void> {
    const parts = columns
      .filter(({ place }) => place % COLUMNS_IN_PART === 0)
      .map(({ place }) => ({
        table: this.tableOf(place),
        own: columns.slice(place, place + COLUMNS_IN_PART),
        text: "",
      }));
    this.#parts = parts.length;
    this.#seen = columns.map(() => ({ bytes: 8, filled: true }));
    this.#indexes.clear();
    for (const { table, own } of parts) {
      const typed = own.map((each) => `${column(each.place)} ${typeOf(each)}`);
      await this.change(
        `DROP TABLE IF EXISTS ${table}; CREATE TABLE ${table} (rowid integer NOT NULL, ${typed.join()})`,
      );
    }
    let size = 0;
    const flush = async () => {
      await this.#sending;
      for (const part of parts) this.#copy(part.table, part.text);
      for (const part of parts) part.text = "";
      size = 0;
    };
    for await (const batch of batches) {
      for (const { number, values } of batch) {
        let length = 0;
        for (const part of parts) {
          let line = String(number);
          for (const { place } of part.own) line += `\t${field(this.#see(values[place] ?? null, place))}`;
          part.text += `${line}\n`;
          length += line.length;
        }
        this.#lastRowid = number;
        this.#longestRow = Math.max(this.#longestRow, length);
        size += length;
        if (size > COPY_SIZE) await flush();
      }
    }
    await flush();
    for (const { table } of parts) await this.change(`ALTER TABLE ${table} ADD PRIMARY KEY (rowid)`);
  }

  /** It leaves out what PostgreSQL would refuse, which makes a query slower and changes no result. */
  async index(places: number[]): Promise<void> {
    const [first = 0] = places;
    let bytes = 0;
    const keys = places.slice(0, MOST_KEY_COLUMNS).filter((place) => {
      bytes += 8 + (this.#seen[place]?.bytes ?? 0);
      return bytes <= LONGEST_KEY && partOf(place) === partOf(first);
    });
    const isId = this.#indexes.size === 0;
    if (keys.length === 0 && !isId) return;
    const how = keys.length > 0 ? `(${keys.map(column).join()})` : `USING hash (${column(first)})`;
    if (this.#indexes.has(how) || this.#indexes.size === MOST_INDEXES) return;
    this.#indexes.add(how);
    await this.change(`CREATE INDEX ON ${this.tableOf(first)} ${how}`);
  }

  /** Vacuum is what lets a count be read from an index alone. */
  async analyze(): Promise<void> {
    for (let part = 0; part < this.#parts; part++) {
      await this.change(`VACUUM (FREEZE, ANALYZE) ${tableFor(this.#id, `rows${part}`)}`);
    }
  }

  async indexText(view: View, reached: (rowid: number) => void): Promise<void> {
    const table = tableFor(this.#id, `text${view.number}`);
    const totals = { rows: 0, terms: 0 };
    this.#texts[view.number] = totals;
    if (view.searched.length === 0) return;
    await this.change(`CREATE TABLE ${table} (rowid integer, size integer, terms text COLLATE "C", lexemes text COLLATE "C")
      WITH (toast_tuple_target = 8160)`);
    const values: Value[] = [];
    const from = `FROM ${this.rows} WHERE ${sqlFor(view.rows, values)}`;
    const step = pageFor(this.#longestRow, PAGE_ROWS);
    const read = (after: number) =>
      this.select<Record<string, Value>>(
        `SELECT rowid, ${placesOf(view.searched).map(column).join()} ${from} AND rowid > ? AND rowid <= ?`,
        [...values, after, after + step],
      );
    for (let after = 0, next = read(0); after < this.#lastRowid; after += step) {
      const page = await next;
      next = read(after + step);
      // Lets the statements that are waiting leave, before the long work.
      await new Promise(setImmediate);
      let text = "";
      for (const row of page) {
        const { size, terms, lexemes } = textRow(indexedText(textsOf(view.searched, (place) => row[column(place)])));
        text += `${row.rowid}\t${size}\t${terms}\t${lexemes ?? "\\N"}\n`;
        totals.rows++;
        totals.terms += size;
      }
      this.#copy(table, text);
      reached(after);
    }
    await this.change(`CREATE INDEX ON ${table} USING gin (${LEXEMES}) WITH (fastupdate = off)`);
    await this.change(`VACUUM (FREEZE, ANALYZE) ${table}`);
  }

  #see(value: Value, place: number): Value {
    const seen = this.#seen[place] as { bytes: number; filled: boolean };
    if (value === null) seen.filled = false;
    else if (typeof value === "string" && 3 * value.length > seen.bytes) {
      seen.bytes = Math.max(seen.bytes, Buffer.byteLength(value));
    }
    return value;
  }

  /** It is not waited for: if it fails, so does every later statement. */
  #copy(table: string, text: string): void {
    if (text !== "")
      void this.#send(() => finished(this.#client.query(copyFrom(`COPY ${table} FROM STDIN`)).end(text)));
  }

  #send<Result>(work: () => Promise<Result>): Promise<Result> {
    const sent = this.#sending.then(() => work().catch(failed));
    this.#sending = sent;
    sent.catch(() => {});
    return sent;
  }
}

export async function buildTables(url: string, id: string, load: Load, file: string, report: Report) {
  const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: CONNECT_MS, keepAlive: true });
  client.on("error", () => {});
  await client.connect().catch(failed);
  const tables = new PostgresTables(client, id);
  await tables.change(`${SETUP} SET application_name = '${sessionName(id)}'`);
  const snapshot = await build(tables, load, file, report);
  // A load that fails ends its process, and so its connection.
  await client.end();
  return { snapshot, ...tables.description };
}
