// BM25F over one caller's operators. Each caller's list has an index of its own, so that no score, and so no order,
// depends on an operator that the caller cannot see.

import type { Listing } from "../../core/operator.ts";
import { mapPaced, pacer } from "../../core/pace.ts";
import { isEverydayTerm } from "../../core/text/stop-words.ts";
import { type Document, documentOf, FIELD_WEIGHTS, termsOf } from "./document.ts";

// BM25's usual constants.
const K1 = 1.2;
const B = 0.75;
/** What a near match counts for, beside an exact one. */
const NEAR = 0.5;
/** What an everyday word counts for. */
const EVERYDAY = 0.3;
const SHORTEST_NEAR = 4;
const MOST_NEAR = 16;

/** Each repeat of a term adds less than the one before. */
const saturate = (count: number) => (count * (K1 + 1)) / (count + K1);

interface Postings {
  places: number[];
  /** The term's weighted frequency in each of `places`. */
  frequencies: number[];
}

export class WordIndex {
  readonly #size: number;
  readonly #postings = new Map<string, Postings>();
  /** Terms by their first letters. */
  readonly #beginnings = new Map<string, string[]>();
  /** Long terms of names, by each run of letters inside them: `airquality` is found under `qual`. */
  readonly #insides = new Map<string, string[]>();

  private constructor(size: number) {
    this.#size = size;
  }

  static async of(listings: readonly Listing[]): Promise<WordIndex> {
    const pace = pacer();
    const documents = await mapPaced(listings, documentOf, pace);
    const means = FIELD_WEIGHTS.map((_, field) => {
      const lengths = documents.map(({ fields }) => fields[field]?.length ?? 0).filter(Boolean);
      return lengths.reduce((sum, length) => sum + length, 0) / lengths.length;
    });
    const index = new WordIndex(listings.length);
    await mapPaced(documents.entries(), ([place, document]) => index.#add(place, document, means), pace);
    for (const term of new Set(documents.flatMap(({ fields }) => fields[0] ?? []))) {
      for (let at = 1; at + SHORTEST_NEAR <= term.length; at++) file(index.#insides, term, at);
    }
    return index;
  }

  #add(place: number, { fields }: Document, means: number[]): void {
    for (const [field, terms] of fields.entries()) {
      const weight = (FIELD_WEIGHTS[field] as number) / (1 - B + (B * terms.length) / (means[field] as number));
      for (const term of terms) {
        let postings = this.#postings.get(term);
        if (!postings) {
          postings = { places: [], frequencies: [] };
          this.#postings.set(term, postings);
          if (term.length >= SHORTEST_NEAR) file(this.#beginnings, term, 0);
        }
        const { places, frequencies } = postings;
        if (places.at(-1) === place) (frequencies[places.length - 1] as number) += weight;
        else {
          places.push(place);
          frequencies.push(weight);
        }
      }
    }
  }

  /** Terms that the stemmer keeps apart from this one (financ, financi), and run-together names that hold it. */
  #near(term: string): string[] {
    if (term.length < SHORTEST_NEAR || /\d/.test(term)) return [];
    const key = term.slice(0, SHORTEST_NEAR);
    const related = (this.#beginnings.get(key) ?? []).filter((other) => shareRoot(term, other));
    const holding = (this.#insides.get(key) ?? []).filter((other) => other.includes(term));
    return [...new Set([...related, ...holding])].filter((other) => other !== term).slice(0, MOST_NEAR);
  }

  /** A score for each listing, in their order; 0 where no word matches. */
  scores(text: string): Float32Array {
    const scores = new Float32Array(this.#size);
    const frequency = new Float32Array(this.#size);
    const repeats = new Map<string, number>();
    for (const term of termsOf(text)) repeats.set(term, (repeats.get(term) ?? 0) + 1);
    for (const [term, said] of repeats) {
      // A term and its near matches count as one term, so that a rare spelling cannot outweigh the word itself.
      const matched: number[] = [];
      for (const spelling of [term, ...this.#near(term)]) {
        const { places = [], frequencies = [] } = this.#postings.get(spelling) ?? {};
        const weight = spelling === term ? 1 : NEAR;
        for (let i = 0; i < places.length; i++) {
          const place = places[i] as number;
          if (frequency[place] === 0) matched.push(place);
          (frequency[place] as number) += weight * (frequencies[i] as number);
        }
      }
      const rarity = Math.log(1 + (this.#size - matched.length + 0.5) / (matched.length + 0.5));
      const worth = rarity * saturate(said) * (isEverydayTerm(term) ? EVERYDAY : 1);
      for (const place of matched) {
        (scores[place] as number) += worth * saturate(frequency[place] as number);
        frequency[place] = 0;
      }
    }
    return scores;
  }
}

function file(under: Map<string, string[]>, term: string, at: number): void {
  const key = term.slice(at, at + SHORTEST_NEAR);
  const terms = under.get(key);
  if (terms) terms.push(term);
  else under.set(key, [term]);
}

/** Whether the shorter term begins the longer, or would but for its last letter (analys, analyz). */
function shareRoot(a: string, b: string): boolean {
  const shorter = Math.min(a.length, b.length);
  return a.startsWith(b.slice(0, shorter > SHORTEST_NEAR + 1 ? shorter - 1 : shorter));
}
