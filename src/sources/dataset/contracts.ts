// The four tools' descriptions and schemas for one view. Each description says when to use one of the others.

import type { JsonObject } from "../../core/json.ts";
import { portableName } from "../../core/names.ts";
import type { Contract } from "../../core/operator.ts";
import { type Column, freeName, type View } from "./columns.ts";
import { MOST_VALUES, RANGES, testsFor } from "./filter.ts";
import { FIELDS, LIMITS, LONGEST_TEXT, type Tool } from "./requests.ts";
import type { DatasetSettings } from "./settings.ts";

export interface Subject {
  /** The source's name. */
  name: string;
  settings: DatasetSettings;
  tools: readonly Tool[];
}

const object = (properties: JsonObject, required: string[] = []) => ({
  type: "object",
  properties,
  ...(required.length > 0 && { required }),
  additionalProperties: false,
});
const reference = (name: string) => ({ $ref: `#/$defs/${name}` });
const oneOrMany = (item: JsonObject) => ({ anyOf: [{ type: "array", items: item }, item] });

function describe({ name, settings, tools }: Subject, tool: Tool, view: View): string {
  const listed = (columns: Column[]) => columns.map((column) => column.name).join(", ") || "no column";
  const does = {
    query:
      `Gets the rows of ${name} that meet exact conditions, with \`total\`, the exact number that match. ` +
      `Use it for ${view.id ? `a known \`${view.id}\`, ` : ""}exact values, ranges and sorted lists.`,
    count:
      `Counts the rows of ${name} that meet exact conditions, in all or for each value of some columns. ` +
      'Use it for every "how many", and never count the rows that another tool returns.',
    search:
      `Finds the rows of ${name} that contain given words (in ${listed(view.searched)}), best first, each with a ` +
      "snippet. Use it when you know the wording: a name, a code, a quotation. A row needs only one of the words, " +
      "but every phrase that is in double quotes.",
    similar:
      `Finds the rows of ${name} that are closest in meaning to a text (by ${listed(view.embedded)}), nearest first. ` +
      "Use it for concepts, rows like another, and other wordings or languages. It gives the nearest rows even " +
      "when none is relevant, so it cannot tell how many match.",
  };
  const instead = {
    query: "for rows by exact values or ids",
    count: "for exact totals",
    search: "for literal words and phrases",
    similar: "for meaning and other languages",
  };
  const others = tools.filter((other) => other !== tool);
  const empty = {
    query: "Empty results mean that no row meets the conditions.",
    count: "A total of 0 means that no row meets the conditions.",
    search: "Empty results mean that no row has those words, though one may say the same in others.",
    similar: "Empty results mean that no row with text meets the conditions.",
  };
  const pointers = others.map((other) => `${portableName(`${name}_${other}`)} ${instead[other]}`);
  return [settings.description, does[tool], `Instead, use ${pointers.join("; ")}.`, empty[tool]]
    .filter(Boolean)
    .join(" ");
}

function operandSchema({ type, blank }: Column): JsonObject {
  if (blank) return { type: ["string", "number", "boolean"] };
  if (type === "date") return { type: "string", format: "date" };
  if (type === "datetime")
    return { type: "string", pattern: "^\\d{4}-\\d\\d-\\d\\d", examples: ["2024-01-31T10:30:00"] };
  return { type: { text: "string", integer: "number", number: "number", boolean: "boolean", json: "null" }[type] };
}

/** `value` is what can be equalled, which is narrower than what bounds a range when the values are listed. */
function conditionSchema(column: Column, value: JsonObject): JsonObject {
  const schemaOf = (test: string) => {
    if (test === "isNull") return { type: "boolean" };
    if (test === "in" || test === "notIn") return { type: "array", items: value, maxItems: MOST_VALUES };
    return (RANGES as readonly string[]).includes(test) ? operandSchema(column) : value;
  };
  const tests = Object.fromEntries(testsFor(column).map((test) => [test, schemaOf(test)]));
  return {
    anyOf: [value, { ...object(tests), minProperties: 1 }, ...(column.type === "json" ? [] : [{ type: "null" }])],
  };
}

function remarksOn({ name, type, unit, zoned, caution }: Column, settings: DatasetSettings): JsonObject {
  const time = `${zoned ? "In UTC." : "With no time zone."} A date alone stands for its whole day.`;
  const remarks = [
    settings.columns[name]?.description,
    unit && `In ${unit}.`,
    type === "datetime" && time,
    caution && `It ${caution}.`,
  ];
  const description = remarks.filter(Boolean).join(" ");
  return description ? { description } : {};
}

function definitions({ columns }: View, settings: DatasetSettings): JsonObject {
  const $defs: JsonObject = {};
  const conditions = columns.map((column, at) => {
    const remarks = remarksOn(column, settings);
    if (column.values) {
      $defs[`values${at}`] = { type: "string", enum: column.values };
      return [column.name, { ...remarks, ...conditionSchema(column, reference(`values${at}`)) }];
    }
    const shared = column.blank ? "any" : column.type === "integer" ? "number" : column.type;
    $defs[shared] = conditionSchema(column, operandSchema(column));
    return [column.name, { ...remarks, ...reference(shared) }];
  });
  const list = { type: "array", items: reference("where") };
  return {
    where: object({ ...Object.fromEntries(conditions), and: list, or: list, not: reference("where") }),
    column: { type: "string", enum: columns.map(({ name }) => name) },
    ...$defs,
  };
}

function inputSchema(tool: Tool, view: View, settings: DatasetSettings): JsonObject {
  const { usual, most } = LIMITS[tool];
  const column = reference("column");
  const order = object({ column, direction: { type: "string", enum: ["asc", "desc"], default: "asc" } }, ["column"]);
  const fields = {
    text: {
      description: tool === "search" ? 'Words, and "phrases in double quotes".' : "What the rows should be about.",
      type: "string",
      minLength: 1,
      maxLength: LONGEST_TEXT,
    },
    where: {
      description:
        'Conditions that must all hold, by column: a value, null, or tests such as { "gte": 100 }. Text is matched ' +
        "whole and with its case. `ne`, `notIn` and `not` also match rows with no value.",
      type: "object",
      ...reference("where"),
    },
    select: { description: "The columns to return. By default, all.", type: "array", items: column, minItems: 1 },
    orderBy: { description: "How to sort. Rows with no value come last.", ...oneOrMany({ anyOf: [order, column] }) },
    groupBy: { description: "Counts each value of these columns apart, largest group first.", ...oneOrMany(column) },
    limit: {
      description: `The most ${tool === "count" ? "groups" : "rows"} to return.`,
      type: "integer",
      minimum: 1,
      maximum: most,
      default: usual,
    },
    cursor: {
      description: "The `nextCursor` of the page before, with the same `where` and `orderBy`.",
      type: "string",
    },
  };
  const properties = Object.fromEntries(FIELDS[tool].map((field) => [field, fields[field]]));
  return { ...object(properties, "text" in properties ? ["text"] : []), $defs: definitions(view, settings) };
}

/** The field that each tool adds to a result, beside the columns. */
export const addedField = (tool: Exclude<Tool, "query">, columns: readonly Column[]) =>
  freeName({ count: "count", search: "snippet", similar: "score" }[tool], columns);

function outputSchema(tool: Tool, { columns }: View): JsonObject {
  const cell = ({ type }: Column) =>
    type === "json" ? {} : { type: [/text|date/.test(type) ? "string" : type, "null"] };
  const row: JsonObject = Object.fromEntries(columns.map((column) => [column.name, cell(column)]));
  const added = {
    count: { type: "integer", description: "How many rows the group has." },
    search: { type: "string", description: "Where the words are, each between ** and **." },
    similar: { type: "number", description: "Cosine similarity: 1 is the same meaning." },
  };
  if (tool !== "query") row[addedField(tool, columns)] = added[tool];
  const results = { type: "array", items: { type: "object", properties: row } };
  if (tool === "similar") {
    const total = { type: "null", description: "Similarity has no total." };
    return object({ results, total, note: { type: "string" } }, ["results", "total"]);
  }
  const properties = {
    results,
    total: { type: "integer", description: "How many rows match, returned or not." },
    ...(tool === "count" && {
      groups: { type: "integer", description: "How many groups there are, returned or not." },
    }),
    truncated: { type: "boolean", description: "Present when there are more than `results` holds." },
    ...(tool === "query" && { nextCursor: { type: "string" } }),
  };
  return object(properties, tool === "count" ? ["total"] : ["results", "total"]);
}

export function contractOf(subject: Subject, tool: Tool, view: View): Contract {
  return {
    description: describe(subject, tool, view),
    input: inputSchema(tool, view, subject.settings),
    output: outputSchema(tool, view),
    hints: { readOnlyHint: true, openWorldHint: false },
  };
}
