// The structure of a JSON Schema: where its subschemas are, what its references point at, and which draft it is.
// Everything that reads or rewrites schemas goes through here, so that a field named `type` is never taken for
// the keyword.

import { isObject, type JsonObject } from "../json.ts";
import type { JsonSchema } from "../operator.ts";
import { cut } from "../text/phrases.ts";

/** Draft 06 is read as 07, which only adds to it. */
export type Draft = 4 | 7 | 2019 | 2020;

export function draftOf(schema: JsonSchema): Draft {
  const named = isObject(schema) ? String(schema.$schema) : "";
  if (/draft-0[34]/.test(named)) return 4;
  if (/draft-0[67]/.test(named)) return 7;
  return named.includes("2019-09") ? 2019 : 2020;
}

export const isSchema = (value: unknown): value is JsonSchema => typeof value === "boolean" || isObject(value);

/** How each keyword holds its subschemas. `items` may also hold a list, and `dependencies` lists of names. */
export const HOLDS = new Map<string, "one" | "list" | "map">([
  ...["items", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else"]
    .concat("additionalProperties", "unevaluatedProperties", "propertyNames")
    .map((keyword) => [keyword, "one"] as const),
  ...["allOf", "anyOf", "oneOf", "prefixItems"].map((keyword) => [keyword, "list"] as const),
  ...["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"].map(
    (keyword) => [keyword, "map"] as const,
  ),
]);

/** The node with each of its direct subschemas changed; the same object when none was. */
export function mapSubschemas(
  node: JsonObject,
  change: (schema: JsonObject, keyword: string, key?: string) => JsonSchema,
): JsonObject {
  let result = node;
  for (const keyword in node) {
    const holds = HOLDS.get(keyword);
    const held = node[keyword];
    if (!holds || typeof held !== "object" || held === null) continue;
    let next: unknown = held;
    if (holds === "map" || Array.isArray(held)) {
      const before = Object.entries(held);
      const after = before.map(([key, item]) => [key, isObject(item) ? change(item, keyword, key) : item] as const);
      if (after.some(([, item], index) => item !== before[index]?.[1])) {
        next = Array.isArray(held) ? after.map(([, item]) => item) : Object.fromEntries(after);
      }
    } else next = change(held as JsonObject, keyword);
    if (next !== held) result = { ...result, [keyword]: next };
  }
  return result;
}

/** Whether `test` holds for the schema or for any schema written inside it. References are not followed. */
export function someSchema(schema: JsonSchema, test: (node: JsonObject) => boolean): boolean {
  let found = false;
  const visit = (node: JsonObject): JsonObject => {
    found ||= test(node);
    return found ? node : mapSubschemas(node, visit);
  };
  if (isObject(schema)) visit(schema);
  return found;
}

export const isPointer = (ref: string) => ref === "#" || ref.startsWith("#/");

/** What a reference such as `#/$defs/Invoice` points at; undefined when it is of another kind or leads nowhere. */
export function resolvePointer(root: JsonSchema, ref: string): JsonSchema | undefined {
  if (!isPointer(ref)) return undefined;
  let at: unknown = root;
  for (const part of ref.split("/").slice(1)) {
    const key = keyInReference(part);
    if (typeof at !== "object" || at === null || !Object.hasOwn(at, key)) return undefined;
    at = (at as JsonObject)[key];
  }
  return isSchema(at) ? at : undefined;
}

export const unescapePointer = (part: string) => part.replaceAll("~1", "/").replaceAll("~0", "~");

/** One step of a reference, which is a pointer inside a URI. */
export function keyInReference(part: string): string {
  try {
    return /[%~]/.test(part) ? unescapePointer(decodeURIComponent(part)) : part;
  } catch {
    return unescapePointer(part);
  }
}

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const propertiesOf = (node: JsonObject): JsonObject => (isObject(node.properties) ? node.properties : {});

/** The types that a node names; empty when it names none. */
export const typesOf = (node: JsonObject): string[] =>
  node.type === undefined ? [] : ([node.type].flat() as string[]);

/** The path of a field or an item, as `body.items[2].sku`. A name is cut short, as the caller may have made it up. */
export function fieldPath(parent: string, key: string | number): string {
  if (typeof key === "number") return `${parent}[${key}]`;
  const name = cut(key, 60);
  if (!/^[\p{L}\p{N}_$@…-]+$/u.test(name)) return `${parent}[${JSON.stringify(name)}]`;
  return parent ? `${parent}.${name}` : name;
}
