// Finds the table in a sheet that was laid out for people: below titles and export details, above footnotes. What
// it leaves out it reports, and where it cannot tell it asks for `headerRow`.

import type { DatasetSettings } from "../settings.ts";
import { readDate } from "./dates.ts";
import { isMissing, readNumber } from "./numbers.ts";
import { type Cell, quote, type Reading, type Row, type Table, textOf } from "./table.ts";

const SAMPLE = 60;
const MOST_FOOTNOTES = 20;

const filled = ({ cells }: Row) => cells.flatMap((cell, place) => (cell === null ? [] : [place]));
const isYear = (cell: Cell) => /^(1[89]|2[01])\d\d$/.test(String(cell));

function isQuantity(cell: Cell | undefined): boolean {
  if (typeof cell !== "string") return typeof cell === "number";
  return Boolean(readNumber(cell, ".") ?? readNumber(cell, ",") ?? readDate(cell, "dmy") ?? readDate(cell, "mdy"));
}

/** The places that hold only numbers or dates in `rows`. */
function quantityPlaces(rows: Row[]): number[] {
  const said = (cell: Cell | undefined) => cell != null && !isMissing(textOf(cell));
  return [...new Set(rows.flatMap(filled))].filter((place) => {
    const cells = rows.map(({ cells }) => cells[place]).filter(said);
    return cells.length > 0 && cells.every(isQuantity);
  });
}

/** Whether `row` has words above numbers, and no numbers there itself. */
function labels(row: Row, below: Row[], least: number): boolean {
  const cells = quantityPlaces(below).flatMap((place) => row.cells[place] ?? []);
  const words = cells.filter((cell) => !isQuantity(cell) && !isMissing(textOf(cell)));
  return words.length >= least && cells.every((cell) => words.includes(cell) || isYear(cell));
}

/** Whether `row` is a heading of groups, or a line of export details, above the real header in `below`. */
function isPreamble(row: Row, below: Row[]): boolean {
  const own = filled(row).map((place) => row.cells[place]);
  return below.slice(0, 10).some((other, at) => {
    if (other.cells.some((cell) => isQuantity(cell) && !isYear(cell))) return false;
    const fuller = filled(other).length > new Set(own).size;
    const apart = at === 0 && other.number > row.number + 1 && filled(other).length >= own.length;
    // A row of data with a word among its numbers follows rows that are as full as it is.
    const follows = below.slice(0, at).some((between) => filled(between).length >= filled(other).length);
    return (fuller || apart) && !follows && labels(other, below.slice(at + 1), 1);
  });
}

function headerIn(sample: Row[]): Row {
  const width = Math.max(...sample.slice(sample.length >> 1).map((row) => filled(row).length));
  const wide = sample.filter((row) => filled(row).length > width / 2);
  const at = wide.findIndex((row, place) => !isPreamble(row, wide.slice(place + 1)));
  const [row, ...below] = wide.slice(at) as [Row, ...Row[]];
  const [next] = below;
  const overNumbers = quantityPlaces(below).map((place) => row.cells[place] ?? null);
  if (overNumbers.length > 0 && overNumbers.every((cell) => isQuantity(cell) && !isYear(cell))) {
    throw new Error(
      `Row ${row.number} looks like data, not column names. Set \`headerRow: 0\` if the file has no names, or ` +
        `\`headerRow: ${row.number}\` if these are the names.`,
    );
  }
  if (overNumbers.length === 0 && next && filled(next).some((place) => place > 0 && row.cells[place] == null)) {
    throw new Error(
      `Row ${row.number} names only some of the columns, so the names may be in row ${next.number}. ` +
        "Set `headerRow` to the row that holds them.",
    );
  }
  return row;
}

/** Whether the first row under the header says only what the numbers below it are measured in. */
function isUnitsRow(row: Row, below: Row[]): boolean {
  const places = quantityPlaces(below);
  const own = filled(row);
  if (!own.every((place) => places.includes(place))) return false;
  // A dash says that there is no unit. It is a missing value too, but a row of data would have its text.
  const dashes = own.every((place) => /^[-–—]$/.test(String(row.cells[place])));
  const hasText = (other: Row) => filled(other).some((place) => !places.includes(place));
  return labels(row, below, 1) || (dashes && below.every(hasText));
}

export async function findTable(
  sheet: AsyncGenerator<Row[]>,
  { headerRow, footerRows }: DatasetSettings,
  { note }: Reading,
  kind: "sheet" | "delimited",
): Promise<Omit<Table, "semicolons">> {
  const hasCells = (row: Row) => row.cells.some((cell) => cell !== null);
  let start: Row[] = [];
  while (start.length < SAMPLE + (headerRow ?? 0)) {
    const { done, value } = await sheet.next();
    if (done) break;
    start = start.concat(value.filter(hasCells));
  }
  if (start.length === 0) throw new Error("It is empty.");
  const header =
    headerRow === undefined ? headerIn(start.slice(0, SAMPLE)) : start.find(({ number }) => number === headerRow);
  if (!header && headerRow !== 0) throw new Error(`Row ${headerRow}, which \`headerRow\` names, is empty.`);
  const above = header ? start.splice(0, start.indexOf(header) + 1).length - 1 : 0;
  if (headerRow === undefined && header) {
    if (above > 0) note(`The column names were taken from row ${header.number}. \`headerRow\` names another.`);
    const [first, ...below] = start.slice(0, SAMPLE);
    if (first && isUnitsRow(first, below)) note(`Row ${start.shift()?.number} was left out: it holds units.`);
    else if (first && labels(first, below, 2)) {
      throw new Error(`Rows ${header.number} and ${first.number} both look like column names. Set \`headerRow\`.`);
    }
  }
  const names = (header?.cells ?? []).map((cell) => (cell === null ? "" : textOf(cell).replace(/\s+/g, " ")));
  const width = names.filter(Boolean).length;

  let previous = header?.number ?? 0;
  let held: Row[] = [];
  // Under two columns, a line with no separator may as well be a row whose second value was left off.
  const isBareLine = ({ cells }: Row) =>
    kind === "delimited" && cells.length === 1 && (width > 2 || /^[#*`]|: /.test(String(cells[0])));
  /** One cell, set apart from a wider table by a gap or by having no separators. */
  const mayBeFootnote = (row: Row) =>
    footerRows === undefined &&
    width > 1 &&
    (held.length > 0 || row.number > previous + 1 || isBareLine(row)) &&
    filled(row).length === 1 &&
    !isQuantity(row.cells.find((cell) => cell !== null));

  function dataIn(batch: Row[]): Row[] {
    const rows: Row[] = [];
    for (const row of batch) {
      if (!hasCells(row)) continue;
      // Exports that were joined end to end repeat their header.
      if (width > 1 && header?.cells.every((cell, place) => cell === (row.cells[place] ?? null))) continue;
      if (mayBeFootnote(row) && held.length < MOST_FOOTNOTES) held.push(row);
      else {
        rows.push(...held, row);
        held = [];
      }
      previous = row.number;
      if (row.cells.length > names.length) widen(row);
    }
    return rows;
  }

  function widen({ number, cells }: Row): void {
    const used = cells.findLastIndex((cell) => cell !== null) + 1;
    // A sheet has no separators to miscount, so there a cell beyond the header is a column with no name.
    if (header && kind === "delimited" && used > names.length) {
      throw new Error(
        `Row ${number} has ${used} fields, and the header in row ${header.number} has ${names.length}. ` +
          "Put quotes around values that hold the separator, or set `delimiter` or `headerRow`.",
      );
    }
    while (names.length < used) names.push("");
  }

  async function* batches() {
    yield dataIn(start);
    for await (const batch of sheet) yield dataIn(batch);
    for (const row of held) {
      const said = quote(row.cells.find((cell) => cell !== null) ?? "");
      note(`Row ${row.number} (${said}) was left out as a footnote. \`footerRows: 0\` keeps it.`);
    }
  }
  return { names, batches: batches(), typed: true };
}
