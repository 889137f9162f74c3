// The ways in which a column's cells can be read. Inference tries each, and loading uses the one that was chosen.

import type { Value } from "../columns.ts";
import type { ColumnSettings, ColumnType } from "../settings.ts";
import { type DateOrder, fromSerial, readDate } from "./dates.ts";
import { type DecimalMark, isMissing, readNumber } from "./numbers.ts";
import { type Cell, textOf } from "./table.ts";

export type Filled = Exclude<Cell, null>;

export interface Interpreted {
  value: string | number;
  unit?: string;
  timed?: boolean;
  zoned?: boolean;
}

export type Interpretation =
  | { kind: "number"; spelling: DecimalMark }
  | { kind: "date"; spelling: DateOrder }
  | { kind: "boolean" | "json" | "text"; spelling?: undefined };

const INTERPRETATIONS: Interpretation[] = [
  { kind: "number", spelling: "." },
  { kind: "number", spelling: "," },
  { kind: "date", spelling: "dmy" },
  { kind: "date", spelling: "mdy" },
  { kind: "boolean" },
  { kind: "json" },
];
export const AS_TEXT: Interpretation = { kind: "text" };

const KINDS: Partial<Record<ColumnType, Interpretation["kind"]>> = { integer: "number", datetime: "date" };

/** Those that the settings leave open. */
export function interpretationsFor({ type, decimal, dateOrder }: ColumnSettings): Interpretation[] {
  if (type === "text") return [AS_TEXT];
  return INTERPRETATIONS.filter(({ kind, spelling }) => {
    const wanted = kind === "number" ? decimal : dateOrder;
    return (!type || kind === (KINDS[type] ?? type)) && (!spelling || !wanted || spelling === wanted);
  });
}

/** Undefined when the cell cannot be read that way. A `declared` type allows spellings that would not suggest it. */
export function interpret(cell: Filled, way: Interpretation, declared?: ColumnType): Interpreted | undefined {
  const text = textOf(cell);
  switch (way.kind) {
    case "text":
      return { value: text };
    case "json":
      if (typeof cell === "object" && "json" in cell) return { value: text };
      return declared && jsonIn(text);
    case "boolean":
      if ((declared ? /^(true|t|yes|y|1)$/i : /^true$/i).test(text)) return { value: 1 };
      return (declared ? /^(false|f|no|n|0)$/i : /^false$/i).test(text) ? { value: 0 } : undefined;
    case "number": {
      const read = typeof cell === "number" ? { value: cell } : readNumber(text, way.spelling, Boolean(declared));
      return declared === "integer" && !Number.isSafeInteger(read?.value) ? undefined : read;
    }
    case "date": {
      const read = readDate(declared ? unabbreviated(text) : text, way.spelling);
      if (declared !== "date" || !read?.timed) return read;
      return read.value.endsWith("T00:00:00") ? { value: read.value.slice(0, 10) } : undefined;
    }
  }
}

/** Dates that are written as bare numbers: a spreadsheet's serial, 20240131, or seconds or milliseconds since 1970. */
function unabbreviated(text: string): string {
  if (/^\d{5}(\.\d+)?$/.test(text)) return fromSerial(Number(text)) ?? text;
  if (/^\d{8}$/.test(text)) return text.replace(/(....)(..)/, "$1-$2-");
  if (/^\d{10}(\d{3})?$/.test(text)) return new Date(Number(text.padEnd(13, "0"))).toISOString();
  return text;
}

function jsonIn(text: string): Interpreted | undefined {
  try {
    JSON.parse(text);
    return { value: text };
  } catch {
    return undefined;
  }
}

export const isMissingCell = (cell: Filled) => typeof cell !== "number" && isMissing(textOf(cell));

/** Turns a column's cells into stored values. */
export function converter(way: Interpretation, type: ColumnType, declared?: ColumnType) {
  return (cell: Cell | undefined): Value => {
    if (cell === null || cell === undefined) return null;
    const read = interpret(cell, way, declared);
    if (!read) return null;
    return type === "datetime" && !read.timed ? `${read.value}T00:00:00` : read.value;
  };
}
