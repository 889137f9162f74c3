// Reads a JSON Schema of any draft as a shape. A keyword that is not understood widens the shape and is named in
// `unread`, so that nothing is ever proved from it.

import { canonicalJson, isObject, type JsonObject } from "../../json.ts";
import type { JsonSchema } from "../../operator.ts";
import { ANY, type Case, KINDS, meetAll, NEVER, ofValues, Shape, unreadCases } from "./shape.ts";

interface Place {
  /** What `#` refers to. */
  root: JsonObject;
  /** 4, 6, 7, 2019 or 2020. */
  draft: number;
  shapes: Map<JsonObject, Shape>;
}

const UNREAD: Partial<Record<Case["kind"], string[]>> = {
  string: ["formatMinimum", "formatMaximum", "formatExclusiveMinimum", "formatExclusiveMaximum"],
  array: ["contains", "unevaluatedItems"],
  object: ["patternProperties", "dependencies", "dependentRequired", "dependentSchemas", "unevaluatedProperties"],
};
const UNREAD_ANYWHERE = ["if", "$dynamicRef", "$recursiveRef"];
const ANNOTATION = /^(\$(ref|schema|id|defs|comment)|definitions|title|description|default|examples?|deprecated|x-.*)$/;

const roots = new WeakMap<JsonObject, Shape>();
const origins = new WeakMap<Shape, { schema: JsonObject; place: Place; text?: string }>();

const number = (value: unknown) => (typeof value === "number" ? value : undefined);
const hasOwnBase = (schema: JsonObject, draft: number) =>
  /^[^#]/.test(String(schema[draft === 4 ? "id" : "$id"] ?? ""));

function resolve(reference: string, place: Place): Shape | undefined {
  if (reference !== "#" && !reference.startsWith("#/")) return undefined;
  let target: unknown = place.root;
  for (const step of reference.split("/").slice(1)) {
    if (typeof target !== "object" || target === null) return undefined;
    if (target !== place.root && typeof (target as JsonObject).$id === "string") return undefined;
    const name = new URLSearchParams(`=${step.replace(/[+&]/g, encodeURIComponent)}`).get("") ?? step;
    target = (target as JsonObject)[name.replaceAll("~1", "/").replaceAll("~0", "~")];
  }
  return isObject(target) || typeof target === "boolean" ? shapeAt(target, place) : undefined;
}

function constraints(kind: Case["kind"], schema: JsonObject, place: Place): Partial<Case> {
  const sub = (value: unknown) => (value === undefined ? undefined : shapeAt(value, place));
  const rules = (...keywords: string[]) =>
    keywords.filter((name) => schema[name]).map((name) => JSON.stringify({ type: kind, [name]: schema[name] }));
  switch (kind) {
    case "number":
      return {
        min: number(schema.minimum),
        max: number(schema.maximum),
        above: number(schema.exclusiveMinimum === true ? schema.minimum : schema.exclusiveMinimum),
        below: number(schema.exclusiveMaximum === true ? schema.maximum : schema.exclusiveMaximum),
        rules: rules("multipleOf", "format"),
      };
    case "string":
      return { min: number(schema.minLength), max: number(schema.maxLength), rules: rules("pattern", "format") };
    case "array": {
      const listed = Array.isArray(schema.items);
      const prefix = listed ? schema.items : place.draft === 2020 ? schema.prefixItems : undefined;
      return {
        min: number(schema.minItems),
        max: number(schema.maxItems),
        rules: rules("uniqueItems"),
        prefix: Array.isArray(prefix) ? prefix.map((item) => shapeAt(item, place)) : undefined,
        rest: sub(listed ? schema.additionalItems : schema.items),
      };
    }
    case "object": {
      const { properties, required, propertyNames = { type: "string" } } = schema;
      const listed = isObject(properties) ? Object.entries(properties) : [];
      return {
        min: number(schema.minProperties),
        max: number(schema.maxProperties),
        fields: new Map(listed.map(([name, field]) => [name, shapeAt(field, place)])),
        required: Array.isArray(required) ? required : undefined,
        rest: schema.patternProperties ? ANY : sub(schema.additionalProperties),
        ...(canonicalJson(propertyNames) !== '{"type":"string"}' && { unread: "propertyNames" }),
      };
    }
    default:
      return {};
  }
}

function ownCases(schema: JsonObject, place: Place): Case[] {
  const types = schema.type === undefined ? undefined : [schema.type, schema.nullable === true && "null"].flat();
  const implied = schema.properties ? "object" : schema.items ? "array" : undefined;
  return KINDS.flatMap((kind) => {
    const integer = kind === "number" && types?.includes("integer") && !types.includes("number");
    if (types && !types.includes(kind) && !integer) return [];
    const unread = [...UNREAD_ANYWHERE, ...(UNREAD[kind] ?? [])].find((keyword) => keyword in schema);
    const excludes = schema.not === undefined ? undefined : [shapeAt(schema.not, place)];
    const undeclared = !types && kind !== implied;
    return [{ kind, undeclared, integer, unread, excludes, ...constraints(kind, schema, place) }];
  });
}

function casesOf(schema: JsonObject, place: Place): readonly Case[] {
  const branches = (list: unknown) => (Array.isArray(list) ? list.map((branch) => shapeAt(branch, place)) : []);
  const all: (readonly Case[])[] = [ownCases(schema, place), ...branches(schema.allOf).map(({ cases }) => cases)];
  if (typeof schema.$ref === "string") {
    const target = resolve(schema.$ref, place)?.cases ?? unreadCases("$ref");
    if (Object.keys(schema).every((keyword) => ANNOTATION.test(keyword))) return target;
    // Older drafts ignore what stands beside a reference, and some validators apply it all the same.
    if (place.draft < 2019) return meetAll(target, unreadCases("$ref"));
    all.push(target);
  }
  if (Array.isArray(schema.enum)) all.push(ofValues(schema.enum).cases);
  if ("const" in schema) all.push(place.draft === 4 ? unreadCases("const") : ofValues([schema.const]).cases);
  if (schema.anyOf) all.push(branches(schema.anyOf).flatMap(({ cases }) => cases));
  if (schema.oneOf) {
    const alone = (branch: Shape, index: number, each: Shape[]) =>
      branch.cases.map((one) => ({ ...one, excludes: [...(one.excludes ?? []), ...each.toSpliced(index, 1)] }));
    all.push(branches(schema.oneOf).flatMap(alone));
  }
  return all.reduce(meetAll);
}

function shapeAt(schema: unknown, outer: Place): Shape {
  if (!isObject(schema)) return schema === false ? NEVER : ANY;
  let shape = outer.shapes.get(schema);
  if (!shape) {
    const place = hasOwnBase(schema, outer.draft) ? { ...outer, root: schema } : outer;
    shape = new Shape(() => casesOf(schema, place));
    outer.shapes.set(schema, shape);
    origins.set(shape, { schema, place });
  }
  return shape;
}

/** No schema at all admits any value. */
export function shapeOf(schema: JsonSchema | undefined): Shape {
  if (!isObject(schema)) return schema === false ? NEVER : ANY;
  const draft = Number(/draft[-/](0[467]|2019)/.exec(String(schema.$schema))?.[1] ?? 2020);
  const shape = roots.get(schema) ?? shapeAt(schema, { root: schema, draft, shapes: new Map() });
  roots.set(schema, shape);
  return shape;
}

/** Whether two shapes were read from the same text, references included. That proves even what is `unread`. */
export function sameSchema(a: Shape, b: Shape): boolean {
  const pairs = new Map<Shape | undefined, Shape | undefined>([[a, b]]);
  for (const [one, other] of pairs) {
    if (one && one === other) continue;
    const [x, y] = [one && origins.get(one), other && origins.get(other)];
    if (!x || !y || x.place.draft !== y.place.draft) return false;
    x.text ??= canonicalJson(x.schema);
    y.text ??= canonicalJson(y.schema);
    if (x.text !== y.text || /"\$(dynamic|recursive)Ref"/.test(x.text)) return false;
    for (const [, quoted = ""] of x.text.matchAll(/"\$ref":("(?:\\.|[^"\\])*")/g)) {
      const [from, to] = [resolve(JSON.parse(quoted), x.place), resolve(JSON.parse(quoted), y.place)];
      if (pairs.has(from) && pairs.get(from) !== to) return false;
      pairs.set(from, to);
    }
  }
  return true;
}
