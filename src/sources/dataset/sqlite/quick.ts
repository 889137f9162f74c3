// Answers a request in this process when it provably touches only a few short rows. Such work takes less time than
// sending it to another process would, so it holds nobody up. Anything else is left to the pool.

import type { Condition, Value } from "../columns.ts";
import type { Found, Requests } from "../engine.ts";
import { column, sqlFor } from "../sql.ts";
import type { Cache } from "./cache.ts";
import { Reader } from "./reader.ts";

const FEW_ROWS = 256;
/** In characters. */
const SHORT_ROW = 4000;
const FEW_WORDS = 8;
const FEW_SNIPPETS = 20;

/** The comparisons that every matching row must pass. */
function necessary(condition: Condition | undefined): (Condition & { place: number })[] {
  if (!condition || condition.test === "not") return [];
  if ("place" in condition) return [condition];
  return condition.test === "and" || condition.of.length === 1 ? condition.of.flatMap(necessary) : [];
}

export class QuickLane {
  readonly #cache: Cache;
  readonly #maxBytes: number;
  #reader: Reader | undefined;

  constructor(cache: Cache, maxBytes: number) {
    this.#cache = cache;
    this.#maxBytes = maxBytes;
  }

  /** Undefined when the work may be more than a little, or fails: the pool knows what to do about that. */
  find(kind: keyof Requests, request: Requests[keyof Requests]): Found | undefined {
    if (kind === "similar") return undefined;
    try {
      if (this.#reader?.snapshot.key !== request.key) this.close();
      this.#reader ??= new Reader(this.#cache, request.key, this.#maxBytes);
      const reader = this.#reader;
      if (reader.snapshot.longestRow > SHORT_ROW) return undefined;
      if (kind === "search") return search(reader, request as Requests["search"]);
      const through = narrowColumn(reader, request);
      return through === undefined
        ? undefined
        : reader[kind](request as Requests["query"] & Requests["count"], through);
    } catch {
      this.close();
      return undefined;
    }
  }

  close(): void {
    this.#reader?.db.close();
    this.#reader = undefined;
  }
}

/** An indexed column in which only a few rows equal what `where` asks for. */
function narrowColumn(reader: Reader, { view, where }: Requests[keyof Requests]): number | undefined {
  const equalities = necessary(where).filter(({ test, place }) => test === "in" && reader.indexed.has(place));
  // With two on one column, SQLite might walk the index by the other.
  const single = equalities.filter((one) => !equalities.some((other) => other !== one && other.place === one.place));
  const { id, columns } = reader.view(view);
  return single.slice(0, 3).find((condition) => {
    const isId = columns[0]?.place === condition.place && id !== undefined;
    if (isId && condition.test === "in") return condition.values.length <= FEW_ROWS;
    const values: Value[] = [];
    return reader.hasAtMost(
      FEW_ROWS,
      `FROM rows INDEXED BY by_${column(condition.place)} WHERE ${sqlFor(condition, values)}`,
      values,
    );
  })?.place;
}

function search(reader: Reader, request: Requests["search"]): Found | undefined {
  const { text, view, limit } = request;
  const terms = [...text.required, ...text.optional].flat();
  if (terms.length === 0 || terms.length > FEW_WORDS || limit > FEW_SNIPPETS) return undefined;
  // A rare phrase of common words is slow to find, so it is the words that are counted.
  const any = terms.map((term) => `"${term}"`).join(" OR ");
  return reader.hasAtMost(FEW_ROWS, `FROM text${view} WHERE text${view} MATCH ?`, [any])
    ? reader.search(request)
    : undefined;
}
