// A row's text as PostgreSQL indexes it. The terms are the ones that SQLite is given, so no parser or dictionary of
// the server's touches them. A tsvector's positions end at 16,383, and at 256 for one word, so it has none here: its
// GIN index finds the rows that have the words, and phrases and counts are read from the terms themselves.

import type { Value } from "../columns.ts";
import { digest } from "../engine.ts";
import type { Phrase } from "../text-query.ts";

/** A lexeme has at most 2,046 bytes, and a tsvector 1 MB. A character is up to three. */
const LONGEST_TERM = 600;
const MOST_CHARACTERS = 200_000;
/** The one lexeme of a row with too many others. Every search looks at such rows. It is never a term. */
const UNLISTED = "*";

/** Of the columns of a view's text table. */
export const LEXEMES = "array_to_tsvector(string_to_array(btrim(coalesce(lexemes, terms)), '  '))";

const short = (term: string) => (term.length > LONGEST_TERM ? `#${digest(term)}` : term);

/** Each term has a space of its own on either side, so that a phrase is found whole, and also twice in a row. */
const spaced = (terms: readonly string[]) => ` ${terms.map(short).join("  ")} `;

/** A row of a view's text table, from what `indexedText` makes. `lexemes` is null where `terms` will do. */
export function textRow(indexed: string): { size: number; terms: string; lexemes: string | null } {
  const all = indexed.split(" ").filter(Boolean);
  const terms = spaced(all);
  if (terms.length <= MOST_CHARACTERS) return { size: all.length, terms, lexemes: null };
  const distinct = spaced([...new Set(all)]);
  return { size: all.length, terms, lexemes: distinct.length <= MOST_CHARACTERS ? distinct : UNLISTED };
}

/** The condition that a row has all of the phrases, or any. It adds its values to `values`. */
export function having(which: "all" | "any", phrases: readonly Phrase[], values: Value[]): string {
  const lexemes = phrases.map((phrase) => phrase.map((term) => `'${short(term)}'`).join(" & "));
  values.push(`${lexemes.join(which === "all" ? " & " : " | ")} | '${UNLISTED}'`, ...phrases.map(spaced));
  const checks = phrases.map(() => "strpos(terms, ?) > 0").join(which === "all" ? " AND " : " OR ");
  const isSettled = phrases.every(({ length }) => length === 1) ? `lexemes IS DISTINCT FROM '${UNLISTED}' OR ` : "";
  return `${LEXEMES} @@ ?::tsquery AND (${isSettled}${checks})`;
}

/** How often a row has the phrase. It adds one value to `values`. */
export function timesOf(phrase: Phrase, values: Value[]): string {
  // `ha ha` is twice in `ha ha ha`, which only the slower way sees.
  if (phrase.includes(phrase[0] as string, 1)) {
    values.push(`${spaced(phrase.slice(0, 1))}(?=${spaced(phrase.slice(1))})`);
    return "SELECT count(*) FROM regexp_matches(terms, ?, 'g')";
  }
  values.push(spaced(phrase));
  return `(octet_length(terms) - octet_length(replace(terms, ?, ''))) / ${Buffer.byteLength(spaced(phrase))}`;
}
