// Records and entries as PostgreSQL's rows. Its text cannot hold NUL, and its indexes refuse a long key. Either would
// fail a commit that other calls share, so every text that is indexed passes through here. Values are JSON, which has
// no NUL, and are kept as text: jsonb would refuse \u0000 and respell numbers.

import { hash } from "node:crypto";
import type { JournalEntry } from "../../core/journal.ts";
import type { RecordChange } from "../database.ts";

/** In UTF-16 units, of three bytes at most. An index takes 2,704 bytes. */
const LONGEST_KEY = 600;
// biome-ignore-start lint/suspicious/noControlCharactersInRegex: they are what is being escaped
const UNUSUAL = /[\x00\x01\ud800-\udfff]/;

/** Keeps the order of texts, as bytes. */
const escaped = (text: string) =>
  UNUSUAL.test(text)
    ? Buffer.from(text.replace(/[\x00\x01]/g, (found) => (found === "\x00" ? "\x01\x01" : "\x01\x02"))).toString()
    : text;

export const unescaped = (text: string) =>
  text.replace(/\x01[\x01\x02]/g, (found) => (found === "\x01\x01" ? "\x00" : "\x01"));
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: they are what is being escaped

/** Long texts that begin alike are told apart, and ordered, by their hashes. */
export function keyOf(text: string): string {
  if (text.length <= LONGEST_KEY) return escaped(text);
  return escaped(text.slice(0, LONGEST_KEY)) + hash("sha256", text, "base64url");
}

export interface RecordRow {
  space: string;
  kind: string;
  id: string;
  /** The whole id, where `id` is cut short. */
  long_id?: string | undefined;
  value: string | undefined;
  expires: number | undefined;
}

export function recordRow({ space, table, id, value, expiresAt }: RecordChange): RecordRow {
  const whole = id.length > LONGEST_KEY ? escaped(id) : undefined;
  return { space, kind: keyOf(table), id: keyOf(id), long_id: whole, value, expires: expiresAt };
}

export const FACETS = ["agent", "operator", "status", "resource", "parent", "conversation"] as const;

export function callRow(space: string, entry: JournalEntry, text = JSON.stringify(entry)) {
  const row: Record<string, string> = { space, id: keyOf(entry.id), entry: text };
  for (const facet of FACETS) {
    const value = entry[facet];
    if (value !== undefined) row[facet] = keyOf(value);
  }
  return row;
}
