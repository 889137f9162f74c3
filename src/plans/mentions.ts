// Which tools a step names. A step is prose, so this goes by the shape of a word and by what stands before it.

import { isObject } from "../core/json.ts";
import { nearest } from "../core/names.ts";
import type { Lookup } from "../core/operator.ts";

export interface Mentions {
  /** The tools that the step says to call, in order. */
  tools: string[];
  /** Words that are plainly meant as tools, and name none. */
  unknown: string[];
  /** Words that have the shape of a tool's name, and may be something else. */
  doubtful: string[];
}

/** A whole word that is no part of an address, a path or a file's name. */
const WORD = /(?<![\w@/#$-]|\w\.)[A-Za-z0-9](?:[\w-]*[A-Za-z0-9])?(?![\w@-]|\.\w|:\/)/g;
const SNAKE = /^[A-Za-z][A-Za-z0-9-]*_[\w-]*[a-z]{2}/;
const CAMEL = /^[a-z]{3,}[A-Z][a-z]/;
const AFTER_VERB = /\b(?:call(?:ing|s)?|us(?:e|es|ing)|run(?:ning)?|invoke|with|via|through)\s+(?:the\s+)?[`*]*$/i;
const CLAUSE_END = /[.;:,!?(]\s|\(|\n\s*(?:\n|[-*] )|\b(?:but|then)\b/i;
const FORBIDDING =
  /\b(?:(?:do not|don['’]t|never|must not)(?!\s+(?:forget|skip|omit|fail))|avoid|instead of|rather than)\b|\b(?:not|without)\s+(?:(?:with|using|calling)\s+)?[`*]*$/i;

/** "Never use crm_delete" must not make the step wait for a call of it. */
function isForbidden(before: string): boolean {
  const clause = before.split(CLAUSE_END).at(-1) ?? "";
  return FORBIDDING.test(clause) && !/^\s*(?:if|when|unless)\b|\b(?:without|before|until)\s.*\w/i.test(clause);
}

/** The names of fields and the fixed values in a schema, which a step may well speak of. */
function vocabulary(schema: unknown, words: Set<unknown>): void {
  if (Array.isArray(schema)) for (const each of schema) vocabulary(each, words);
  else if (!isObject(schema)) words.add(schema);
  else for (const [key, each] of Object.entries(schema)) vocabulary(each, words.add(key));
}

/** For each of one plan's steps. `plans` has the names of the plans, which are not in the catalog yet. */
export function mentionsIn(steps: readonly string[], catalog: Lookup, plans: readonly string[]): Mentions[] {
  const exists = (word: string) => plans.includes(word) || catalog.get(word) !== undefined;
  const names = [...catalog.all().map(({ name }) => name), ...plans];
  const sources = [...new Set(catalog.all().map(({ source }) => `${source}_`))];
  // Editors that save Markdown put a backslash before each underscore.
  const texts = steps.map((step) => step.replaceAll("\\_", "_"));
  const fields = new Set<unknown>();
  for (const word of new Set(texts.join(" ").match(WORD))) {
    const { input, output } = catalog.get(word)?.contract ?? {};
    vocabulary([input, output], fields);
  }

  const misspelt = new Map<string, boolean>();
  const isNear = (word: string) => misspelt.get(word) ?? misspelt.set(word, nearest(word, names).length > 0).get(word);

  const classify = (word: string, before: string): keyof Mentions | undefined => {
    if (word.startsWith("toolkernel_") || isForbidden(before)) return undefined;
    const shaped = SNAKE.test(word) || CAMEL.test(word);
    const pointed = AFTER_VERB.test(before);
    if (exists(word)) return pointed || before.endsWith("`") || /_|[a-z][A-Z]/.test(word) ? "tools" : undefined;
    if (fields.has(word) || /["“'‘]$/.test(before)) return undefined;
    if (!shaped) return before.endsWith("`") && /\b(?:call|invoke)\s+`$/i.test(before) ? "unknown" : undefined;
    // A source that has not come up claims the words with its prefix, or every word if it has no prefix.
    if (catalog.awaits(word)) return pointed || !catalog.awaits(`?${word}`) ? "tools" : undefined;
    const meant = pointed || sources.some((prefix) => word.startsWith(prefix)) || isNear(word);
    return meant ? "unknown" : "doubtful";
  };

  return texts.map((text) => {
    const found: Mentions = { tools: [], unknown: [], doubtful: [] };
    for (const { 0: word, index } of text.matchAll(WORD)) {
      const kind = classify(word, text.slice(Math.max(0, index - 160), index));
      if (kind && !found[kind].includes(word)) found[kind].push(word);
    }
    return found;
  });
}
