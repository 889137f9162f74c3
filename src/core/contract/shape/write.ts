// A shape in words, for messages, and as a JSON Schema that stands alone, for a contract that was inferred.

import type { JsonObject } from "../../json.ts";
import type { JsonSchema } from "../../operator.ts";
import { type Case, declared, itemsIn, KINDS, type Shape } from "./shape.ts";

const MOST_NAMED = 8;

const some = (names: readonly string[], between: string) =>
  names.slice(0, MOST_NAMED).join(between) + (names.length > MOST_NAMED ? `${between}...` : "");

function describeCase(each: Case, nested: boolean): string[] {
  if (each.values) return each.values.map((value) => JSON.stringify(value));
  if (each.kind === "array" && !nested && declared(itemsIn([each])).length > 0) {
    const items = describe(itemsIn([each]).cases, true);
    return [`array of ${items.includes(" or ") ? `(${items})` : items}`];
  }
  if (each.fields?.size) return [`object { ${some([...each.fields.keys()], ", ")} }`];
  return [each.integer ? "integer" : each.kind];
}

/** Such as `string or null`, `"open" or "paid"`, `array of integer`. */
export function describe(cases: readonly Case[], nested = false): string {
  if (cases.length === 0) return "nothing";
  const named = cases.filter((each) => !each.undeclared);
  if (named.length === 0) return "any value";
  const nullLast = named.toSorted((a, b) => Number(a.kind === "null") - Number(b.kind === "null"));
  return some([...new Set(nullLast.flatMap((each) => describeCase(each, nested)))], " or ");
}

const COUNTED: Partial<Record<Case["kind"], string>> = { string: "Length", array: "Items", object: "Properties" };

/** A case's bounds, as JSON Schema keywords. */
export function boundsOf({ kind, min, max, above, below }: Case): JsonObject {
  const unit = COUNTED[kind] ?? "imum";
  const bounds = { [`min${unit}`]: min, [`max${unit}`]: max, exclusiveMinimum: above, exclusiveMaximum: below };
  return Object.fromEntries(Object.entries(bounds).filter(([, bound]) => bound !== undefined));
}

/** Deeper than this, or past this many parts, an inferred schema says nothing more. */
const DEEPEST = 12;
const MOST_PARTS = 300;

/** It admits every value of the shape. Where the shape is circular or huge, it admits more. */
export function toSchema(root: Shape): JsonSchema {
  let parts = 0;

  function writeCase(each: Case, path: readonly Shape[]): JsonObject {
    const sub = (shape: Shape) => write(shape, path);
    if (each.kind === "timestamp" || each.kind === "duration") return { type: "string" };
    const schema: JsonObject = Object.assign({}, ...(each.rules ?? []).map((rule) => JSON.parse(rule)), boundsOf(each));
    schema.type = each.integer ? "integer" : each.kind;
    if (each.values && each.kind !== "null") schema.enum = each.values;
    if (each.prefix?.length) schema.prefixItems = each.prefix.map(sub);
    if (each.fields?.size) schema.properties = Object.fromEntries([...each.fields].map(([key, of]) => [key, sub(of)]));
    if (each.required?.length) schema.required = each.required;
    if (each.rest) schema[each.kind === "array" ? "items" : "additionalProperties"] = sub(each.rest);
    return schema;
  }

  function write(shape: Shape, path: readonly Shape[]): JsonSchema {
    const { cases } = shape;
    if (cases.length === 0) return false;
    if (path.includes(shape) || path.length > DEEPEST || ++parts > MOST_PARTS) return {};
    const written = declared(shape).map((each) => writeCase(each, [...path, shape]));
    const [only, ...others] = new Map(written.map((schema) => [JSON.stringify(schema), schema])).values();
    if (written.length === cases.length) return only && others.length === 0 ? only : { anyOf: [only, ...others] };
    // Properties with no type: they hold for objects, and other kinds stay possible.
    const alone = cases.length === KINDS.length && new Set(cases.map(({ kind }) => kind)).size === KINDS.length;
    if (!alone || written.length !== 1 || !only?.properties) return {};
    const { type: _, ...untyped } = only;
    return untyped;
  }

  return write(root, []);
}
