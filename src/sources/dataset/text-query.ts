// A caller's text as phrases of index terms, and a row's text as the terms that are indexed. Terms hold only letters
// and digits, so nothing that a caller types can be query syntax.

import { placedWords, type Word, words } from "../../core/text/words.ts";
import { type Column, placesOf, textsOf, type Value } from "./columns.ts";

/** Terms that stand next to one another. */
export type Phrase = string[];

export interface TextQuery {
  /** What was in quotes: a row must have them all. */
  required: Phrase[];
  /** Each adds to a row's rank. When nothing is required, a row must have one. */
  optional: Phrase[];
}

/** Stands between columns in the index, so that no phrase runs from one into the next. It is never a word. */
const GAP = "¦";
const SNIPPET_BEFORE = 60;
const SNIPPET_LENGTH = 200;

/** A few letters are nothing but an accent, and leave no term. */
const termsOf = (phrase: readonly Word[]) => phrase.map(({ term }) => term).filter(Boolean);

/** The terms to index, with spaces between. The parts of compound words come last, where they split no phrase. */
export function indexedText(texts: readonly string[]): string {
  let whole = "";
  let parts = "";
  for (const text of texts) {
    for (const word of words(text)) {
      whole += `${word.term} `;
      if (word.parts.length > 0) parts += `${termsOf(word.parts).join(" ")} ${GAP} `;
    }
    whole += `${GAP} `;
  }
  return whole + parts;
}

/** What stands between two spaces. `ERR-4012` is one phrase; unspaced text gives each pair of characters. */
function phrasesIn(chunk: string): Word[][] {
  const runs: Word[][] = [];
  for (const word of words(chunk)) {
    const run = runs.at(-1);
    if (run?.[0]?.unspaced === word.unspaced) run.push(word);
    else runs.push([word]);
  }
  return runs.flatMap((run) => {
    if (run.length === 1) return [run];
    if (run[0]?.unspaced) return run.slice(1).map((_, at) => run.slice(at, at + 2));
    return [/['’]s\W*$/.test(chunk) && run.at(-1)?.term === "s" ? run.slice(0, -1) : run];
  });
}

export function parseText(text: string): TextQuery {
  const required: Word[][] = [];
  const rest = text.replace(/(?<![\dA-Za-z])["“„]([^"“”„]*)["”“]/g, (_, quoted: string) => {
    required.push(words(quoted));
    return " ";
  });
  const loose = rest.split(/[\s,;，。、？！；]+/).flatMap(phrasesIn);
  const telling = loose.filter((phrase) => !phrase.every(({ stop }) => stop));
  const optional = (telling.length > 0 || required.length > 0 ? telling : loose).flatMap((phrase) => {
    // `JavaScript` also finds `java script`.
    const parts = phrase.length === 1 ? (phrase[0]?.parts ?? []) : [];
    return [phrase, parts];
  });
  const distinct = (phrases: (readonly Word[])[]) => [
    ...new Map(phrases.map(termsOf).flatMap((terms) => (terms.length > 0 ? [[terms.join(), terms]] : []))).values(),
  ];
  return { required: distinct(required), optional: distinct(optional) };
}

/** A row must have one of these, and all that are required. One that is required already satisfies that. */
export const alternativesOf = ({ required, optional }: TextQuery): Phrase[] =>
  optional.length > 0 ? [...required.slice(0, 1), ...optional] : [];

/** Where the query's phrases stand in `text`, in order, with neighbours joined. */
function matchesIn(text: string, phrases: Phrase[]): { start: number; end: number; phrases: Phrase[] }[] {
  const placed = placedWords(text);
  const matches: ReturnType<typeof matchesIn> = [];
  for (const [at, { word, start }] of placed.entries()) {
    for (const phrase of phrases) {
      const whole = phrase.every((term, step) => placed[at + step]?.word.term === term);
      if (!whole && !(word.parts.length > 0 && phrase.every((term) => termsOf(word.parts).includes(term)))) continue;
      const end = placed[whole ? at + phrase.length - 1 : at]?.end ?? start;
      const last = matches.at(-1);
      if (!last || start > last.end) matches.push({ start, end, phrases: [phrase] });
      else {
        last.end = Math.max(last.end, end);
        last.phrases.push(phrase);
      }
    }
  }
  return matches;
}

/** The stretch of one of `texts` that holds the most of the query, with each match between `**`. */
function snippet(texts: readonly string[], { required, optional }: TextQuery): string {
  const phrases = [...required, ...optional];
  let best = { text: texts[0] ?? "", shown: [] as ReturnType<typeof matchesIn>, variety: 0 };
  for (const text of texts) {
    const matches = matchesIn(text, phrases);
    for (const [at, { start }] of matches.entries()) {
      const reach = start + SNIPPET_LENGTH - SNIPPET_BEFORE;
      const shown = matches.slice(at, at + SNIPPET_LENGTH).filter((match) => match.start < reach);
      const variety = new Set(shown.flatMap((match) => match.phrases)).size;
      if (variety > best.variety) best = { text, shown, variety };
      if (variety === phrases.length) break;
    }
  }
  const { text, shown } = best;
  const from = Math.max(0, (shown[0]?.start ?? 0) - SNIPPET_BEFORE);
  let [marked, copied] = ["", from];
  for (const { start, end } of shown) {
    marked += `${text.slice(copied, start)}**${text.slice(start, end)}**`;
    copied = end;
  }
  marked += text.slice(copied, Math.max(copied, from + SNIPPET_LENGTH));
  // A cut end loses its broken word, or half of a surrogate pair.
  if (from > 0) marked = `…${marked.replace(/^[\w\udc00-\udfff]*\s*/, "")}`;
  if (Math.max(copied, from + SNIPPET_LENGTH) < text.length)
    marked = `${marked.replace(/\s*[\w\ud800-\udbff]*$/, "")}…`;
  return marked.replace(/\s+/g, " ");
}

/** The columns to read of each row that a search finds: those to return, and then the rest that a snippet needs. */
export const placesToRead = (select: number[], searched: Column[]) => [...new Set([...select, ...placesOf(searched)])];

/** Rows of `placesToRead`, as rows of `select` that end with their snippets. */
export function withSnippets(rows: Value[][], select: number[], searched: Column[], text: TextQuery): Value[][] {
  const places = placesToRead(select, searched);
  return rows.map((row) => {
    const texts = textsOf(searched, (place) => row[places.indexOf(place)]);
    return [...row.slice(0, select.length), snippet(texts, text)];
  });
}
