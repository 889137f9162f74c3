// CSV and its relatives.

import { pipeline, Readable } from "node:stream";
import { CsvError, type Options, parse } from "csv-parse";
import { parse as parseAll } from "csv-parse/sync";
import { tidy } from "../columns.ts";
import type { DatasetSettings } from "../settings.ts";
import { findTable } from "./header.ts";
import { LONGEST_ROW, type Reading, type Row, type Table } from "./table.ts";
import { readText } from "./text.ts";

const DELIMITERS = ["\t", ";", "|", ","];

const dialect = (delimiter: string): Options => ({
  delimiter,
  record_delimiter: ["\r\n", "\n", "\r"],
  relax_column_count: true,
  relax_quotes: true,
  ltrim: true,
  max_record_size: LONGEST_ROW,
});

/** The delimiter that splits most of the first rows into the same number of fields. */
function delimiterOf(start: string, usual: string): string {
  const declared = /^"?sep=(.)"?[\r\n]/i.exec(start)?.[1];
  if (declared) return declared;
  const fits = DELIMITERS.map((delimiter) => {
    const records = parseAll(start, { ...dialect(delimiter), to: 50, skip_records_with_error: true });
    const widths = records.filter((record) => record.join("").trim() !== "").map(({ length }) => length);
    const agreeing = (width: number) => (width > 1 ? widths.filter((other) => other === width).length : 0);
    const width = widths.reduce((best, other) => (agreeing(other) > agreeing(best) ? other : best), 1);
    return { delimiter, width, share: agreeing(width) / widths.length };
  });
  const likely = fits.filter(({ share }) => share >= 0.5).sort((a, b) => b.share - a.share || b.width - a.width);
  return likely[0]?.delimiter ?? usual;
}

async function* readRows(text: AsyncIterable<string>, delimiter: string): AsyncGenerator<Row[]> {
  const parser = parse(dialect(delimiter));
  pipeline(Readable.from(text), parser, () => {});
  let number = 0;
  try {
    for await (const first of parser) {
      const batch: Row[] = [];
      for (let record: string[] | null = first; record !== null; record = parser.read()) {
        batch.push({ number: ++number, cells: record.map((field) => tidy(field) || null) });
      }
      yield batch;
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const unclosed = error.code === "CSV_QUOTE_NOT_CLOSED" || error.code === "CSV_MAX_RECORD_SIZE";
    throw unclosed ? new Error(`A quote that opens in row ${Number(error.records) + 1} is never closed.`) : error;
  }
}

export async function readDelimited(path: string, settings: DatasetSettings, reading: Reading): Promise<Table> {
  let start = "";
  for await (start of readText(path, settings.encoding)) break;
  const delimiter = settings.delimiter ?? delimiterOf(start, /\.(tsv|tab)$/i.test(path) ? "\t" : ",");
  const rows = readRows(readText(path, settings.encoding, reading.progress), delimiter);
  return { ...(await findTable(rows, settings, reading, "delimited")), semicolons: delimiter === ";" };
}
