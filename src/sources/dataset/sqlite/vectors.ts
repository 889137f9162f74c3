// One model's vectors, and each view's index of them.

import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { deserialize, serialize } from "node:v8";
import { Failure } from "../../../core/failure.ts";
import { bytesOf, dot, vectorFrom } from "../../../core/text/vectors.ts";
import { connectSqlite, type Sqlite, type Statement } from "../../../files/sqlite.ts";
import { placesOf, type View } from "../columns.ts";
import { type Found, gone, type Requests } from "../engine.ts";
import { digestOf, passagesOf, scoreOf } from "../passages.ts";
import { column } from "../sql.ts";
import type { Cache } from "./cache.ts";
import { eachRow, pageOfRows, type StoredRow } from "./pages.ts";
import { type Codes, descending, encode, upperBounds } from "./quantized.ts";
import type { Reader } from "./reader.ts";

/** For each passage of a view: its row, and its vector's id. */
interface Index extends Codes {
  rows: Int32Array;
  ids: Int32Array;
}

const passagesIn = ({ embedded }: View, row: StoredRow) => passagesOf(embedded, (place) => row[column(place)]);
const readIndex = (path: string) => deserialize(readFileSync(path)) as Index;

export class Vectors {
  readonly #cache: Cache;
  readonly #model: string;
  readonly #db: Sqlite;
  readonly #byDigest: Statement;
  readonly #byId: Statement;
  readonly #indexes = new Map<number, Index>();
  readonly #reader: Reader;

  constructor(cache: Cache, model: string, reader: Reader) {
    this.#cache = cache;
    this.#model = model;
    this.#reader = reader;
    this.#db = connectSqlite(cache.vectors(model));
    this.#db.exec(`PRAGMA busy_timeout = 30000; PRAGMA page_size = 16384; PRAGMA journal_mode = WAL;
      PRAGMA synchronous = NORMAL; PRAGMA mmap_size = 2000000000;
      CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB UNIQUE, vector BLOB)`);
    this.#byDigest = this.#db.prepare("SELECT id FROM vectors WHERE digest = ?");
    this.#byId = this.#db.prepare("SELECT vector FROM vectors WHERE id = ?");
  }

  /** The passages that have no vector, in the page of rows that follows `after`. At the end there is no `last`. */
  unembedded(number: number, after: number): { texts: string[]; last: number | undefined } {
    const view = this.#reader.view(number);
    const page = pageOfRows(this.#reader.db, placesOf(view.embedded), view.rows, after);
    const texts = new Set(page.flatMap((row) => passagesIn(view, row)));
    return { texts: [...texts].filter((text) => this.#idOf(text) === undefined), last: page.at(-1)?.rowid };
  }

  store(texts: string[], vectors: Float32Array[]): void {
    const values = texts.flatMap((text, at) => [digestOf(text), bytesOf(vectors[at] as Float32Array)]);
    this.#db
      .prepare(`INSERT OR IGNORE INTO vectors (digest, vector) VALUES ${texts.map(() => "(?,?)").join()}`)
      .run(...values);
  }

  index(number: number): void {
    const view = this.#reader.view(number);
    const [rows, ids]: [number[], number[]] = [[], []];
    for (const row of eachRow(this.#reader.db, placesOf(view.embedded), view.rows)) {
      for (const passage of passagesIn(view, row)) {
        rows.push(row.rowid);
        ids.push(this.#idOf(passage) ?? 0);
      }
    }
    const codes = encode(ids.length, (place) => this.#vector(ids[place] as number));
    const index: Index = { ...codes, rows: Int32Array.from(rows), ids: Int32Array.from(ids) };
    const path = this.#cache.codes(this.#reader.snapshot.key, number, this.#model);
    writeFileSync(`${path}.${process.pid}`, serialize(index), { flush: true });
    renameSync(`${path}.${process.pid}`, path);
  }

  /** Drops the vectors that no index uses any longer. */
  sweep(): void {
    const used = new Set(this.#cache.allCodes(this.#model).flatMap((path) => [...readIndex(path).ids]));
    this.#db
      .prepare("DELETE FROM vectors WHERE id NOT IN (SELECT value FROM json_each(?))")
      .run(JSON.stringify([...used]));
  }

  similar({ view, where, select, vector, limit }: Requests["similar"]): Found {
    const index = this.#indexOf(view);
    if (index.ids.length === 0) return { rows: [], total: 0 };
    if (index.mean.length !== vector.length) {
      throw new Failure(
        "The embedder's vectors have changed length. An admin can delete the dataset's cache to embed it again.",
      );
    }
    const allowed = where && this.#reader.rowids(where);
    const exact = new Map<number, number>();
    let best: { row: number; score: number }[] = [];
    let floor = Number.NEGATIVE_INFINITY;
    for (const { ceiling, place } of descending(upperBounds(index, vector))) {
      if (ceiling < floor) break;
      const [row, id] = [index.rows[place] as number, index.ids[place] as number];
      if (allowed && !allowed.has(row)) continue;
      const score = exact.get(id) ?? dot(this.#vector(id), vector);
      exact.set(id, score);
      if (score <= floor || best.some((other) => other.row === row && other.score >= score)) continue;
      best = [...best.filter((other) => other.row !== row), { row, score }]
        .sort((a, b) => b.score - a.score)
        .slice(0, limit);
      floor = best[limit - 1]?.score ?? floor;
    }
    const rows = this.#reader.rows(
      best.map(({ row }) => row),
      select,
    );
    return { rows: rows.map((row, at) => [...row, scoreOf(best[at]?.score as number)]), total: rows.length };
  }

  close(): void {
    this.#db.close();
  }

  #indexOf(view: number): Index {
    const path = this.#cache.codes(this.#reader.snapshot.key, view, this.#model);
    const index = this.#indexes.get(view) ?? (existsSync(path) ? readIndex(path) : undefined);
    if (!index) throw gone();
    this.#indexes.set(view, index);
    return index;
  }

  #idOf(text: string): number | undefined {
    return (this.#byDigest.get(digestOf(text)) as { id: number } | undefined)?.id;
  }

  #vector(id: number): Float32Array {
    const found = this.#byId.get(id) as { vector: Uint8Array } | undefined;
    if (found) return vectorFrom(found.vector);
    // Without their indexes, the rows are embedded again.
    for (const path of this.#cache.allCodes(this.#model)) rmSync(path, { force: true });
    throw gone();
  }
}
