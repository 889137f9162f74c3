// Operators' vectors. They are kept in the store under a hash of model and text, so that a restart, another process
// or a changed catalog embeds only what is new.

import { hash } from "node:crypto";
import type { Listing } from "../../core/operator.ts";
import { type Records, table } from "../../core/records.ts";
import type { Embedder } from "../../core/source.ts";
import { bytesOf, dot, vectorFrom } from "../../core/text/vectors.ts";
import { proseOf } from "./document.ts";

/** Float32 values, in base64. */
const VECTORS = table<string>("operator_vectors");
const KEPT_MS = 90 * 86_400_000;
const BATCH = 64;

export class Meanings {
  readonly #embedder: Embedder;
  readonly #records: Records;
  readonly #byContract = new WeakMap<object, { name: string; vector: Float32Array }>();
  readonly #byList = new WeakMap<object, Promise<Float32Array[]>>();

  constructor(embedder: Embedder, records: Records) {
    this.#embedder = embedder;
    this.#records = records;
  }

  /** Each listing's cosine to `text`. Rejects when the embedder or the store fails; what was embedded is kept. */
  async scores(listings: readonly Listing[], text: string, signal: AbortSignal): Promise<Float32Array> {
    let pending = this.#byList.get(listings);
    if (!pending) {
      pending = this.#vectorsOf(listings);
      this.#byList.set(listings, pending);
      pending.catch(() => this.#byList.delete(listings));
    }
    const vectors = await pending;
    const [query] = await this.#embedder.embed([text], "query", signal);
    if (!query || query.length !== vectors[0]?.length) {
      throw new Error("its vectors have changed length, so another model now answers to the same name");
    }
    return Float32Array.from(vectors, (vector) => dot(vector, query));
  }

  async #vectorsOf(listings: readonly Listing[]): Promise<Float32Array[]> {
    const vectors: Float32Array[] = [];
    for (let from = 0; from < listings.length; from += BATCH) {
      vectors.push(...(await this.#batch(listings.slice(from, from + BATCH))));
    }
    return vectors;
  }

  async #batch(listings: readonly Listing[]): Promise<Float32Array[]> {
    const vectors = await Promise.all(listings.map((listing) => this.#known(listing)));
    const missing = listings.filter((_, place) => !vectors[place]);
    const made = missing.length > 0 ? await this.#embed(missing) : [];
    return listings.map(({ name, contract }, place) => {
      const vector = vectors[place] ?? (made.shift() as Float32Array);
      this.#byContract.set(contract, { name, vector });
      return vector;
    });
  }

  async #known(listing: Listing): Promise<Float32Array | undefined> {
    const held = this.#byContract.get(listing.contract);
    if (held?.name === listing.name) return held.vector;
    const stored = await this.#records.get(VECTORS, this.#idOf(listing));
    return stored === undefined ? undefined : vectorFrom(Buffer.from(stored, "base64"));
  }

  async #embed(listings: readonly Listing[]): Promise<Float32Array[]> {
    const vectors = await this.#embedder.embed(listings.map(proseOf), "document");
    await this.#records.transact((tx) => {
      for (const [place, vector] of vectors.entries()) {
        tx.put(VECTORS, this.#idOf(listings[place] as Listing), bytesOf(vector).toString("base64"), tx.now + KEPT_MS);
      }
    });
    return vectors;
  }

  #idOf(listing: Listing): string {
    return hash("sha256", `${this.#embedder.id}\n${proseOf(listing)}`, "base64url");
  }
}
