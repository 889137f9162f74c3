// Where a snapshot lies in PostgreSQL. Everything is in one schema, which holds nothing that cannot be made again,
// and each table's name begins with the id of its entry in the catalog.

import type { Snapshot, Value } from "../columns.ts";

export const SCHEMA = "toolkernel_datasets";

/** A row must fit a page of 8 kB, in which a value takes up to 32 bytes. So a wide table is stored in parts. */
export const COLUMNS_IN_PART = 200;
/** In characters: about how much is read or written in one statement. */
const PAGE_SIZE = 2_000_000;

/** A snapshot, and what else a reader must know of its tables. */
export interface Stored {
  id: string;
  snapshot: Snapshot;
  parts: number;
  lastRowid: number;
  /** The places of the columns in which every row has a value. */
  filled: number[];
  /** For each view: how many rows its text index holds, and how many terms in all. */
  texts: { rows: number; terms: number }[];
}

export const tableFor = (id: string, name: string) => `${SCHEMA}.${id}_${name}`;

/** What to select whole rows from. The planner leaves out the parts that a statement does not use. */
export function rowsIn({ id, parts }: Pick<Stored, "id" | "parts">): string {
  const tables = Array.from({ length: parts }, (_, part) => tableFor(id, `rows${part}`));
  const joined = tables.reduce((left, right) => `${left} LEFT JOIN ${right} USING (rowid)`);
  return parts > 1 ? `(${joined})` : joined;
}

/** How many rows to read at a time. */
export const pageFor = (longestRow: number, most: number) =>
  Math.max(1, Math.min(most, Math.floor(PAGE_SIZE / (longestRow + 1))));

/** The application name of a connection, by which another can end it. */
export const sessionName = (id: string) => `toolkernel dataset ${id}`;

/**
 * Whatever the server's defaults: numbers keep every digit, and a statement is neither compiled nor cut short. One
 * whose node has been killed ends, where the server can tell that.
 */
export const SESSION = `SET extra_float_digits = 3; SET jit = off; SET statement_timeout = 0; SET work_mem = '32MB';
  DO $$ BEGIN SET client_connection_check_interval = '2s'; EXCEPTION WHEN OTHERS THEN END $$;`;

const TEXT = 25;
const types = { getTypeParser: (type: number) => (type === TEXT ? String : Number) };

/**
 * A statement as the driver takes it. Its `?`s stand for the last of `values`, so the first can be `$1` and so on.
 * Whatever it selects that is not text is a number.
 */
export function statement(sql: string, values: readonly unknown[] = []) {
  const pieces = sql.split("?");
  let number = values.length - pieces.length + 1;
  const text = pieces.reduce((left, right) => `${left}$${++number}${right}`);
  return { text, values: values as Value[], types };
}
