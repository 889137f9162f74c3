// Records and entries as PostgreSQL's rows. Its text cannot hold NUL, and its indexes refuse a long key. Either would
// fail a commit that other calls share, so every text that is indexed passes through here. Values are JSON, which has
// no control characters, and are kept as text: jsonb would refuse \u0000 and respell numbers.

import { hash } from "node:crypto";
import type { JournalEntry } from "../../core/journal.ts";
import type { RecordChange } from "../database.ts";

/** In UTF-16 units, of three bytes at most. An index takes 2,704 bytes. */
const LONGEST_KEY = 600;
// biome-ignore-start lint/suspicious/noControlCharactersInRegex: they are what is being escaped
const UNUSUAL = /[\x00-\x02\ud800-\udfff]/;

/** Keeps the order of texts, as bytes. */
const escaped = (text: string) =>
  UNUSUAL.test(text)
    ? Buffer.from(text.replace(/[\x00-\x02]/g, (found) => `\x01${found.charCodeAt(0)}`)).toString()
    : text;

export const unescaped = (text: string) => text.replace(/\x01([012])/g, (_, code) => String.fromCharCode(Number(code)));
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: they are what is being escaped

/** Long texts that begin alike are told apart, and ordered, by their hashes. */
export function keyOf(text: string): string {
  if (text.length <= LONGEST_KEY) return escaped(text);
  return escaped(text.slice(0, LONGEST_KEY)) + hash("sha256", text, "base64url");
}

/** Never empty, since that is how a column says NULL. */
export const facetOf = (text: string) => keyOf(text) || "\x01";

/** A record's whole key is one text, so that its index has one column to compare, not three. */
export const placeOf = (space: string, table: string, id: string) =>
  `${encodeURIComponent(table)}/${encodeURIComponent(space)}/${keyOf(id)}`;

export interface RecordRow {
  place: string;
  value: string | undefined;
  expires: number | undefined;
  /** The whole id, where `place` cuts it short. */
  longId?: string | undefined;
}

export function recordRow({ space, table, id, value, expiresAt }: RecordChange): RecordRow {
  const longId = id.length > LONGEST_KEY ? escaped(id) : undefined;
  return { place: placeOf(space, table, id), value, expires: value === undefined ? undefined : expiresAt, longId };
}

export interface CallRow {
  space: string;
  entry: JournalEntry;
  /** The entry as JSON, where that is at hand. */
  text?: string;
}

export const FACETS = ["agent", "operator", "status", "resource", "parent", "conversation"] as const;

/**
 * Rows travel a column at a time, each as one text for `toolkernel.split`. As JSON or as arrays they would be escaped
 * a second time, and the server would have to parse that.
 */
const column = <Row>(rows: readonly Row[], cell: (row: Row) => string | number | undefined) =>
  rows.map(cell).join("\x02");

const recordColumns = (rows: readonly RecordRow[]) =>
  (["place", "value", "expires", "longId"] as const).map((name) => column(rows, (row) => row[name]));

export const callColumns = (rows: readonly CallRow[]) => [
  column(rows, ({ space }) => facetOf(space)),
  column(rows, ({ entry }) => keyOf(entry.id)),
  ...FACETS.map((name) => column(rows, ({ entry: { [name]: text } }) => (text === undefined ? text : facetOf(text)))),
  column(rows, ({ entry, text }) => text ?? JSON.stringify(entry)),
];

/** For connections that read or write records: a plan that was made while a table was small must not scan it later. */
export const BY_INDEX = `SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off;
  SET enable_mergejoin = off; SET plan_cache_mode = force_generic_plan;`;

const parameters = (from: number, count: number) => Array.from({ length: count }, (_, n) => `$${from + n}`).join();

export const APPLY = {
  name: "apply",
  text: `SELECT * FROM toolkernel.apply($1, ROW(${parameters(2, 4)}), ROW(${parameters(6, 4)}), ROW(${parameters(10, 9)}), ROW(${parameters(19, 9)}))`,
};

/** It does not wait for the disk. */
export const APPEND = {
  name: "append",
  text: `SELECT set_config('synchronous_commit', 'off', true), toolkernel.append(ROW(${parameters(1, 9)}))`,
};

export interface Commit {
  exclusive?: boolean;
  expected?: readonly RecordRow[];
  changes?: readonly RecordRow[];
  entries?: readonly CallRow[];
  appended?: readonly CallRow[];
}

/** The values for `APPLY`. */
export const valuesOf = ({ exclusive = false, expected = [], changes = [], entries = [], appended = [] }: Commit) => [
  exclusive,
  ...recordColumns(expected),
  ...recordColumns(changes),
  ...callColumns(entries),
  ...callColumns(appended),
];
