// Makes a value that fits a schema. It builds a likely one, asks the validator, and tries other choices until one
// passes, so what it returns is always valid. The author's own examples and defaults are tried first.

import { isObject, type JsonObject } from "../json.ts";
import type { JsonSchema } from "../operator.ts";
import { textMatching } from "./example-text.ts";
import { FORMATS } from "./formats.ts";
import { listOf, propertiesOf, resolvePointer, typesOf } from "./schema.ts";
import { validatorFor } from "./validate.ts";

export interface ExampleOptions {
  /** Fills in optional fields too, to a depth of four. By default only required ones are given. */
  optional?: boolean;
  /** Used for every string that has no pattern, format or list of values, cut or padded to its limits. */
  text?: string;
  /** How many items each array has, within its limits (1). */
  items?: number;
  /** Another seed makes other choices. The same seed gives the same value. */
  seed?: number;
}

const TRIES = 30;
const MOST_NODES = 20_000;
const OPTIONAL_DEPTH = 4;
const DEEPEST = 32;

function seeded(seed: number): () => number {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => {
    state = (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x297a2d39) | 0;
    return (state >>> 0) / 2 ** 32;
  };
}

const numberOr = (value: unknown, otherwise: number) => (typeof value === "number" ? value : otherwise);
const clamp = (value: number, least: unknown, most: unknown) =>
  Math.max(numberOr(least, -Infinity), Math.min(value, numberOr(most, Infinity)));

function merge(first: JsonObject, second: JsonObject): JsonObject {
  const merged = { ...first, ...second };
  const [mine, theirs] = [first, second].map((node) => ("const" in node ? [node.const] : (node.enum as unknown[])));
  if (mine && theirs) {
    const common = mine.filter((value) => theirs.includes(value));
    merged.enum = common.length > 0 ? common : mine;
    delete merged.const;
  }
  if (first.required && second.required) merged.required = [...listOf(first.required), ...listOf(second.required)];
  if (first.properties && second.properties) {
    const shared = Object.entries(propertiesOf(first)).map(([name, field]) => {
      const other = propertiesOf(second)[name];
      return [name, other === undefined ? field : { allOf: [field, other] }];
    });
    merged.properties = { ...propertiesOf(second), ...Object.fromEntries(shared) };
  }
  return merged;
}

function numberFor(node: JsonObject, integer: boolean, wanted: number): number {
  const open = (exclusive: unknown, bound: unknown) => (exclusive === true ? bound : exclusive);
  const above = numberOr(open(node.exclusiveMinimum, node.minimum), -Infinity);
  const below = numberOr(open(node.exclusiveMaximum, node.maximum), Infinity);
  const least = Math.max(above, numberOr(node.minimum, -Infinity));
  const most = Math.min(below, numberOr(node.maximum, Infinity));
  const step = numberOr(node.multipleOf, 1);
  const near = Math.round(clamp(wanted, least, most) / step);
  const fits = (value: number) => value >= least && value <= most && value > above && value < below;
  const steps = [near, near + 1, near - 1].map((times) => times * step);
  return steps.find((value) => fits(value) && (!integer || Number.isInteger(value))) ?? (least + most) / 2;
}

function typeFor(node: JsonObject): string {
  const types = typesOf(node);
  if (types.length > 0) return types.find((type) => type !== "null") ?? "null";
  if (node.properties ?? node.required ?? node.additionalProperties) return "object";
  if (node.items ?? node.prefixItems) return "array";
  return (node.minimum ?? node.maximum ?? node.multipleOf) === undefined ? "string" : "number";
}

function build(root: JsonSchema, options: ExampleOptions, attempt: number): unknown {
  const variant = (options.seed ?? 0) * TRIES + attempt;
  const random = seeded(variant);
  const pick = <Item>(items: Item[], turn = 0) =>
    items[((variant === 0 ? 0 : Math.floor(random() * items.length)) + turn) % items.length];
  let nodes = 0;

  /** One node that says what the schema and one choice among its branches say. */
  function flatten(schema: unknown, depth: number): JsonObject {
    if (!isObject(schema) || depth > DEEPEST || ++nodes > 10 * MOST_NODES) return {};
    const { $ref, allOf, anyOf, oneOf, ...own } = schema;
    const parts = [typeof $ref === "string" && resolvePointer(root, $ref), ...listOf(allOf)];
    for (const branches of [listOf(anyOf), listOf(oneOf)]) {
      const filled = branches.filter((branch) => !isObject(branch) || branch.type !== "null");
      // Deep in a recursive schema, null is the way out.
      parts.push(pick(depth > 2 * OPTIONAL_DEPTH || filled.length === 0 ? branches : filled));
    }
    if (attempt > 0 && own.if) parts.push(...(random() < 0.5 ? [own.if, own.then] : [own.else]));
    return parts.filter(isObject).reduce<JsonObject>((node, part) => merge(node, flatten(part, depth + 1)), own);
  }

  function text(node: JsonObject, turn: number): string {
    const format = FORMATS[String(node.format)];
    if (format && (attempt % 2 === 0 || !node.pattern)) return format.example;
    if (typeof node.pattern === "string") {
      const stretch = attempt % 3 === 2 ? numberOr(node.minLength, 0) : Math.floor(random() * 6);
      return textMatching(node.pattern, random, stretch + turn);
    }
    if (node.format === "byte" || node.contentEncoding === "base64") return "dGVzdA==";
    const chars = [...`${turn || ""}${options.text ?? "test"}`];
    const length = Math.min(clamp(chars.length, node.minLength, node.maxLength), 1e6);
    return chars.slice(0, length).join("") + "x".repeat(Math.max(0, length - chars.length));
  }

  function object(node: JsonObject, depth: number): JsonObject {
    const fields = propertiesOf(node);
    const names = new Set(listOf(node.required) as string[]);
    const wantsAll = options.optional && depth < OPTIONAL_DEPTH;
    for (const [name, field] of Object.entries(fields)) {
      // Later tries leave some out, since optional fields may exclude each other.
      const wanted = wantsAll && nodes < MOST_NODES && (attempt < TRIES / 3 || random() > attempt / TRIES);
      if (field !== false && (wanted || names.size < numberOr(node.minProperties, 0))) names.add(name);
    }
    while (names.size < Math.min(numberOr(node.minProperties, 0), 1000)) names.add(`key${names.size}`);
    const needs = Object.entries({ ...(node.dependencies as object), ...(node.dependentRequired as object) });
    for (const [name, others] of needs) if (names.has(name)) for (const other of listOf(others)) names.add(`${other}`);
    const schemaOf = (name: string) => (Object.hasOwn(fields, name) ? fields[name] : node.additionalProperties);
    return Object.fromEntries([...names].map((name) => [name, value(schemaOf(name), depth + 1, 0)]));
  }

  function array(node: JsonObject, depth: number): unknown[] {
    const leading = listOf(node.prefixItems ?? node.items);
    const usual = depth > OPTIONAL_DEPTH || nodes > MOST_NODES ? 0 : (options.items ?? 1);
    const item = Array.isArray(node.items) ? node.additionalItems : (node.items ?? node.contains);
    const distinct = node.uniqueItems ? listOf(flatten(item, depth).enum).length || undefined : undefined;
    const wanted = Math.min(leading.length || usual, distinct ?? Infinity);
    const length = Math.min(clamp(wanted, node.minItems, node.maxItems), MOST_NODES);
    return Array.from({ length }, (_, index) => value(leading[index] ?? item, depth + 1, index));
  }

  /** `turn` tells the items of one array apart. */
  function value(schema: unknown, depth: number, turn: number): unknown {
    if (depth > DEEPEST || nodes > 10 * MOST_NODES) return null;
    const node = flatten(schema, depth);
    if ("const" in node) return node.const;
    const type = typeFor(node);
    const given = [...listOf(node.examples), node.example, node.default].filter((one) => (one ?? "") !== "");
    const shaped = type === "string" ? options.text : /array|object/.test(type) && (options.items ?? options.optional);
    if (given.length > 0 && attempt === 0 && turn === 0 && !shaped) return given[0];
    if (Array.isArray(node.enum)) return pick(node.enum, turn);
    if (type === "object") return object(node, depth);
    if (type === "array") return array(node, depth);
    if (type === "string") return text(node, turn);
    if (type === "boolean") return pick([false, true], turn);
    return type === "null" ? null : numberFor(node, type === "integer", 1 + turn + (variant % 7));
  }

  return value(root, 0, 0);
}

/** A value that fits the schema; undefined when none was found. */
export function exampleOf(schema: JsonSchema, options: ExampleOptions = {}): unknown {
  const validate = validatorFor(schema);
  for (let attempt = 0; attempt < TRIES; attempt++) {
    const value = build(schema, options, attempt);
    if (!validate(value).issues) return value;
  }
  return undefined;
}
