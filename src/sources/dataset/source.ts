// A table of the user's data as four read operators. This file keeps the snapshot in step with the data: a new one
// is swapped in only when it is whole, and one that cannot be loaded leaves the last good one serving.

import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { backoff } from "../../core/clock.ts";
import { ConfigError, messageOf, RequestError } from "../../core/failure.ts";
import { canonicalJson } from "../../core/json.ts";
import type { RunContext } from "../../core/operator.ts";
import type { Progress } from "../../core/outcome.ts";
import { table } from "../../core/records.ts";
import { sourceSettings } from "../../core/settings.ts";
import type { Source, SourceHost, Withheld } from "../../core/source.ts";
import { WORDS_VERSION } from "../../core/text/words.ts";
import { AddedRows, type DatasetRows } from "./added-rows.ts";
import type { Snapshot } from "./columns.ts";
import { Embedding } from "./embedding.ts";
import { digest, type Engine, type Found, type Report, type Requests, SNAPSHOT_GONE } from "./engine.ts";
import { type Feed, fileFeed } from "./feed.ts";
import { InputError } from "./filter.ts";
import { type Dataset, operatorsFor } from "./operators.ts";
import type { Tool } from "./requests.ts";
import type { DatasetSettings } from "./settings.ts";

export type { DatasetRows };

/** Raise it when a release would read a file or lay out an index differently. */
const INDEX_VERSION = 3;
const SALTS = table<string>("dataset_salts");
const PROGRESS_EVERY_MS = 2000;

class DatasetSource implements Source, Dataset {
  readonly #settings: DatasetSettings;
  readonly #host: SourceHost;
  readonly #feed: Feed;
  readonly #engine: Engine;
  readonly #closing = new AbortController();
  #snapshot: Snapshot | undefined;
  #embedding: Embedding | undefined;
  #unwatch: (() => void) | undefined;
  /** The load that is under way or last ended, and the one that waits behind it. Neither rejects. */
  #loading: Promise<unknown> = Promise.resolve();
  #queued: Promise<unknown> | undefined;
  /** The load that calls must wait for. */
  #awaited: Promise<unknown> | undefined;
  /** Why the engine cannot keep vectors. */
  #lacking: string | undefined;
  #failures = 0;
  #retry: NodeJS.Timeout | undefined;

  constructor(settings: DatasetSettings, host: SourceHost, engine: Engine) {
    this.#settings = settings;
    this.#host = host;
    const { dataset } = settings;
    this.#feed = dataset === true ? new AddedRows(host, settings) : fileFeed(resolve(host.folder, dataset));
    this.#engine = engine;
  }

  readonly rows: DatasetRows = {
    add: async (rows) => {
      const { ids, widened } = await this.#added().add(rows);
      // New columns change the tools' schemas, which the caller may list next.
      const loaded = this.#refreshBeforeCalls();
      if (widened) await loaded;
      return ids;
    },
    remove: async (ids) => {
      const removed = await this.#added().remove(ids);
      this.#refreshBeforeCalls();
      return removed;
    },
  };

  async start(): Promise<void> {
    this.#unwatch = this.#feed.watch(() => void this.#refresh());
    const error = await this.#refresh();
    if (!(error instanceof InputError) || this.#closing.signal.aborted) return;
    throw new ConfigError([{ path: error.path.split("."), message: error.message }]);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#unwatch?.();
    clearTimeout(this.#retry);
    this.#embedding?.stop();
    await this.#engine.close();
    await this.#loading;
  }

  get stale(): boolean {
    return this.#failures > 0;
  }

  current(): Snapshot | Promise<Snapshot> {
    return this.#awaited?.then(() => this.#snapshot as Snapshot) ?? (this.#snapshot as Snapshot);
  }

  async find<Kind extends Tool>(kind: Kind, request: Requests[Kind], context: RunContext): Promise<Found> {
    try {
      return await this.#engine.find(kind, request, context);
    } catch (error) {
      if (messageOf(error) === SNAPSHOT_GONE) this.#refreshBeforeCalls(true);
      throw error;
    }
  }

  async meaning(text: string, context: RunContext) {
    await this.#embedding?.ready(context);
    const { embedder } = this.#host;
    const [vector] = (await embedder?.embed([text], "query", context.signal)) ?? [];
    return { vector: vector as Float32Array, model: digest(embedder?.id ?? "") };
  }

  #added(): AddedRows {
    if (this.#feed instanceof AddedRows) return this.#feed;
    const { name } = this.#host;
    throw new RequestError(
      "conflict",
      `${name} is read from a file. Rows can be added only where \`dataset\` is true.`,
    );
  }

  #refreshBeforeCalls(embedAgain = false): Promise<unknown> {
    if (embedAgain) {
      this.#embedding?.stop();
      this.#embedding = undefined;
    }
    const awaited = this.#refresh().then(() => {
      if (this.#awaited === awaited) this.#awaited = undefined;
    });
    this.#awaited = awaited;
    return awaited;
  }

  /** Resolves after a load that began later than this call, to what it failed with. Calls meanwhile share it. */
  #refresh(): Promise<unknown> {
    this.#queued ??= this.#loading.then(() => {
      this.#queued = undefined;
      return this.#load().catch((error) => this.#fail(error));
    });
    this.#loading = this.#queued;
    return this.#queued;
  }

  async #load(): Promise<void> {
    const { signal } = this.#closing;
    const { records, name, log } = this.#host;
    signal.throwIfAborted();
    clearTimeout(this.#retry);
    const edition = await this.#feed.present();
    const fresh = randomUUID();
    const salt =
      (await records.get(SALTS, name)) ??
      (await records.transact((tx) => {
        if (!tx.get(SALTS, name)) tx.put(SALTS, name, fresh);
        return tx.get(SALTS, name) as string;
      }));
    const settings = this.#settings;
    const shaping = Object.entries(settings).filter(([key]) => !(key in sourceSettings) && key !== "description");
    const key = digest(
      canonicalJson([INDEX_VERSION, WORDS_VERSION, edition.version, salt, Object.fromEntries(shaping)]),
    );
    const snapshot = await this.#engine.load({ key, settings, salt }, edition, this.#reporter(), signal);
    const embeds = this.#host.embedder && settings.similar !== false;
    const lacking = embeds ? await this.#lacksVectors() : undefined;
    signal.throwIfAborted();
    this.#failures = 0;
    const changed = snapshot.key !== this.#snapshot?.key;
    const toolsChanged = lacking !== this.#lacking;
    if (lacking && toolsChanged) log.warn(`${name}: \`similar\` is not offered, as ${lacking}.`);
    if (lacking) this.#awaitVectors();
    this.#lacking = lacking;
    if (changed) this.#snapshot = snapshot;
    if (changed || toolsChanged || !this.#embedding) this.#embed(snapshot);
    if (changed) for (const note of snapshot.notes) log.warn(`${name}: ${note}`);
    if (changed || toolsChanged) await this.#offer(snapshot);
    this.#host.setHealth({ state: "up" });
  }

  /** When the engine cannot say, it is taken to be as it was. */
  async #lacksVectors(): Promise<string | undefined> {
    return this.#engine.lacksVectors?.().catch(() => this.#lacking);
  }

  /** Once an admin has mended what was lacking, `similar` is offered with no restart. */
  #awaitVectors(tries = 1): void {
    const look = async () => {
      const lacking = await this.#lacksVectors();
      if (this.#closing.signal.aborted || this.#retry !== timer) return;
      if (lacking === this.#lacking) this.#awaitVectors(tries + 1);
      else void this.#refresh();
    };
    const timer = setTimeout(look, backoff(tries, 1000, 30_000)).unref();
    this.#retry = timer;
  }

  #fail(error: unknown): unknown {
    if (this.#closing.signal.aborted) return error;
    const cause = error instanceof InputError ? `The setting ${error.path}: ${error.message}.` : messageOf(error);
    // Callers are told a reason's first line, and this one may quote a row or a column that is kept from them.
    const isLimited = Object.keys(this.#settings.agents).length > 0;
    const reason = isLimited ? `Its data cannot be loaded, and an admin can see why.\n${cause}` : cause;
    this.#host.setHealth({ state: "degraded", reason });
    // A change to the data is noticed at once. This is for causes that pass, such as a full disk.
    this.#retry = setTimeout(() => this.#refresh(), backoff(++this.#failures, 5000, 600_000)).unref();
    return error;
  }

  #withheld({ views }: Snapshot): Withheld[] {
    if (this.#settings.similar === false) return [];
    if (!this.#host.embedder) {
      const how = "`embedder: { url: ..., model: ... }` or `embedder: { local: Xenova/all-MiniLM-L6-v2 }`";
      return [{ name: "similar", reason: `it needs an embedder. Add ${how} to the config` }];
    }
    const reason = views[0]?.embedded.length ? this.#lacking : "no column holds text";
    return reason === undefined ? [] : [{ name: "similar", reason }];
  }

  #offersSimilar(snapshot: Snapshot): boolean {
    return this.#settings.similar !== false && this.#withheld(snapshot).length === 0;
  }

  #offer(snapshot: Snapshot): Promise<void> {
    const tools: Tool[] = ["query", "count", "search"];
    if (this.#offersSimilar(snapshot)) tools.push("similar");
    const subject = { name: this.#host.name, settings: this.#settings, tools };
    return this.#host.offer(operatorsFor(subject, snapshot, this), this.#withheld(snapshot));
  }

  #embed(snapshot: Snapshot): void {
    const { embedder, name, log } = this.#host;
    this.#embedding?.stop();
    if (!embedder || !this.#offersSimilar(snapshot)) return;
    const logged = this.#reporter();
    const work = (report: Report, signal: AbortSignal) => {
      const both = (progress: Progress) => {
        report(progress);
        logged(progress);
      };
      return this.#engine.embed(snapshot, embedder, both, signal);
    };
    this.#embedding = new Embedding(work, (message) => {
      if (message === SNAPSHOT_GONE) this.#refresh();
      else log.warn(`${name}: its rows could not be embedded, and will be tried again. ${message}`);
    });
  }

  /** Logs the progress of work that takes more than a moment. */
  #reporter(): Report {
    let last = Date.now();
    return ({ progress, message }) => {
      if (Date.now() - last < PROGRESS_EVERY_MS) return;
      last = Date.now();
      this.#host.log.info(`${this.#host.name}: ${message}, ${progress}%`, { progress });
    };
  }
}

async function openEngine(host: SourceHost): Promise<Engine> {
  if (host.postgres) return new (await import("./postgres/engine.ts")).PostgresEngine(host.postgres, host);
  return new (await import("./sqlite/engine.ts")).SqliteEngine(host.cacheFolder, host.maxReplyBytes);
}

export async function openDatasetSource(
  settings: DatasetSettings,
  host: SourceHost,
): Promise<Source & { rows: DatasetRows }> {
  return new DatasetSource(settings, host, await openEngine(host));
}
