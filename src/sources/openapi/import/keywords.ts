// The keywords of one schema, from any OpenAPI dialect to JSON Schema 2020-12. Only known keywords with values of
// the right shape are carried over, so the result always compiles, whatever the document held.

import { isValidPattern } from "../../../core/contract/pattern.ts";
import { listOf } from "../../../core/contract/schema.ts";
import type { JsonObject } from "../../../core/json.ts";

export type Direction = "input" | "output";

const TYPES = new Set<unknown>(["object", "array", "string", "number", "integer", "boolean", "null"]);
const COUNTS = ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"];
const DIGITS = "(9\\d{15}|[1-9]\\d{16,19})$";

/**
 * The patterns that mark a 64-bit integer, which may be given as a string of its digits. A number that a double
 * holds may not: as a string it would get past its bounds, and past any rule that compares it.
 */
export const LONG_INTEGER = { signed: `^-?${DIGITS}`, unsigned: `^${DIGITS}` };

/** What a caller gives for a file or for raw bytes. */
export const FILE: JsonObject = {
  type: ["string", "object"],
  description: "A file: its text, or an object with its bytes as base64.",
  properties: {
    base64: { type: "string", contentEncoding: "base64" },
    text: { type: "string" },
    filename: { type: "string" },
    contentType: { type: "string" },
  },
  additionalProperties: false,
};

export const isBinary = ({ type, format, contentMediaType, contentEncoding }: JsonObject) =>
  type === "file" ||
  format === "binary" ||
  contentEncoding === "binary" ||
  (contentMediaType === "application/octet-stream" && !contentEncoding);

function addBound(from: JsonObject, to: JsonObject, bound: string, exclusive: string): void {
  if (Number.isFinite(from[exclusive])) to[exclusive] = from[exclusive];
  if (Number.isFinite(from[bound])) to[from[exclusive] === true ? exclusive : bound] = from[bound];
}

function acceptLongDigits(schema: JsonObject, types: unknown[]): void {
  const most = Number(schema.maximum ?? schema.exclusiveMaximum ?? Infinity);
  const least = Number(schema.minimum ?? schema.exclusiveMinimum ?? -Infinity);
  if (types.includes("string") || schema.enum || "const" in schema || schema.multipleOf || most < 2 ** 63) return;
  if (least > Number.MAX_SAFE_INTEGER) return;
  types.push("string");
  schema.pattern = least > -(2 ** 63) ? LONG_INTEGER.unsigned : LONG_INTEGER.signed;
}

/** Everything but the keywords that hold other schemas. */
export function plainKeywords(from: JsonObject, direction: Direction): JsonObject {
  const to: JsonObject = {};
  const types = [...new Set([from.type].flat().filter((type) => TYPES.has(type)))];
  if (types.length > 0) to.type = undefined;
  if (typeof from.format === "string") to.format = from.format;
  // A list of values beside `type: array` is a common slip for a list of the items' values.
  const choices = types[0] === "array" ? listOf(from.enum).filter(Array.isArray) : listOf(from.enum);
  if (choices.length > 0) {
    const asText = types.length === 1 && types[0] === "string";
    to.enum = [...new Set(asText ? choices.map((one) => (typeof one === "object" ? one : String(one))) : choices)];
  }
  if (from.const !== undefined) to.const = from.const;
  addBound(from, to, "minimum", "exclusiveMinimum");
  addBound(from, to, "maximum", "exclusiveMaximum");
  if (typeof from.multipleOf === "number" && from.multipleOf > 0) to.multipleOf = from.multipleOf;
  for (const count of COUNTS) if (Number.isInteger(from[count]) && Number(from[count]) >= 0) to[count] = from[count];
  if (typeof from.pattern === "string" && isValidPattern(from.pattern)) to.pattern = from.pattern;
  if (from.uniqueItems === true && types.includes("array")) to.uniqueItems = true;
  if (direction === "input") {
    if (types.includes("integer") && /^u?int64$/.test(String(from.format))) acceptLongDigits(to, types);
    if (typeof from.contentEncoding === "string") to.contentEncoding = from.contentEncoding;
    if (from.default !== undefined && from.default !== null) to.default = from.default;
    if (from.deprecated === true) to.deprecated = true;
    const example = from.example ?? listOf(from.examples)[0];
    if (typeof example === "string" && example.length <= 100 && types[0] === "string") to.examples = [example];
  }
  if (types.length > 0) to.type = types.length === 1 ? types[0] : types;
  return to;
}

export function allowNull(schema: JsonObject): JsonObject {
  if (schema.$ref || schema.allOf || schema.anyOf || schema.oneOf || "const" in schema) {
    const { description, ...rest } = schema;
    return { ...(description !== undefined && { description }), anyOf: [rest, { type: "null" }] };
  }
  const nullable = { ...schema };
  if (schema.type) nullable.type = [...new Set([schema.type, "null"].flat())];
  if (schema.enum) nullable.enum = [...new Set([...listOf(schema.enum), null])];
  return nullable;
}
