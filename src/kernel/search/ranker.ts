// Ranks a caller's operators for a task: by words, and by meaning too when there is an embedder. It is given only
// what the caller may see, so nothing else can show in the order.

import { once } from "node:events";
import { messageOf } from "../../core/failure.ts";
import type { Log } from "../../core/log.ts";
import type { Listing } from "../../core/operator.ts";
import type { Records } from "../../core/records.ts";
import type { Embedder } from "../../core/source.ts";
import { Meanings } from "./meanings.ts";
import { WordIndex } from "./word-index.ts";

/** How long a search waits for the embedder. The catalog's vectors go on being made afterwards. */
const PATIENCE_MS = 20_000;
/** How long the embedder is left alone after it has failed. */
const REST_MS = 10_000;
const LONGEST_TASK = 4000;

export interface RankOptions {
  limit: number;
  /** Among operators that fit equally well, the lower penalty comes first. */
  penalty(listing: Listing): number;
}

export class Ranker {
  readonly #indexes = new WeakMap<object, Promise<WordIndex>>();
  readonly #meanings: Meanings | undefined;
  readonly #log: Log;
  #restUntil = 0;

  constructor({ embedder, records, log }: { embedder?: Embedder; records: Records; log: Log }) {
    this.#meanings = embedder && new Meanings(embedder, records);
    this.#log = log;
  }

  /** Best first. `visible` keys the caches, so pass the same array until something changes. Never rejects. */
  async search(visible: readonly Listing[], text: string, options: RankOptions): Promise<Listing[]> {
    const task = text.trim().slice(0, LONGEST_TASK);
    if (visible.length === 0 || task === "") return [];
    let index = this.#indexes.get(visible);
    if (!index) {
      index = WordIndex.of(visible);
      this.#indexes.set(visible, index);
    }
    const byWords = (await index).scores(task);
    const byMeaning = this.#meanings && (await this.#byMeaning(this.#meanings, visible, task));
    const scores = byMeaning ? blend(byWords, byMeaning) : byWords;
    const named = /\s/.test(task) ? -1 : visible.findIndex(({ name }) => name === task);
    if (named >= 0) scores[named] = Number.POSITIVE_INFINITY;
    return best(visible, scores, options);
  }

  async #byMeaning(meanings: Meanings, visible: readonly Listing[], task: string): Promise<Float32Array | undefined> {
    if (Date.now() < this.#restUntil) return undefined;
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const late = once(signal, "abort").then(() => Promise.reject(new Error("it has not answered in time")));
    try {
      return await Promise.race([meanings.scores(visible, task, signal), late]);
    } catch (thrown) {
      this.#restUntil = Date.now() + REST_MS;
      this.#log.warn(`Searching by words alone, because the embedder cannot be used: ${messageOf(thrown)}`);
      return undefined;
    }
  }
}

/** Scales scores to run from 0 to 1. */
function spread(scores: Float32Array): Float32Array {
  let low = Number.POSITIVE_INFINITY;
  let high = Number.NEGATIVE_INFINITY;
  for (const score of scores) {
    low = Math.min(low, score);
    high = Math.max(high, score);
  }
  return scores.map((score) => (high > low ? (score - low) / (high - low) : Number(score > 0)));
}

/** The share of meaning in a blended score. */
const MEANING = 0.7;

function blend(byWords: Float32Array, byMeaning: Float32Array): Float32Array {
  const meaning = spread(byMeaning);
  return spread(byWords).map((score, place) => (1 - MEANING) * score + MEANING * (meaning[place] as number));
}

/** Scores this close are a tie: two copies of one tool differ by about this much through their names alone. */
const TIE = 0.02;

function best(listings: readonly Listing[], scores: Float32Array, { limit, penalty }: RankOptions): Listing[] {
  const scoreAt = (place: number) => scores[place] as number;
  const byScore = (a: number, b: number) => scoreAt(b) - scoreAt(a) || a - b;
  // Keeps whatever could still be among the first `limit`, or tie with the last of them.
  let places: number[] = [];
  let floor = Number.MIN_VALUE;
  let room = 4 * limit;
  for (let place = 0; place < scores.length; place++) {
    if (scoreAt(place) < floor || places.push(place) < room) continue;
    floor = scoreAt(places.sort(byScore)[limit - 1] ?? place) * (1 - TIE);
    places = places.filter((kept) => scoreAt(kept) >= floor);
    room = Math.max(room, 2 * places.length);
  }
  let tier = Number.NaN;
  return places
    .sort(byScore)
    .map((place) => {
      if (!(scoreAt(place) >= tier * (1 - TIE))) tier = scoreAt(place);
      const listing = listings[place] as Listing;
      return { listing, tier, penalty: penalty(listing) };
    })
    .sort((a, b) => b.tier - a.tier || a.penalty - b.penalty)
    .slice(0, limit)
    .map(({ listing }) => listing);
}
