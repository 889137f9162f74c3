// Reads a JSON Schema of any draft as a shape. A keyword that is not understood widens the shape and is named in
// `unread`, so that nothing is ever proved from it.

import { hash } from "node:crypto";
import { canonicalJson, isObject, type JsonObject } from "../../json.ts";
import type { JsonSchema } from "../../operator.ts";
import { mendNode } from "../mend.ts";
import { type Draft, draftOf, resolvePointer, someSchema } from "../schema.ts";
import { ANY, type Case, KINDS, meetAll, NEVER, ofValues, Shape, unreadCases } from "./shape.ts";

interface Place {
  root: JsonObject;
  draft: Draft;
  loose: boolean;
  /** Some part has an id of its own, so that `#` means different things in different places. */
  rebased?: boolean;
  shapes: Map<JsonObject, Shape>;
}

/** The text that a shape was read from, and what its references lead to. */
interface Source {
  digest: string;
  targets: (Shape | undefined)[];
}

const UNREAD: Partial<Record<Case["kind"], string[]>> = {
  string: ["formatMinimum", "formatMaximum", "formatExclusiveMinimum", "formatExclusiveMaximum"],
  array: ["contains", "unevaluatedItems"],
  object: ["patternProperties", "dependencies", "dependentRequired", "dependentSchemas", "unevaluatedProperties"],
};
const UNREAD_ANYWHERE = ["if", "$dynamicRef", "$recursiveRef"];
const ANNOTATION = /^(\$(ref|schema|id|defs|comment)|definitions|title|description|default|examples?|deprecated|x-.*)$/;

const roots = { strict: new WeakMap<JsonObject, Shape>(), loose: new WeakMap<JsonObject, Shape>() };
const origins = new WeakMap<Shape, { schema: JsonObject; place: Place; source?: Source }>();

const number = (value: unknown) => (typeof value === "number" ? value : undefined);

function resolve(reference: string, place: Place): Shape | undefined {
  const { root, draft } = place;
  place.rebased ??= someSchema(
    root,
    (node) => node !== root && /^[^#]/.test(String(node[draft === 4 ? "id" : "$id"] ?? "")),
  );
  const target = place.rebased ? undefined : resolvePointer(root, reference);
  return target === undefined ? undefined : shapeAt(target, place);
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
        above: number(schema.exclusiveMinimum),
        below: number(schema.exclusiveMaximum),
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
        unsure: place.loose ? listed.map(([name]) => name) : undefined,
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
  if ("const" in schema) all.push(ofValues([schema.const]).cases);
  if (schema.anyOf) all.push(branches(schema.anyOf).flatMap(({ cases }) => cases));
  if (schema.oneOf) {
    const alone = (branch: Shape, index: number, each: Shape[]) =>
      branch.cases.map((one) => ({ ...one, excludes: [...(one.excludes ?? []), ...each.toSpliced(index, 1)] }));
    all.push(branches(schema.oneOf).flatMap(alone));
  }
  const cases = all.reduce(meetAll);
  const lostNull = schema.nullable === true && !cases.some(({ kind }) => kind === "null");
  return lostNull ? [...cases, { kind: "null", unread: "nullable" }] : cases;
}

function shapeAt(schema: unknown, place: Place): Shape {
  if (!isObject(schema)) return schema === false ? NEVER : ANY;
  let shape = place.shapes.get(schema);
  if (!shape) {
    shape = new Shape(() => casesOf(mendNode(schema, place.draft === 4 ? 7 : place.draft), place));
    place.shapes.set(schema, shape);
    origins.set(shape, { schema, place });
  }
  return shape;
}

/** No schema at all admits any value. A `loose` one is not enforced, so its optional fields are `unsure`. */
export function shapeOf(schema: JsonSchema | undefined, loose = false): Shape {
  if (!isObject(schema)) return schema === false ? NEVER : ANY;
  const known = loose ? roots.loose : roots.strict;
  const shape =
    known.get(schema) ?? shapeAt(schema, { root: schema, draft: draftOf(schema), loose, shapes: new Map() });
  known.set(schema, shape);
  return shape;
}

function sourceOf(shape: Shape | undefined): Source | undefined {
  const origin = shape && origins.get(shape);
  if (!origin || origin.source) return origin?.source;
  const text = `${origin.place.draft}${canonicalJson(origin.schema)}`;
  const references = [...text.matchAll(/"\$(ref|dynamicRef|recursiveRef)":("(?:\\.|[^"\\])*")/g)];
  const targets = references.map(([, keyword, to = ""]) =>
    keyword === "ref" ? resolve(JSON.parse(to), origin.place) : undefined,
  );
  origin.source = { digest: hash("sha256", text), targets };
  return origin.source;
}

/** Whether two shapes were read from the same text, references included. That proves even what is `unread`. */
export function sameSchema(a: Shape, b: Shape): boolean {
  const pairs = new Map<Shape | undefined, Shape | undefined>([[a, b]]);
  for (const [one, other] of pairs) {
    if (one && one === other) continue;
    const [x, y] = [sourceOf(one), sourceOf(other)];
    if (!x || !y || x.digest !== y.digest) return false;
    for (const [index, target] of x.targets.entries()) {
      if (pairs.has(target) && pairs.get(target) !== y.targets[index]) return false;
      pairs.set(target, y.targets[index]);
    }
  }
  return true;
}
