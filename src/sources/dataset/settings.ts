import * as z from "zod";
import { sourceSettings } from "../../core/settings.ts";

const text = z.string().min(1);
const names = z.array(text).min(1);

function isEncoding(name: string): boolean {
  try {
    return Boolean(new TextDecoder(name));
  } catch {
    return false;
  }
}

const columnType = z.enum(["text", "integer", "number", "boolean", "date", "datetime", "json"]);
export type ColumnType = z.output<typeof columnType>;

const spelling = {
  decimal: z.enum([".", ","]).optional().describe("The mark before a number's fraction."),
  dateOrder: z.enum(["dmy", "mdy"]).optional().describe("Whether 01/02/2024 has the day or the month first."),
};

const column = z.strictObject({
  type: columnType.optional(),
  description: text.optional().describe("Shown to agents."),
  enum: z.literal(false).optional().describe("false keeps its values out of the tools' schemas."),
  ...spelling,
});
export type ColumnSettings = z.output<typeof column>;

const restriction = z.strictObject({
  rows: z.record(z.string(), z.unknown()).optional().describe("A `where`. The agent sees only the rows that match."),
  columns: names.optional().describe("The only columns that it sees."),
  hide: names.optional().describe("Columns that it does not see."),
});
export type Restriction = z.output<typeof restriction>;

export const datasetSettings = z.strictObject({
  dataset: z
    .union([text, z.literal(true)])
    .describe("A CSV, TSV, JSON, JSON Lines or xlsx file; or true, for rows that are added through the library."),
  description: text.optional().describe("What a row is, in your own words. It opens each tool's description."),
  id: text.optional().describe("The column that identifies a row. By default `id`, if its values are unique."),
  columns: z
    .record(z.string(), z.union([columnType.transform((type): ColumnSettings => ({ type })), column]))
    .default({})
    .describe("By column: its type, or its settings."),
  search: names.optional().describe("The columns that `search` reads. By default all that hold text."),
  similar: z
    .union([names, z.literal(false)])
    .optional()
    .describe("The columns that `similar` embeds; false for none. By default those of `search`, without the id."),
  indexes: z.array(names).default([]).describe("Columns that are often filtered together."),
  agents: z
    .record(z.string(), restriction)
    .default({})
    .describe('By agent: the rows and columns that it is limited to. "*" stands for every agent that is not named.'),
  format: z.enum(["csv", "json", "xlsx"]).optional().describe("By default, as the file's extension says."),
  encoding: text
    .refine(isEncoding, "expected an encoding, such as utf-8, windows-1252 or utf-16le")
    .default("utf-8")
    .describe("Such as windows-1252, shift_jis or utf-16le."),
  delimiter: z.string().length(1).optional(),
  table: text.optional().describe("The sheet of a workbook, or the key of a JSON object, that holds the rows."),
  headerRow: z.int().min(0).max(1000).optional().describe("The row of column names, from 1; 0 when there is none."),
  footerRows: z.int().min(0).max(1000).optional().describe("How many of the last filled rows are not data."),
  ...spelling,
  ...sourceSettings,
});
export type DatasetSettings = z.output<typeof datasetSettings>;
