// The slips that real tools make in their schemas, and what each plainly means. This looks at one node; a slip
// whose meaning is not plain is an error, since a guess could let through what the author meant to refuse.

import { isObject, type JsonObject } from "../json.ts";
import { isValidPattern } from "./pattern.ts";
import { type Draft, HOLDS, isSchema, listOf, propertiesOf } from "./schema.ts";

const TYPES = new Map(
  Object.entries({
    string: ["string", "str"],
    integer: ["integer", "int", "long"],
    number: ["number", "float", "double"],
    boolean: ["boolean", "bool"],
    array: ["array", "list", "tuple"],
    object: ["object", "dict"],
    null: ["null", "none"],
  }).flatMap(([type, names]) => names.map((name) => [name, type])),
);
const NUMBERS = new Set(
  ["Length", "Items", "Properties", "Contains", "imum"]
    .flatMap((what) => [`min${what}`, `max${what}`])
    .concat("exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
);
const TEXTS = new Set(["$ref", "$id", "$schema", "pattern", "format", "title", "description"]);
const FLAGS = new Set(["uniqueItems", "nullable"]);
const OTHERS = new Set(["type", "enum", "required", "dependentRequired"]);
const isKnown = (keyword: string) => [HOLDS, NUMBERS, TEXTS, FLAGS, OTHERS].some((set) => set.has(keyword));
const isNames = (value: unknown) => Array.isArray(value) && value.every((name) => typeof name === "string");

function fail(keyword: string, problem: string): never {
  throw new Error(`\`${keyword}\` ${problem}`);
}

function mendType(value: unknown): unknown {
  if (typeof value === "string" && TYPES.get(value) === value) return value;
  const written = [value].flat();
  if (written.length === 0 || written.includes("any")) return undefined;
  const types = written.map(
    (name) =>
      TYPES.get(String(name).toLowerCase()) ??
      fail("type", `is ${JSON.stringify(name).slice(0, 40)}, which is not a JSON type`),
  );
  if (!Array.isArray(value)) return types[0];
  const distinct = [...new Set(types)];
  return written.every((name, index) => name === distinct[index]) ? value : distinct;
}

/** A schema given as a bare type name, as in `"items": "string"`. */
function mendSubschema(keyword: string, value: unknown): unknown {
  if (isSchema(value) || (keyword === "dependencies" && isNames(value))) return value;
  return TYPES.has(value as string) ? { type: mendType(value) } : fail(keyword, "holds something that is not a schema");
}

function mendHolder(keyword: string, value: unknown): unknown {
  const holds = keyword === "items" && Array.isArray(value) ? "list" : HOLDS.get(keyword);
  if (holds === "one") return mendSubschema(keyword, value);
  // PHP writes an empty object as [].
  if (Array.isArray(value) && value.length === 0) return holds === "map" ? {} : undefined;
  if (holds === "list" ? !Array.isArray(value) : !isObject(value)) {
    fail(keyword, `must be ${holds === "list" ? "a list" : "an object"}`);
  }
  if (Object.values(value as object).every((item) => mendSubschema(keyword, item) === item)) return value;
  const entries = Object.entries(value as object).map(([key, item]) => [key, mendSubschema(keyword, item)]);
  return holds === "list" ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

/** The keyword's value as it was meant; undefined to drop it. */
function mendValue(keyword: string, value: unknown): unknown {
  if (value === null || value === undefined) return undefined;
  if (keyword === "type") return mendType(value);
  if (HOLDS.has(keyword)) return mendHolder(keyword, value);
  if (NUMBERS.has(keyword)) {
    if (typeof value === "boolean" && keyword.startsWith("exclusive")) return value;
    const number = typeof value === "string" && value.trim() ? Number(value) : value;
    if (typeof number !== "number" || Number.isNaN(number)) fail(keyword, "must be a number");
    return keyword === "multipleOf" && number <= 0 ? fail(keyword, "must be more than zero") : number;
  }
  if (TEXTS.has(keyword) && typeof value !== "string") {
    return keyword === "$ref" || keyword === "pattern" ? fail(keyword, "must be a string") : undefined;
  }
  if (FLAGS.has(keyword) && typeof value !== "boolean") fail(keyword, "must be true or false");
  if (keyword === "enum" && !Array.isArray(value)) fail(keyword, "must be a list");
  if (keyword === "dependentRequired" && !(isObject(value) && Object.values(value).every(isNames))) {
    fail(keyword, "must give a list of field names for each field");
  }
  if (keyword === "required") {
    // Draft 03 marks the field itself; its parent has taken note.
    if (typeof value === "boolean") return undefined;
    if (typeof value === "string") return [value];
    if (!isNames(value)) fail(keyword, "must be a list of field names");
  }
  return value;
}

/** The node as `draft` would have it; the same object when it is sound. Throws when its meaning is not plain. */
export function mendNode(original: JsonObject, draft: Draft): JsonObject {
  let node = original;
  const set = (keyword: string, value: unknown) => {
    if (node[keyword] === value) return;
    if (node === original) node = { ...original };
    if (value === undefined) delete node[keyword];
    else node[keyword] = value;
  };
  for (const keyword in original) if (isKnown(keyword)) set(keyword, mendValue(keyword, original[keyword]));

  const marked = Object.entries(propertiesOf(node)).filter(([, field]) => isObject(field) && field.required === true);
  if (marked.length > 0) set("required", [...new Set([...listOf(node.required), ...marked.map(([name]) => name)])]);
  for (const [exclusive, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (draft === 4 || typeof node[exclusive] !== "boolean") continue;
    const limit = node[exclusive] ? node[bound] : undefined;
    set(exclusive, limit);
    if (limit !== undefined) set(bound, undefined);
  }
  if (draft === 2020 && Array.isArray(node.items)) {
    set("prefixItems", node.items);
    set("items", node.additionalItems);
    set("additionalItems", undefined);
  }
  for (const pattern of [node.pattern ?? [], Object.keys(node.patternProperties ?? {})].flat() as string[]) {
    if (!isValidPattern(pattern))
      fail("pattern", `${JSON.stringify(pattern.slice(0, 80))} is not a regular expression`);
  }
  return node;
}
