// Text search. PostgreSQL's own ranking takes no account of how rare a word is, so the rank is BM25, with the
// constants and weights of SQLite's FTS5. Scoring a row costs far more than finding it, so the rows that have only
// common words are scored only if they could still be among the best, as in MaxScore.

import type { Value } from "../columns.ts";
import type { Found, Requests } from "../engine.ts";
import { column, sqlFor } from "../sql.ts";
import { alternativesOf, type Phrase, placesToRead } from "../text-query.ts";
import { rowsIn, type Stored, tableFor } from "./layout.ts";
import { viewIn } from "./reader.ts";
import type { Ask } from "./server.ts";
import { having, timesOf } from "./terms.ts";

const K1 = 1.2;
const B = 0.75;
/** The weight of a phrase that more than half of the rows have. */
const LEAST_WEIGHT = 1e-6;
/** So few rows are scored in less time than another statement takes. */
const FEW_ROWS = 500;
const MOST_REMEMBERED = 10_000;
/** The tsvector is only in the index, and a scan of the table would make it again for every row. */
const settings = { enable_seqscan: "off" };

interface Weighed {
  phrase: Phrase;
  /** How many rows of the view have it. */
  rows: number;
  /** Its weight is the logarithm of this. */
  odds: number;
}

export class TextSearch {
  readonly #stored: Stored;
  /** By view and phrase. A snapshot never changes, and nor do these. */
  readonly #frequencies = new Map<string, number>();

  constructor(stored: Stored) {
    this.#stored = stored;
  }

  /** Its rows are of `placesToRead`, and have no snippets yet. */
  async find(ask: Ask, request: Requests["search"]): Promise<Found> {
    const { view, text, limit } = request;
    if (!this.#stored.texts[view]?.rows) return { rows: [], total: 0 };
    const all = await this.#weigh(ask, view, [...text.required, ...alternativesOf(text)]);
    const present = all.filter(({ rows }) => rows > 0);
    if (present.length === 0) return { rows: [], total: 0 };
    if (text.required.length > 0) return this.#rank(ask, request, present, text.required);

    const rarest = present.toSorted((a, b) => a.rows - b.rows);
    const phrases = rarest.map(({ phrase }) => phrase);
    const rowsWith = (count: number) => rarest.slice(0, count).reduce((sum, { rows }) => sum + rows, 0);
    let few = 1;
    while (few < rarest.length && (rowsWith(few) < limit || rowsWith(few + 1) <= FEW_ROWS)) few++;
    // A first look at a large share of the rows seldom saves as much as it costs.
    if (4 * rowsWith(few) > rowsWith(rarest.length)) few = rarest.length;
    let taken = few;
    let found = await this.#rank(ask, request, present, phrases.slice(0, taken));
    // No phrase adds as much as K1 + 1 times its weight.
    const mostWithout = (count: number) =>
      rarest.slice(count).reduce((sum, { odds }) => sum + Math.max(Math.log(odds), LEAST_WEIGHT) * (K1 + 1), 0);
    while (taken < rarest.length && (found.rows.length < limit || mostWithout(taken) >= found.least)) taken++;
    if (taken > few) found = await this.#rank(ask, request, present, phrases.slice(0, taken));
    if (taken === rarest.length) return found;
    const values: Value[] = [];
    const from = this.#from(request, phrases.toReversed(), values);
    const [[total] = [0]] = await ask<[number]>(`SELECT count(*) ${from}`, { values, settings });
    return { rows: found.rows, total };
  }

  #table(view: number): string {
    return tableFor(this.#stored.id, `text${view}`);
  }

  /** The rows that match `where`, and have all of the phrases if those are required, or else one of them. */
  #from({ view, where, text }: Requests["search"], phrases: Phrase[], values: Value[]): string {
    const matching = having(text.required.length > 0 ? "all" : "any", phrases, values);
    if (!where) return `FROM ${this.#table(view)} WHERE ${matching}`;
    return `FROM ${this.#table(view)} JOIN ${rowsIn(this.#stored)} USING (rowid)
      WHERE ${matching} AND ${sqlFor(where, values)}`;
  }

  async #weigh(ask: Ask, view: number, phrases: Phrase[]): Promise<Weighed[]> {
    const count = this.#stored.texts[view]?.rows as number;
    const keyOf = (phrase: Phrase) => `${view} ${phrase}`;
    const known = phrases.map((phrase) => this.#frequencies.get(keyOf(phrase)));
    const values: Value[] = [];
    const counts = phrases
      .filter((_, at) => known[at] === undefined)
      .map((phrase) => `(SELECT count(*) FROM ${this.#table(view)} WHERE ${having("all", [phrase], values)})`);
    const [counted = []] =
      counts.length > 0 ? await ask<number[]>(`SELECT ${counts.join()}`, { values, settings }) : [];
    if (this.#frequencies.size > MOST_REMEMBERED) this.#frequencies.clear();
    return phrases.map((phrase, at) => {
      const rows = known[at] ?? (counted.shift() as number);
      this.#frequencies.set(keyOf(phrase), rows);
      return { phrase, rows, odds: (count - rows + 0.5) / (rows + 0.5) };
    });
  }

  /** The best of the rows that `among` finds, and the `least` of their scores. */
  async #rank(ask: Ask, request: Requests["search"], weighed: Weighed[], among: Phrase[]) {
    const { view, select, limit } = request;
    const stored = this.#stored;
    const { rows: count, terms } = stored.texts[view] as Stored["texts"][number];
    const values: Value[] = [];
    const times = weighed.map(({ phrase }, at) => `(${timesOf(phrase, values)})::float8 AS f${at}`);
    // The C library's logarithm, as in SQLite. JavaScript's can differ in the last bit, and so reorder ties.
    const weights = weighed.map(({ odds }) => (odds > 1 ? `ln(${odds}::float8)` : LEAST_WEIGHT));
    const score = weights.map((weight, at) => `${weight} * (f${at} * ${K1 + 1} / (f${at} + damping))`);
    const damping = `${K1} * (${1 - B} + ${B} * size::float8 / ${terms / count})`;
    // Joining a long text to nothing unpacks it once, and not once for each phrase. OFFSET keeps the steps apart.
    const whole = stored.snapshot.longestRow > 1000 ? "terms || ''" : "terms";
    const found = await ask(
      `SELECT ${placesToRead(select, viewIn(stored, view).searched).map(column).join()}, score, total FROM (
        SELECT rowid, ${score.join(" + ")} AS score, count(*) OVER () AS total FROM (
          SELECT rowid, ${damping} AS damping, ${times.join()} FROM (
            SELECT rowid, size, ${whole} AS terms ${this.#from(request, among, values)} OFFSET 0
          ) AS matches OFFSET 0
        ) AS counted ORDER BY score DESC, rowid LIMIT ${limit}
      ) AS best JOIN ${rowsIn(stored)} USING (rowid) ORDER BY score DESC, rowid`,
      { values, settings },
    );
    const [least = 0, total = 0] = (found.at(-1)?.slice(-2) ?? []) as number[];
    return { rows: found.map((row) => row.slice(0, -2)), total, least };
  }
}
