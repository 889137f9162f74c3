// The words that rules go by. They are words of programming and of plain English, never of one industry.

import { words } from "../../core/text/words.ts";

/** The stems of the words in a name or a text, with camelCase taken apart. */
export const termsOf = (text: string): string[] =>
  words(text).flatMap((word) => (word.parts.length > 0 ? word.parts : [word]).map((part) => part.term));

/** Those that carry meaning. */
export const contentOf = (text: string): string[] =>
  words(text)
    .flatMap((word) => (word.parts.length > 0 ? word.parts : [word]))
    .filter((word) => !word.stop)
    .map((word) => word.term);

export const termSet = (text: string): ReadonlySet<string> => new Set(termsOf(text));

/** A field's name in lower case with `_` between its words, unstemmed. */
export const snakeCase = (name: string) =>
  name
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[^\p{L}\p{N}]+/gu, "_")
    .toLowerCase();

export const SEARCHES = termSet("search find query lookup");
export const READS = new Set([...SEARCHES, ...termSet("get list read fetch retrieve show view describe count")]);
export const REMOVES = termSet("delete remove drop destroy purge erase");
/** Done twice, each of these leaves two of something. */
export const ADDS = termSet("create send post publish submit");
export const WRITES = new Set([
  ...REMOVES,
  ...ADDS,
  ...termSet("add insert update set edit write put patch replace move rename merge apply cancel run execute save"),
]);

/** The first word of a name that is one of the usual verbs. */
export const verbOf = (name: string) => termsOf(name).find((term) => READS.has(term) || WRITES.has(term)) ?? "";

/** Whether a text holds `name` as a whole word. */
export function mentions(text: string, name: string): boolean {
  for (let at = name ? text.indexOf(name) : -1; at >= 0; at = text.indexOf(name, at + 1)) {
    if (!/\w/.test((text[at - 1] ?? "") + (text[at + name.length] ?? ""))) return true;
  }
  return false;
}

/** Rules that look for English wording say nothing of a text in another script. */
export const isLatin = (text: string) => (text.match(/[^\P{L}\p{sc=Latin}]/gu)?.length ?? 0) <= text.length / 20;

export function some(names: readonly string[], most = 4): string {
  const shown = names.length > most + 1 ? [...names.slice(0, most), `${names.length - most} more`] : names;
  return new Intl.ListFormat("en-GB").format(shown);
}
