// An xlsx workbook, read as a stream of XML from its zip. Only the table of shared strings is held in memory.

import { posix } from "node:path";
import { tidy } from "../columns.ts";
import type { DatasetSettings } from "../settings.ts";
import { Archive, type Attributes } from "./archive.ts";
import { fromSerial } from "./dates.ts";
import { findTable } from "./header.ts";
import { type Cell, MOST_COLUMNS, type Reading, type Row, type Table } from "./table.ts";

/** Gathers the runs of a rich text, without the phonetic guides that Japanese Excel adds. */
class RichText {
  #text = "";
  #before = "";

  open(tag: string): void {
    if (tag === "rPh") this.#before = this.#text;
  }

  close(tag: string, text: string): void {
    if (tag === "t") this.#text += text;
    else if (tag === "rPh") this.#text = this.#before;
  }

  take(): string {
    const text = this.#text.replace(/_x([\dA-F]{4})_/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
    this.#text = "";
    return tidy(text);
  }
}

/** What a cell's format makes of its number: a date, a time of day, or a code with this many digits. */
type Format = "date" | "time" | number | undefined;

function formatOf(id: number, code: string | undefined): Format {
  if (code === undefined) {
    if ((id >= 18 && id <= 21) || (id >= 32 && id <= 33) || id === 45 || id === 47) return "time";
    return (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) ? "date" : undefined;
  }
  if (/^00+$/.test(code)) return code.length;
  if (/\[(h+|m+|s+)\]/i.test(code)) return undefined;
  const letters = code.replace(/"[^"]*"|\[[^\]]*\]|[\\_*].|General/gi, "");
  return /[dy]|mmm/i.test(letters) ? "date" : /[hs]/i.test(letters) ? "time" : undefined;
}

interface Workbook {
  sheets: { name: string; part: string; hidden: boolean }[];
  strings: string[];
  formats: Format[];
  since1904: boolean;
}

async function readWorkbook(archive: Archive): Promise<Workbook> {
  const book: Workbook = { sheets: [], strings: [], formats: [], since1904: false };
  const parts = new Map<string | undefined, string>();
  await archive.read("xl/_rels/workbook.xml.rels", {
    open(_, { Id, Type = "", Target = "" }) {
      const part = posix.resolve("/xl", Target).slice(1);
      parts.set(Id, part).set(posix.basename(Type), part);
    },
  });
  await archive.read("xl/workbook.xml", {
    open(tag, attributes) {
      if (tag === "workbookPr") book.since1904 = /^(1|true)$/.test(attributes.date1904 ?? "");
      if (tag !== "sheet") return;
      const id = Object.entries(attributes).find(([name]) => name.endsWith(":id"))?.[1];
      const { name = "", state = "visible" } = attributes;
      book.sheets.push({ name, part: parts.get(id) ?? "", hidden: state !== "visible" });
    },
  });
  const rich = new RichText();
  await archive.read(parts.get("sharedStrings") ?? "", {
    open: (tag) => rich.open(tag),
    close: (tag, text) => (tag === "si" ? book.strings.push(rich.take()) : rich.close(tag, text)),
  });
  const codes = new Map<string | undefined, string | undefined>();
  let section = "";
  await archive.read(parts.get("styles") ?? "", {
    open(tag, { numFmtId, formatCode }) {
      if (["numFmts", "cellStyleXfs", "cellXfs", "dxfs"].includes(tag)) section = tag;
      if (tag === "numFmt" && section === "numFmts") codes.set(numFmtId, formatCode);
      if (tag === "xf" && section === "cellXfs") book.formats.push(formatOf(Number(numFmtId), codes.get(numFmtId)));
    },
  });
  return book;
}

function cellOf({ t: type, s: style }: Attributes, value: string, book: Workbook): Cell {
  if (value === "") return null;
  if (type === "s") return book.strings[Number(value)] || null;
  if (type === "b") return value === "1" || value === "true";
  if (type !== undefined && type !== "n") return tidy(value) || null;
  const format = book.formats[Number(style ?? 0)];
  const number = Number(value);
  if (format === "date") return fromSerial(number, book.since1904) ?? number;
  if (format === "time")
    return (
      fromSerial(number % 1)
        ?.slice(11)
        .padEnd(8, "00:00:00") ?? number
    );
  if (/^\d+$/.test(value) && (format || !Number.isSafeInteger(number))) return value.padStart(format ?? 0, "0");
  // A spreadsheet shows and compares 15 digits: a sum that it shows as 0.3 is stored as 0.30000000000000004.
  return Number.isInteger(number) ? number : Number(number.toPrecision(15));
}

const placeOf = (reference: string) =>
  [...reference.replace(/\d+$/, "")].reduce((place, letter) => place * 26 + letter.charCodeAt(0) - 64, 0) - 1;

async function* readSheet(archive: Archive, book: Workbook, part: string, progress?: Reading["progress"]) {
  const rich = new RichText();
  let batch: Row[] = [];
  let row: Row = { number: 0, cells: [] };
  let cell: Attributes = {};
  let [place, value, formula] = [-1, undefined as string | undefined, false];
  const sheet = archive.stream(part, {
    open(tag, attributes) {
      if (tag === "row") [row, place] = [{ number: Number(attributes.r ?? row.number + 1), cells: [] }, -1];
      else if (tag === "c") {
        [cell, value, formula] = [attributes, undefined, false];
        place = attributes.r ? placeOf(attributes.r) : place + 1;
      } else if (tag === "f") formula = true;
      else rich.open(tag);
    },
    close(tag, text) {
      if (tag === "v") value = text;
      else if (tag === "is") value = rich.take();
      else if (tag === "row") batch.push(row);
      else if (tag === "c") {
        if (formula && !value && cell.t !== "str") {
          throw new Error(
            `The formula in ${cell.r} has no saved result. Open the workbook in a spreadsheet and save it.`,
          );
        }
        const content = cellOf(cell, value ?? "", book);
        if (content === null) return;
        if (place >= MOST_COLUMNS) throw new Error(`It has more than ${MOST_COLUMNS} columns.`);
        while (row.cells.length <= place) row.cells.push(null);
        row.cells[place] = content;
      } else rich.close(tag, text);
    },
  });
  for await (const share of sheet) {
    progress?.(share);
    yield batch;
    batch = [];
  }
}

const MERGE = /mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)["']/g;
const LONGEST_MERGE = 100;

/**
 * A cell that is merged down over several rows is stored in the first alone, and is a value of them all. Merges are
 * listed after the rows, so they are looked for first, without the cost of parsing.
 */
async function mergeFiller(archive: Archive, part: string): Promise<(row: Row) => void> {
  /** The last row of each merge, by its first row and its place. */
  const merges = new Map<number, Map<number, number>>();
  let carried = "";
  for await (const { piece } of archive.pieces(part)) {
    for (const [, column = "", from, to] of (carried + piece).matchAll(MERGE)) {
      const first = Number(from);
      if (Number(to) > first) merges.set(first, (merges.get(first) ?? new Map()).set(placeOf(column), Number(to)));
    }
    carried = (carried + piece).slice(-LONGEST_MERGE);
  }
  const open = new Map<number, { last: number; cell: Cell }>();
  return ({ number, cells }) => {
    // A row with nothing of its own is only the lower part of a tall one.
    if (cells.length === 0) return;
    for (const [place, { last, cell }] of open) {
      if (number > last) open.delete(place);
      else {
        while (cells.length <= place) cells.push(null);
        cells[place] ??= cell;
      }
    }
    for (const [place, last] of merges.get(number) ?? []) {
      const cell = cells[place] ?? null;
      if (cell !== null) open.set(place, { last, cell });
    }
  };
}

/** The named sheet, or the first that holds a table and not just notes. */
async function chooseSheet(archive: Archive, book: Workbook, wanted: string | undefined, { note }: Reading) {
  const names = book.sheets.map(({ name }) => JSON.stringify(name)).join(", ");
  const sheets = book.sheets.filter(({ name, hidden }) => (wanted === undefined ? !hidden : name === wanted));
  if (!sheets[0]) throw new Error(names ? `Set \`table\` to one of its sheets: ${names}.` : "It has no sheets.");
  if (sheets.length === 1) return sheets[0];
  const tables: typeof sheets = [];
  for (const sheet of sheets) {
    let wide = 0;
    for await (const batch of readSheet(archive, book, sheet.part)) {
      wide += batch.filter(({ cells }) => cells.filter((cell) => cell !== null).length > 1).length;
      if (wide > 1) break;
    }
    if (wide > 1) tables.push(sheet);
  }
  if (tables.length > 1) throw new Error(`More than one sheet holds a table. Set \`table\` to one of ${names}.`);
  const chosen = tables[0] ?? sheets[0];
  note(`The sheet "${chosen.name}" was read. \`table\` names another.`);
  return chosen;
}

export async function readXlsx(path: string, settings: DatasetSettings, reading: Reading): Promise<Table> {
  const archive = await Archive.open(path);
  async function* rows() {
    try {
      const book = await readWorkbook(archive);
      const { part } = await chooseSheet(archive, book, settings.table, reading);
      const fill = await mergeFiller(archive, part);
      for await (const batch of readSheet(archive, book, part, reading.progress)) {
        batch.forEach(fill);
        yield batch;
      }
    } finally {
      archive.close();
    }
  }
  return { ...(await findTable(rows(), settings, reading, "sheet")), semicolons: false };
}
