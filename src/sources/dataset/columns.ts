// A dataset's columns, and what one agent sees of them.

import type { ColumnType } from "./settings.ts";

/**
 * A value as it is stored and compared. Booleans are 0 and 1, JSON is its text, and times are ISO 8601 with no zone
 * and no trailing zeros, so that they sort as text.
 */
export type Value = string | number | null;

export interface Column {
  name: string;
  /** Its place in the stored row. */
  place: number;
  type: ColumnType;
  /** Its times had offsets, and are held in UTC. */
  zoned?: true;
  /** What was written beside each number, such as `$` or `%`. */
  unit?: string;
  /** No row has a value, so its type is not known. */
  blank?: true;
  /** Why a condition on it, or an order by it, may not mean what the caller thinks. It quotes no value. */
  caution?: string;
  /** In a view: all of its values there, when they are few. */
  values?: string[];
}

export type Comparison = "gt" | "gte" | "lt" | "lte";

/** A `where`, once it has been checked. */
export type Condition =
  | { test: "and" | "or"; of: Condition[] }
  | { test: "not"; of: Condition }
  | { test: "null"; place: number }
  | { test: "in"; place: number; values: Exclude<Value, null>[] }
  | { test: Comparison; place: number; value: Exclude<Value, null> };

/** The rows and columns that some agents see. Each view has its own text and vector indexes. */
export interface View {
  number: number;
  columns: Column[];
  rows: Condition | undefined;
  /** The name of the column that identifies a row, if it is among `columns`. */
  id: string | undefined;
  searched: Column[];
  embedded: Column[];
}

/** One whole load of the data. It never changes. */
export interface Snapshot {
  /** Made from the data and the settings, so processes that load the same thing agree on it. */
  key: string;
  rowCount: number;
  /** In characters. */
  longestRow: number;
  /** The first shows everything. */
  views: View[];
  /** The view of each agent, or `*`, that has a restriction. */
  viewOf: [agent: string, view: number][];
  /** What the admin should know of how the file was read. */
  notes: string[];
}

export const placesOf = (columns: readonly Column[]) => columns.map(({ place }) => place);

/** `wanted`, with as many leading underscores as it takes to differ from every column's name. */
export function freeName(wanted: string, columns: readonly Column[]): string {
  return columns.some(({ name }) => name === wanted) ? freeName(`_${wanted}`, columns) : wanted;
}

const UNTIDY = /[^ -~]/;

/** Text without the differences that nobody can see. Data and conditions both pass through it. */
export function tidy(text: string): string {
  if (!UNTIDY.test(text)) return text.trim();
  return text
    .toWellFormed()
    .replaceAll("\0", "")
    .replace(/\r\n?/g, "\n")
    .replace(/[\u00a0\u202f]/g, " ")
    .normalize("NFC")
    .trim();
}

/** The text that people would read in a row's `columns`. */
export function textsOf(columns: readonly Column[], valueAt: (place: number) => Value | undefined): string[] {
  return columns.flatMap(({ place, type }) => {
    const value = valueAt(place) ?? null;
    if (value === null) return [];
    return type === "json" ? leavesOf(JSON.parse(String(value))).join(", ") : String(value);
  });
}

const leavesOf = (value: unknown): unknown[] =>
  typeof value === "object" ? Object.values(value ?? {}).flatMap(leavesOf) : [value];
