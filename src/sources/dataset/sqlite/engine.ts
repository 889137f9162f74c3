// Datasets on SQLite, in the source's cache folder. This side arranges the work, and the pool's processes do all
// but the least of it.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rename, utimes, writeFile } from "node:fs/promises";
import type { Embedder } from "../../../core/source.ts";
import type { Snapshot } from "../columns.ts";
import {
  digest,
  type Engine,
  type Found,
  type Load,
  type Origin,
  type Report,
  type Requests,
  type Stoppable,
} from "../engine.ts";
import { embedView, type VectorStore } from "../passages.ts";
import { Pool } from "../pool.ts";
import { Cache } from "./cache.ts";
import type { Tasks } from "./process.ts";
import { QuickLane } from "./quick.ts";

export class SqliteEngine implements Engine {
  readonly #cache: Cache;
  readonly #pool: Pool<Tasks>;
  #quick: QuickLane | undefined;

  constructor(folder: string, maxBytes: number) {
    this.#cache = new Cache(folder);
    this.#pool = new Pool("sqlite", [folder, String(maxBytes)]);
    this.#quick = new QuickLane(this.#cache, maxBytes);
  }

  async load(load: Load, origin: Origin, report: Report, signal: AbortSignal): Promise<Snapshot> {
    const build = async () => (await this.#held(load.key)) ?? this.#build(load, origin, report);
    return (await this.#held(load.key)) ?? this.#cache.exclusively("load", signal, build);
  }

  async #held(key: string): Promise<Snapshot | undefined> {
    if (!existsSync(this.#cache.index(key))) return undefined;
    try {
      // The sweep keeps the snapshots that were loaded last.
      await utimes(this.#cache.description(key), new Date(), new Date());
      return JSON.parse(await readFile(this.#cache.description(key), "utf8"));
    } catch {
      return undefined;
    }
  }

  async #build(load: Load, origin: Origin, report: Report): Promise<Snapshot> {
    const cache = this.#cache;
    const scratch = cache.scratch(randomUUID());
    try {
      const file = await origin.file(`${scratch}.jsonl`);
      const snapshot = await this.#pool.run("build", [load, file, `${scratch}.db`], undefined, report);
      await origin.verify();
      await writeFile(scratch, JSON.stringify(snapshot), { flush: true });
      await rename(`${scratch}.db`, cache.index(load.key));
      await rename(scratch, cache.description(load.key));
      return snapshot;
    } finally {
      cache.sweep();
    }
  }

  async embed(snapshot: Snapshot, embedder: Embedder, report: Report, signal: AbortSignal) {
    const { key, views } = snapshot;
    const model = digest(embedder.id);
    const unready = () => views.filter(({ number }) => !existsSync(this.#cache.codes(key, number, model)));
    if (unready().length === 0) return;
    const vectors: VectorStore = {
      unembedded: (view, after) => this.#pool.run("unembedded", [key, model, view.number, after]),
      store: (texts, made) => this.#pool.run("store", [key, model, texts, made]),
    };
    await this.#cache.exclusively("embed", signal, async () => {
      for (const view of unready()) {
        await embedView(snapshot, view, vectors, { embedder, report, signal });
        await this.#pool.run("index", [key, model, view.number]);
      }
      await this.#pool.run("sweep", [key, model]);
    });
  }

  find<Kind extends keyof Requests>(kind: Kind, request: Requests[Kind], until: Stoppable): Promise<Found> {
    const found = this.#quick?.find(kind, request);
    return found ? Promise.resolve(found) : this.#pool.run<keyof Requests>(kind, [request] as [never], until);
  }

  close(): Promise<void> {
    this.#quick?.close();
    this.#quick = undefined;
    return this.#pool.close();
  }
}
