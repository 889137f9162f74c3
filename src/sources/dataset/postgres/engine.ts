// Datasets on the store's PostgreSQL, made by one node and read by all. This side arranges the work.

import { mkdir, readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { Failure, messageOf } from "../../../core/failure.ts";
import type { Embedder, SourceHost } from "../../../core/source.ts";
import type { Snapshot } from "../columns.ts";
import { Embedding } from "../embedding.ts";
import {
  closed,
  digest,
  type Engine,
  type Found,
  gone,
  type Load,
  type Origin,
  type Report,
  type Requests,
  type Stoppable,
  sizeOf,
  tooLarge,
} from "../engine.ts";
import { Pool } from "../pool.ts";
import { withSnippets } from "../text-query.ts";
import { Catalog } from "./catalog.ts";
import { DatabaseFailure } from "./failure.ts";
import { findPgvector } from "./pgvector.ts";
import type { Tasks } from "./process.ts";
import { count, query, viewIn } from "./reader.ts";
import { type Ask, Server, untilAborted } from "./server.ts";
import { type Served, Serving } from "./serving.ts";
import { similar } from "./similar.ts";
import { makeCache, makeGraphs, makePassages, needsGraph } from "./vectors.ts";

/** In characters. Snippets of more text than this are made in another process. */
const LITTLE_TEXT = 20_000;
const DAY_MS = 86_400_000;

export class PostgresEngine implements Engine {
  readonly #url: string;
  readonly #host: SourceHost;
  readonly #server: Server;
  readonly #catalog: Catalog;
  readonly #pool = new Pool<Tasks>("postgres");
  /** Claims connections for embedding, so that it takes none of the callers'. */
  readonly #background = {};
  readonly #serving: Serving;
  readonly #working = new Set<Promise<unknown>>();
  #logged = "";
  #closed = false;

  constructor({ url, space }: NonNullable<SourceHost["postgres"]>, host: SourceHost) {
    this.#url = url;
    this.#host = host;
    this.#server = Server.join(url);
    this.#catalog = new Catalog(this.#server, space, host.name);
    this.#serving = new Serving(this.#server, this.#catalog, (error) =>
      host.log.debug(`${host.name}: old tables are left for now. ${messageOf(error)}`),
    );
  }

  async load(load: Load, origin: Origin, report: Report, signal: AbortSignal): Promise<Snapshot> {
    // Loads take turns as one claimant, so that a start with many datasets does not take a connection for each.
    const make = (id: string, report: Report, signal: AbortSignal) =>
      this.#server.turn(this.#server, untilAborted(signal), (stop) => this.#build(id, load, origin, report, stop));
    try {
      const { id, description } = await this.#track(this.#catalog.once("rows", load.key, make, report, signal));
      this.#serving.add({ id, ...description });
      return description.snapshot;
    } finally {
      if (!this.#closed) this.#serving.tidy();
    }
  }

  async lacksVectors(): Promise<string | undefined> {
    const found = await findPgvector(this.#server);
    return "lacking" in found ? found.lacking : undefined;
  }

  async embed({ key }: Snapshot, embedder: Embedder, report: Report, signal: AbortSignal): Promise<void> {
    const served = this.#servedAs(key);
    try {
      await this.#track(this.#embed(served, embedder, report, signal));
    } catch (error) {
      throw await this.#explained(error, served);
    }
  }

  async find<Kind extends keyof Requests>(kind: Kind, request: Requests[Kind], until: Stoppable): Promise<Found> {
    const served = this.#servedAs(request.key);
    const { stored, vectors } = served;
    const maxBytes = this.#host.maxReplyBytes;
    const unlimited = this.#server.askFor(this, until);
    const ask: Ask = (sql, asking) => unlimited(sql, { ...asking, maxBytes });
    const answers: { [Each in keyof Requests]: (request: Requests[Each]) => Promise<Found> } = {
      query: (asked) => query(ask, stored, asked),
      count: (asked) => count(ask, stored, asked),
      search: (asked) => served.text.find(ask, asked),
      similar: (asked) => (vectors ? similar(ask, stored, vectors, asked) : Promise.reject(gone())),
    };
    served.calls++;
    try {
      const found = await answers[kind](request);
      const size = found.rows.reduce((sum, row) => sum + sizeOf(row), 0);
      if (size > maxBytes) throw tooLarge(maxBytes);
      if (!("text" in request)) return found;
      const { select, view, text } = request as Requests["search"];
      const given: Parameters<typeof withSnippets> = [found.rows, select, viewIn(stored, view).searched, text];
      const rows = size > LITTLE_TEXT ? await this.#pool.run("withSnippets", given, until) : withSnippets(...given);
      return { ...found, rows };
    } catch (error) {
      throw await this.#explained(error, served);
    } finally {
      served.calls--;
    }
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    this.#server.dismiss(this);
    this.#server.dismiss(this.#background);
    await Promise.allSettled([this.#pool.close(), ...this.#working]);
    await this.#serving.close();
    await this.#server.leave();
  }

  async #build(id: string, load: Load, origin: Origin, report: Report, stop: Stoppable) {
    const scratch = await scratchFile(this.#host.cacheFolder, id);
    try {
      const file = await origin.file(scratch);
      const built = await this.#pool.run("build", [this.#url, id, load, file], stop, report);
      await origin.verify();
      return built;
    } finally {
      await rm(scratch, { force: true });
    }
  }

  async #embed(served: Served, embedder: Embedder, report: Report, signal: AbortSignal): Promise<void> {
    const { stored, ids } = served;
    const catalog = this.#catalog;
    const found = await findPgvector(this.#server);
    if ("lacking" in found) throw new Failure(found.lacking);
    const model = digest(embedder.id);
    const askUntil = (signal: AbortSignal) => this.#server.askFor(this.#background, untilAborted(signal));
    const cache = await catalog.once(
      "vectors",
      model,
      (id, _, signal) => makeCache(askUntil(signal), id, found.schema),
      report,
      signal,
    );
    ids.add(cache.id);
    const make = (id: string, report: Report, signal: AbortSignal) => {
      const work = { ask: askUntil(signal), pool: this.#pool, until: untilAborted(signal), embedder, report, signal };
      return makePassages(stored, id, cache.id, found.schema, work);
    };
    const { id, description } = await catalog.once("passages", `${stored.id} ${model}`, make, report, signal);
    ids.add(id);
    const vectors = { passages: { id, ...description }, graphed: false };
    served.vectors = vectors;
    if (signal.aborted || !description.views.some(needsGraph)) return;

    // Searches are exact, and slower, until the graph is there.
    const graph = async (report: Report, signal: AbortSignal) => {
      const make = (_id: string, _: Report, signal: AbortSignal) => makeGraphs(askUntil(signal), vectors.passages);
      ids.add((await this.#track(catalog.once("graph", id, make, report, signal))).id);
      vectors.graphed = true;
    };
    const graphing = new Embedding(graph, (why) => this.#warn(`its vector index could not be built yet. ${why}`));
    signal.addEventListener("abort", () => graphing.stop());
  }

  #servedAs(key: string): Served {
    if (this.#closed) throw closed();
    const served = this.#serving.get(key);
    if (!served) throw gone();
    return served;
  }

  /** What to tell a caller. */
  async #explained(error: unknown, served: Served): Promise<unknown> {
    if (!(error instanceof DatabaseFailure)) return error;
    if (error.isMissing) {
      const lost = [...served.ids].find((id) => error.message.includes(id)) ?? served.stored.id;
      await this.#catalog.forget(lost).catch(() => {});
      return gone();
    }
    this.#warn(error.message);
    return new Failure(error.message.split("\n")[0] as string, { code: error.code });
  }

  #warn(message: string): void {
    if (message !== this.#logged) this.#host.log.warn(`${this.#host.name}: ${message.replace("\n", " ")}`);
    this.#logged = message;
  }

  #track<Result>(work: Promise<Result>): Promise<Result> {
    this.#working.add(work);
    return work.finally(() => this.#working.delete(work));
  }
}

/** Where rows from a program are written, to be read as a file. What a killed process left is removed in time. */
async function scratchFile(cacheFolder: string, id: string): Promise<string> {
  const folder = join(cacheFolder, "loading");
  await mkdir(folder, { recursive: true, mode: 0o700 });
  for (const path of (await readdir(folder)).map((name) => join(folder, name))) {
    const { mtimeMs } = await stat(path).catch(() => ({ mtimeMs: 0 }));
    if (Date.now() - mtimeMs > DAY_MS) await rm(path, { force: true });
  }
  return join(folder, `${id}.jsonl`);
}
