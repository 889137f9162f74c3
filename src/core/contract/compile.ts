// Turns a schema into a function, with ajv. Left to itself ajv compiles everything that a schema can reach, which
// for one operation of a large API is hundreds of definitions. So references and the branches of unions become
// keywords of our own, compiled when a value first gets there; that also keeps each branch's errors apart.

import { createRequire } from "node:module";
import type { Ajv, ErrorObject, KeywordDefinition, ValidateFunction } from "ajv";
import { canonicalJson, isObject, type JsonObject } from "../json.ts";
import type { JsonSchema } from "../operator.ts";
import { formats } from "./formats.ts";
import { countSteps } from "./guard.ts";
import { mendNode } from "./mend.ts";
import { compilePattern } from "./pattern.ts";
import {
  draftOf,
  isPointer,
  listOf,
  mapSubschemas,
  propertiesOf,
  resolvePointer,
  someSchema,
  typesOf,
} from "./schema.ts";
import { tagsOf } from "./tags.ts";

/** Null when the value fits. */
export type Check = (value: unknown) => ErrorObject[] | null;

/** What one of our keywords found wrong, as `params.fault` of its error. */
export type Fault =
  | { kind: "ref"; errors: ErrorObject[] }
  | { kind: "union"; branches: ErrorObject[][] }
  | { kind: "ambiguous" }
  | { kind: "repeat"; first: number; second: number }
  | { kind: "multiple"; of: number };
type Test = (value: unknown) => Fault | null;

const require = createRequire(import.meta.url);
const BUILDS = { 4: "ajv", 7: "ajv", 2019: "ajv/dist/2019.js", 2020: "ajv/dist/2020.js" };
const TESTS = "toolkernel:tests";

/** ajv compares every pair of items. */
const unique: Test = (value) => {
  const seen = new Map<string, number>();
  for (const [second, item] of listOf(value).entries()) {
    const text = canonicalJson(item);
    const first = seen.get(text);
    if (first !== undefined) return { kind: "repeat", first, second };
    seen.set(text, second);
  }
  return null;
};

/** ajv divides exactly, and so finds that 19.99 is no multiple of 0.01. */
const multiple =
  (of: number): Test =>
  (value) => {
    if (typeof value !== "number") return null;
    const times = value / of;
    const slack = Number.isInteger(of) ? 0 : Math.abs(times) * 2 * Number.EPSILON;
    return Math.abs(times - Math.round(times)) <= slack ? null : { kind: "multiple", of };
  };

const union =
  (checks: Check[], exactlyOne: boolean): Test =>
  (value) => {
    const branches: ErrorObject[][] = [];
    for (const check of checks) {
      const errors = check(value);
      if (errors) branches.push(errors);
      else if (!exactlyOne) return null;
    }
    const fitting = checks.length - branches.length;
    return fitting === 1 ? null : fitting === 0 ? { kind: "union", branches } : { kind: "ambiguous" };
  };

/** ajv nests the check of each field in that of the one before, which takes long to compile and at last overflows. */
const MOST_FIELDS = 100;
const FIELDS_IN_GROUP = 20;
const isWide = (node: JsonObject) => Object.keys(propertiesOf(node)).length > MOST_FIELDS;

const FEW_BRANCHES = 4;

const step: Test = () => {
  countSteps(1);
  return null;
};

const hasRef = (node: JsonObject) => node.$ref !== undefined;
const isTangled = (node: JsonObject) =>
  (typeof node.$ref === "string" && !isPointer(node.$ref)) ||
  (node.$dynamicRef ?? node.$recursiveRef ?? node.unevaluatedProperties ?? node.unevaluatedItems) !== undefined ||
  (node.$id !== undefined && someSchema(node, hasRef));

/** The operations of one API share their definitions, so each is looked through once. */
const tangled = new WeakMap<object, boolean>();

/** Whether ajv must see the whole schema at once: to resolve references by id, or to know what was evaluated. */
function needsWhole(root: JsonSchema): boolean {
  if (!isObject(root)) return false;
  const { $id, $defs, ...own } = root;
  return [own, ...Object.values($defs ?? {}).filter(isObject)].some((part) => {
    if (!tangled.has(part)) tangled.set(part, someSchema(part, isTangled));
    return tangled.get(part);
  });
}

/** Each schema has an ajv of its own, so that ids cannot clash and nothing outlives the schema. */
function createAjv(root: JsonSchema, allErrors: boolean, whole: boolean): Ajv {
  const draft = draftOf(root);
  const { default: Build, _ } = require(BUILDS[draft]) as { default: typeof Ajv; _: typeof import("ajv")._ };
  const tests: KeywordDefinition = {
    keyword: TESTS,
    error: { message: "", params: ({ params }) => _`{fault: ${params.fault}}` },
    code(cxt) {
      const test = cxt.gen.scopeValue("keyword", { ref: cxt.schema });
      const fault = cxt.gen.const("fault", _`${test}(${cxt.data})`);
      cxt.setParams({ fault });
      cxt.fail(_`${fault} !== null`);
    },
  };
  const regExp = (source: string) => {
    const pattern = compilePattern(source);
    return { test: (text: string) => pattern.test(text), toString: () => source };
  };
  return new Build({
    allErrors,
    meta: whole,
    validateSchema: false,
    strict: false,
    strictNumbers: true,
    ownProperties: true,
    inlineRefs: false,
    loopRequired: MOST_FIELDS,
    ignoreKeywordsWithRef: draft <= 7,
    verbose: true,
    messages: false,
    logger: false,
    formats,
    keywords: [tests],
    code: { optimize: false, regExp: Object.assign(regExp, { code: "pattern" }) },
  });
}

/** Compiles on first use, and throws then if it cannot. Call the result inside `bounded`. */
export function compile(root: JsonSchema, allErrors: boolean): Check {
  const draft = draftOf(root);
  const whole = needsWhole(root);
  const ajv = createAjv(root, allErrors, whole);
  const checks = new Map<JsonSchema, Check>();
  const identified = new Set<string>();

  function checkOf(schema: JsonSchema): Check {
    let check = checks.get(schema);
    if (check) return check;
    let validate: ValidateFunction | undefined;
    check = (value) => {
      validate ??= ajv.compile(isObject(schema) ? prepare(schema) : schema);
      return validate(value) ? null : (validate.errors as ErrorObject[]);
    };
    checks.set(schema, check);
    return check;
  }

  function follow(ref: string): Test {
    const target = resolvePointer(root, ref);
    if (target === undefined) throw new Error(`the schema refers to ${ref}, which it does not define`);
    const check = checkOf(target);
    return (value) => {
      countSteps(1);
      const errors = check(value);
      return errors && { kind: "ref", errors };
    };
  }

  function unionOf(schemas: JsonSchema[], exactlyOne: boolean): Test {
    const all = union(schemas.map(checkOf), exactlyOne);
    const tags = schemas.length > FEW_BRANCHES ? tagsOf(root, schemas) : undefined;
    if (!tags) return all;
    const { field, branches } = tags;
    const named = new Map(Array.from(branches, ([tag, own]) => [tag, union(own.map(checkOf), exactlyOne)]));
    const knowsTag = checkOf({ properties: { [field]: { enum: [...branches.keys()] } } });
    return (value) => {
      const tag = isObject(value) && Object.hasOwn(value, field) ? value[field] : undefined;
      if (typeof tag !== "string") return all(value);
      const test = named.get(tag);
      return test ? test(value) : { kind: "ref", errors: knowsTag(value) ?? [] };
    };
  }

  /** The fields in groups, each compiled when a value first has one of them. */
  function inGroups(properties: JsonObject): Test {
    const fields = Object.entries(properties);
    const groupOf = new Map<string, Check>();
    for (let at = 0; at < fields.length; at += FIELDS_IN_GROUP) {
      const group = fields.slice(at, at + FIELDS_IN_GROUP);
      const check = checkOf({ properties: Object.fromEntries(group) });
      for (const [name] of group) groupOf.set(name, check);
    }
    return (value) => {
      const groups = new Set(isObject(value) ? Object.keys(value).map((name) => groupOf.get(name)) : []);
      const errors = [...groups].flatMap((check) => check?.(value) ?? []);
      return errors.length === 0 ? null : { kind: "ref", errors };
    };
  }

  /** Generators repeat a shared schema with its id, which ajv refuses. */
  function isFirstWithId(original: JsonObject): boolean {
    const text = canonicalJson(original);
    return !identified.has(text) && Boolean(identified.add(text));
  }

  function prepare(original: JsonObject): JsonObject {
    // Draft 04 is compiled as 07, from which it differs in `id` and in the form of its exclusive bounds.
    const mended = mendNode(original, draft === 4 ? 7 : draft);
    const { $async, $schema, id, $id, nullable, uniqueItems, multipleOf, ...rest } = mended;
    let node: JsonObject = rest;
    const tests: Test[] = [];
    const refOnly = draft <= 7 && node.$ref !== undefined;
    if (whole) {
      const name = draft === 4 ? id : $id;
      if (typeof name === "string" && !refOnly && isFirstWithId(original)) node.$id = name;
    } else {
      const { $ref, $defs, definitions, $anchor, $dynamicAnchor, anyOf, oneOf, ...local } = refOnly
        ? ({ $ref: node.$ref } as JsonObject)
        : node;
      node = local;
      if (isWide(node)) {
        tests.push(inGroups(propertiesOf(node)));
        // The names stay, for `additionalProperties`.
        node.properties = Object.fromEntries(Object.keys(propertiesOf(node)).map((name) => [name, true]));
      }
      if (typeof $ref === "string") tests.push(follow($ref));
      if (anyOf) tests.push(unionOf(anyOf as JsonSchema[], false));
      if (oneOf) tests.push(unionOf(oneOf as JsonSchema[], true));
    }
    if (uniqueItems && !refOnly) tests.push(unique);
    if (multipleOf && !refOnly) tests.push(multiple(multipleOf as number));
    if (nullable && node.type) node.type = [...new Set([...typesOf(node), "null"])];
    if (Array.isArray(node.enum) && node.enum.length === 0) return { not: {} };

    node = mapSubschemas(node, prepare);
    if (whole && (node.$ref ?? node.$dynamicRef ?? node.$recursiveRef)) {
      tests.push(step);
      // Beside a reference, the older drafts would ignore the count.
      if (refOnly) {
        const { $ref, $defs, definitions } = node;
        node = { allOf: [{ $ref }], $defs, definitions };
      }
    }
    if (tests.length === 0) return node;
    const all = tests.reduce((first, next) => (value) => first(value) ?? next(value));
    return { ...node, [TESTS]: nullable ? (value: unknown) => (value === null ? null : all(value)) : all };
  }

  return checkOf(root);
}
