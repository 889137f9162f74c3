// What every kind of file is read into: named columns, and rows of cells whose types are not settled yet.

/** A value that JSON itself has typed as text, so that `"00123"` and `"42"` are not numbers. */
export interface Quoted {
  quoted: string;
}

/** A JSON array, or an object that is not spread over columns. */
export interface Nested {
  json: string;
}

/** Strings are tidy and never empty. */
export type Cell = string | number | boolean | null | Quoted | Nested;

export interface Row {
  /** Counted from 1, as a spreadsheet would show it. */
  number: number;
  /** May be shorter than the list of names. */
  cells: Cell[];
}

export interface Table {
  /** May grow while the rows are read. An empty name is a column with no heading. */
  names: string[];
  batches: AsyncIterable<Row[]>;
  /** Whether people may have typed a totals row under the data. */
  typed: boolean;
  /** The file comes from where a comma marks fractions, so 1.234 may be a whole number. */
  semicolons: boolean;
}

export interface Reading {
  /** Hears of something that was left out or assumed. */
  note(message: string): void;
  /** Hears how much of the file has been read, from 0 to 1. */
  progress(share: number): void;
}

export const MOST_COLUMNS = 1000;
/** In characters. It also ends a read that an unclosed quote would carry to the end of a large file. */
export const LONGEST_ROW = 64_000_000;

export function textOf(cell: Exclude<Cell, null>): string {
  if (typeof cell !== "object") return String(cell);
  return "quoted" in cell ? cell.quoted : cell.json;
}

export const quote = (cell: Exclude<Cell, null>) => JSON.stringify(textOf(cell).slice(0, 60));
