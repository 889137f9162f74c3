// A file as typed rows. It is read twice, so that memory does not grow with it: once to settle the columns, and
// once for the values.

import { extname } from "node:path";
import { didYouMean } from "../../../core/names.ts";
import type { Column, Value } from "../columns.ts";
import { COMBINERS } from "../filter.ts";
import type { DatasetSettings } from "../settings.ts";
import { converter } from "./convert.ts";
import { Evidence } from "./evidence.ts";
import { readNumber } from "./numbers.ts";
import { MOST_COLUMNS, quote, type Reading, type Row, type Table, textOf } from "./table.ts";

const TOTAL = /^((grand |sub)?totals?|sum|summe|gesamt(summe)?|totale|totaal|suma|итого|合计|总计|合計|합계)\s*:?$/i;
/** A column whose values are longer than this on average is prose, which nobody filters on. */
const PROSE = 64;

export interface Data {
  columns: Column[];
  /** The places of the columns that hold prose. */
  prose: Set<number>;
  rowCount: number;
  longestRow: number;
  rows(progress: Reading["progress"]): AsyncIterable<{ number: number; values: Value[] }[]>;
}

async function openTable(path: string, settings: DatasetSettings, reading: Reading): Promise<Table> {
  const extension = extname(path).slice(1).toLowerCase();
  const format = settings.dataset === true ? "json" : (settings.format ?? extension);
  if (/^(json|jsonl|ndjson)$/.test(format)) return (await import("./json.ts")).readJson(path, settings, reading);
  if (/^xls[xm]$/.test(format)) return (await import("./workbook.ts")).readXlsx(path, settings, reading);
  if (/^(csv|tsv|tab|txt)$/.test(format))
    return (await import("./delimited.ts")).readDelimited(path, settings, reading);
  throw new Error("Its extension is not csv, tsv, json, jsonl or xlsx. Save it as one of those, or set `format`.");
}

/** A name for a heading that is blank, taken, or a word of `where`. */
function usableName(heading: string, place: number, taken: Set<string>): string {
  const wanted = heading || `column_${place + 1}`;
  let name = wanted in Object.prototype || COMBINERS.includes(wanted) ? `${wanted}_` : wanted;
  for (let copy = 2; taken.has(name); copy++) name = `${wanted}_${copy}`;
  taken.add(name);
  return name;
}

/** Whether the last row holds totals. Throws when it says so but does not add up. */
function isTotals({ number, cells }: Row, evidence: Evidence[]): boolean {
  const [label, ...rest] = cells.filter((cell) => cell !== null);
  const isNumber = (text: string) => readNumber(text, ".") ?? readNumber(text, ",");
  if (label === undefined || !TOTAL.test(textOf(label)) || rest.length === 0) return false;
  if (!rest.map(textOf).every(isNumber)) return false;
  if (cells.some((cell, place) => cell !== null && evidence[place]?.addsUpTo(cell))) return true;
  throw new Error(
    `The last row (${number}) begins ${quote(label)}, but is not the sum of the others. Set \`footerRows: 1\` to ` +
      "leave it out, or `footerRows: 0` to keep it.",
  );
}

export async function readData(path: string, settings: DatasetSettings, reading: Reading): Promise<Data> {
  const table = await openTable(path, settings, reading);
  const { decimal, dateOrder, footerRows } = settings;
  const names = new Set<string>();
  const evidence: Evidence[] = [];
  const addColumn = (heading: string) => {
    if (names.size === MOST_COLUMNS) throw new Error(`It has more than ${MOST_COLUMNS} columns.`);
    const name = usableName(heading, names.size, names);
    evidence.push(new Evidence(name, { decimal, dateOrder, ...settings.columns[name] }));
  };
  let [rowCount, longestRow] = [0, 0];
  const see = ({ number, cells }: Row) => {
    let length = 0;
    for (let place = 0; place < cells.length; place++) {
      const cell = cells[place];
      if (cell == null) continue;
      evidence[place]?.see(cell, number);
      length += textOf(cell).length;
    }
    rowCount++;
    longestRow = Math.max(longestRow, length);
  };

  const last: Row[] = [];
  for await (const batch of table.batches) {
    table.names.slice(names.size).forEach(addColumn);
    for (const row of batch) if (last.push(row) > (footerRows ?? 1)) see(last.shift() as Row);
  }
  if (footerRows === undefined && last[0]) {
    if (!table.typed || !isTotals(last[0], evidence)) see(last[0]);
    else reading.note(`Row ${last[0].number} was left out: it holds totals. \`footerRows: 0\` keeps it.`);
  }
  // Rows that have not been added yet, or an empty JSON array, have only the columns that the settings name.
  const open = settings.dataset === true || names.size === 0;
  for (const name of [...Object.keys(settings.columns), ...(open ? [settings.id ?? "id"] : [])]) {
    if (names.has(name)) continue;
    if (!open) throw new Error(`\`columns\` names "${name}", which the file lacks.${didYouMean(name, names)}`);
    addColumn(name);
  }

  const context = {
    spellings: new Set(evidence.flatMap(({ spelling }) => spelling ?? [])),
    semicolons: table.semicolons,
    lenient: settings.dataset === true,
    note: reading.note,
  };
  const kept = [...names]
    .map((name, from) => ({ name, from, seen: evidence[from] as Evidence }))
    .filter(({ from, seen }) => table.names[from] !== "" || seen.filled > 0)
    .map(({ name, from, seen }, place) => {
      const { way, ...verdict } = seen.verdict(context);
      const convert = converter(way, verdict.type, settings.columns[name]?.type);
      return { column: { name, place, ...verdict }, from, convert, isProse: seen.characters > PROSE * seen.filled };
    });
  return {
    columns: kept.map(({ column }) => column),
    prose: new Set(kept.flatMap(({ column, isProse }) => (isProse ? [column.place] : []))),
    rowCount,
    longestRow,
    async *rows(progress) {
      let left = rowCount;
      for await (const batch of (await openTable(path, settings, { note() {}, progress })).batches) {
        yield batch.slice(0, left).map(({ number, cells }) => ({
          number,
          values: kept.map(({ from, convert }) => convert(cells[from])),
        }));
        left = Math.max(0, left - batch.length);
      }
    },
  };
}
