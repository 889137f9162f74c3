// What changed between two contracts, field by field, and what each change means for a caller who knows only the
// older one. The rule: whatever was sent before must still be taken, and whatever comes back must be something that
// was promised. What cannot be shown to keep that rule is breaking.

import { mismatches } from "../../core/contract/compare.ts";
import { fieldPath, listOf, propertiesOf, resolvePointer } from "../../core/contract/schema.ts";
import { canonicalJson, isObject, type JsonObject } from "../../core/json.ts";
import type { Contract, Hints, JsonSchema } from "../../core/operator.ts";
import { cut } from "../../core/text/phrases.ts";

/** From the most serious to the least. */
const CLASSES = ["breaking", "loosened", "reworded", "compatible"] as const;
export type ChangeClass = (typeof CLASSES)[number];

export interface Difference {
  class: ChangeClass;
  /** Such as `description`, `hints.readOnlyHint` or `input.body.amount`. */
  path: string;
  message: string;
  before?: unknown;
  after?: unknown;
}

/** Keywords that check nothing, and tell a reader what a field means. */
const WORDING = ["description", "title", "default", "examples", "example", "deprecated", "$comment"];
const UNIONS = ["anyOf", "oneOf", "allOf"];
const FRAME = ["$schema", "$id", "$defs", "definitions"];

const same = (a: unknown, b: unknown) =>
  a === b || (a !== undefined && b !== undefined && canonicalJson(a) === canonicalJson(b));
const without = (node: JsonObject, keywords: string[]) =>
  Object.fromEntries(Object.entries(node).filter(([keyword]) => !keywords.includes(keyword)));
const keysOf = (...objects: object[]) => [...new Set(objects.flatMap(Object.keys))];
const brief = (value: unknown) => cut(JSON.stringify(value) ?? "nothing", 120);

/** The node with what it refers to laid under it, where the two do not overlap. */
function expand(root: JsonObject, schema: unknown): JsonObject {
  let node: JsonObject = isObject(schema) ? schema : schema === false ? { not: {} } : {};
  for (let hops = 0; typeof node.$ref === "string" && hops < 16; hops++) {
    const { $ref, ...own } = node;
    const target = resolvePointer(root, node.$ref);
    if (!isObject(target) || Object.keys(without(own, [...WORDING, ...FRAME, "type"])).some((key) => key in target))
      break;
    node = { ...target, ...own };
  }
  return without(node, FRAME);
}

function schemaDifferences(side: "input" | "output", oldRoot: JsonObject, newRoot: JsonObject): Difference[] {
  const found: Difference[] = [];
  const seen = new Set<string>();
  const waiting: [unknown, unknown, string][] = [[oldRoot, newRoot, side]];
  const add = (kind: ChangeClass, path: string, message: string, before?: unknown, after?: unknown) =>
    found.push({ class: kind, path, message, before, after });
  const standalone = (node: JsonObject, { $schema, $defs, definitions }: JsonObject): JsonSchema =>
    Object.fromEntries(
      Object.entries({ $schema, $defs, definitions, ...node }).filter(([, item]) => item !== undefined),
    );
  const gaps = (before: JsonObject, after: JsonObject) => {
    const [older, newer] = [standalone(before, oldRoot), standalone(after, newRoot)];
    return side === "input" ? mismatches(older, newer) : mismatches(newer, older);
  };

  function fields(before: JsonObject, after: JsonObject, path: string): void {
    const [had, has] = [propertiesOf(before), propertiesOf(after)];
    const [needed, needs] = [new Set(listOf(before.required)), new Set(listOf(after.required))];
    for (const name of new Set([...keysOf(had, has), ...needed, ...needs] as string[])) {
      const at = fieldPath(path, name);
      const [was, is] = [Object.hasOwn(had, name), Object.hasOwn(has, name)];
      if (was && !is) add("breaking", at, "was removed", had[name]);
      else if (is && !was) {
        const breaks = side === "input" ? needs.has(name) && !needed.has(name) : before.additionalProperties === false;
        const why = side === "input" ? "and is required" : "and the pinned schema allows no other fields";
        add(breaks ? "breaking" : "compatible", at, breaks ? `was added, ${why}` : "was added", undefined, has[name]);
        if (isObject(before.additionalProperties)) waiting.push([before.additionalProperties, has[name], at]);
      } else {
        const required = needs.has(name);
        if (required !== needed.has(name)) {
          add(
            required === (side === "input") ? "breaking" : "compatible",
            at,
            `is now ${required ? "required" : "optional"}`,
          );
        }
        if (was) waiting.push([had[name], has[name], at]);
      }
    }
  }

  /** Queues the subschemas that answer to each other, and returns the keywords that this accounts for. */
  function descend(before: JsonObject, after: JsonObject, path: string): string[] {
    const done = ["properties", "required"];
    fields(before, after, path);
    for (const [keyword, suffix] of [
      ["items", "[]"],
      ["additionalProperties", ".*"],
    ] as const) {
      if (!isObject(before[keyword]) || !isObject(after[keyword])) continue;
      waiting.push([before[keyword], after[keyword], path + suffix]);
      done.push(keyword);
    }
    for (const keyword of UNIONS) {
      const [older, newer] = [listOf(before[keyword]), listOf(after[keyword])];
      if (older.length !== newer.length) continue;
      // Branches may have changed places: those that are written alike are paired first.
      const [olds, news] = [older, newer].map(
        (branches) => new Map(branches.map((each) => [canonicalJson(each), each])),
      );
      if (olds?.size !== older.length || news?.size !== newer.length) continue;
      const fresh = [...news].filter(([text]) => !olds.has(text)).reverse();
      for (const [text, branch] of olds) waiting.push([branch, news.get(text) ?? fresh.pop()?.[1], path]);
      done.push(keyword);
    }
    return done;
  }

  for (const [older, newer, path] of waiting) {
    if ([older, newer].some((node) => isObject(node) && node.$ref !== undefined)) {
      const pair = canonicalJson([older, newer].map((node) => (isObject(node) ? without(node, FRAME) : node)));
      if (seen.has(pair)) continue;
      seen.add(pair);
    }
    const [before, after] = [expand(oldRoot, older), expand(newRoot, newer)];
    for (const keyword of WORDING.filter((each) => !same(before[each], after[each]))) {
      add("reworded", path, `its ${keyword} changed`, before[keyword], after[keyword]);
    }
    // A field that became a union, or stopped being one, is compared as a whole.
    const reshaped = [...UNIONS, "$ref"].some((keyword) => keyword in before !== keyword in after);
    const done = [...WORDING, ...(reshaped ? [] : descend(before, after, path))];
    const [was, is] = [without(before, done), without(after, done)];
    const changed = keysOf(was, is).filter((keyword) => !same(was[keyword], is[keyword]));
    // What was not descended into may refer to a definition that changed.
    if (changed.length === 0 && !JSON.stringify(was).includes('"$ref"')) continue;
    // Callers were never told of other fields, so refusing them takes nothing away.
    const closes = side === "input" && was.additionalProperties === undefined && is.additionalProperties === false;
    const [gap] = gaps(was, closes ? without(is, ["additionalProperties"]) : is);
    const told = changed.map((keyword) => `${keyword} went from ${brief(was[keyword])} to ${brief(is[keyword])}`);
    if (gap || told.length > 0) add(gap ? "breaking" : "compatible", path, told.join("; ") || `${gap?.message}`);
  }
  return found;
}

/** The value of each hint that asks for less care. */
const RELAXED = { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false };

function hintClass(name: string, before: unknown, after: unknown): ChangeClass {
  // The pinned hints would go on treating it as a read, or as of medium risk, when it says that it no longer is.
  if ((name === "readOnlyHint" && before === true) || (name === "destructiveHint" && after === true)) return "breaking";
  if (!Object.hasOwn(RELAXED, name)) return "reworded";
  const relaxed = after === RELAXED[name as keyof typeof RELAXED] || (name === "destructiveHint" && before === true);
  return relaxed ? "loosened" : "compatible";
}

function hintDifferences(before: Hints = {}, after: Hints = {}): Difference[] {
  return keysOf(before, after)
    .filter((name) => !same(before[name], after[name]))
    .map((name) => ({
      class: hintClass(name, before[name], after[name]),
      path: `hints.${name}`,
      message: `went from ${brief(before[name])} to ${brief(after[name])}`,
    }));
}

/** The most serious first. Empty when the contracts differ only in how they are written. */
export function differences(before: Contract, after: Contract): Difference[] {
  const reworded = (path: string, was: unknown, is: unknown): Difference[] =>
    same(was, is) ? [] : [{ class: "reworded", path, message: "changed", before: was, after: is }];
  const [extras = {}, newExtras = {}] = [before.extras, after.extras];
  const found = [
    ...reworded("description", before.description, after.description),
    ...hintDifferences(before.hints, after.hints),
    ...schemaDifferences("input", before.input, after.input),
    ...keysOf(extras, newExtras).flatMap((name) => reworded(name, extras[name], newExtras[name])),
  ];
  if (before.output && after.output) found.push(...schemaDifferences("output", before.output, after.output));
  else if (before.output) found.push({ class: "breaking", path: "output", message: "no longer has a schema" });
  else if (after.output) found.push({ class: "compatible", path: "output", message: "now has a schema" });
  return found.sort((a, b) => CLASSES.indexOf(a.class) - CLASSES.indexOf(b.class));
}
