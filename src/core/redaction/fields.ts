// `mask` and `omit`: fields hidden by name. A path matches wherever it fits, because the same record comes back
// alone, in a list, in an error and as JSON inside a text block, and a miss would be a leak.

import { propertiesOf, resolvePointer } from "../contract/schema.ts";
import { isObject, type JsonObject } from "../json.ts";
import { jsonEscaped } from "./encodings.ts";
import { Needles, REDACTED } from "./needles.ts";
import { DROP, isBinary, rewrite, rewriteDocument } from "./rewrite.ts";

/** The rest of each path that the keys so far have begun. */
type Begun = readonly (readonly string[])[];

const ROOTS = new Set(["$", "input", "result", "output"]);
const SUBSCHEMAS = ["items", "prefixItems", "allOf", "anyOf", "oneOf", "then", "else"];
const SHORTEST_HIDDEN = 3;

function collect(value: unknown, found: string[]): void {
  if (typeof value === "string" || typeof value === "number") found.push(String(value));
  else if (typeof value === "object" && value !== null) for (const item of Object.values(value)) collect(item, found);
}

export class Fields {
  readonly #paths: Begun;
  /** Paths written as in an expression, such as `result.id`, also match from the top without their first word. */
  readonly #fromTop: Begun;
  /** The keys that can begin a path. */
  readonly #firsts: ReadonlySet<string | undefined>;

  constructor(paths: readonly string[]) {
    this.#paths = paths.map((path) =>
      path
        .replace(/\[[\d*]*\]/g, "")
        .split(".")
        .filter(Boolean),
    );
    this.#fromTop = this.#paths.filter(([first = "", next]) => next && ROOTS.has(first)).map((path) => path.slice(1));
    this.#firsts = new Set(this.#paths.map(([first]) => first));
  }

  /** The value without these fields; itself when it has none. `found` collects what was hidden, as text. */
  remove(value: unknown, found?: string[]): unknown {
    return this.#paths.length === 0 ? value : this.#hide(value, this.#fromTop, DROP, found);
  }

  /** As `remove`, but each field stays, with a mark in place of its value. */
  mask(value: unknown, found?: string[]): unknown {
    return this.#paths.length === 0 ? value : this.#hide(value, this.#fromTop, REDACTED, found);
  }

  /** A schema that a value still fits after `remove`. */
  removeFromSchema(schema: JsonObject): JsonObject {
    if (this.#paths.length === 0) return schema;
    const copy: JsonObject = JSON.parse(JSON.stringify(schema));
    // A definition may be reached by several routes, and lose a field on only some of them.
    const routes = new Map<JsonObject, Map<string, Begun>>();
    const visit = (node: unknown, begun: Begun): void => {
      if (Array.isArray(node)) for (const item of node) visit(item, begun);
      if (!isObject(node)) return;
      const seen = routes.get(node) ?? new Map<string, Begun>();
      const route = JSON.stringify(begun);
      if (seen.has(route)) return;
      routes.set(node, seen.set(route, begun));
      if (typeof node.$ref === "string") visit(resolvePointer(copy, node.$ref), begun);
      for (const keyword of SUBSCHEMAS) visit(node[keyword], begun);
      const named = Object.entries(propertiesOf(node));
      const unnamed = [node.additionalProperties, Object.values(node.patternProperties ?? {})];
      for (const [key, field] of [...named, ["*", unnamed] as const]) {
        const next = this.#step(begun, key);
        if (next !== true) visit(field, next);
      }
    };
    visit(copy, this.#fromTop);
    for (const [node, seen] of routes) {
      const fates = (key: string) => Array.from(seen.values(), (begun) => this.#step(begun, key) === true);
      if (Array.isArray(node.required)) node.required = node.required.filter((key) => !fates(key).includes(true));
      if (!isObject(node.properties)) continue;
      for (const key of Object.keys(node.properties)) if (!fates(key).includes(false)) delete node.properties[key];
    }
    return copy;
  }

  /** True when `key` completes a path. A key with dots in it counts as that many keys. */
  #step(begun: Begun, key: string): Begun | true {
    if (begun.length === 0 && !this.#firsts.has(key) && !this.#firsts.has("*") && !key.includes(".")) return begun;
    let rests = begun;
    for (const part of key.includes(".") ? key.split(".") : [key]) {
      const next: (readonly string[])[] = [];
      for (const path of rests.length === 0 ? this.#paths : [...rests, ...this.#paths]) {
        if (path[0] !== part && path[0] !== "*") continue;
        if (path.length === 1) return true;
        next.push(path.slice(1));
      }
      rests = next;
    }
    return rests;
  }

  #hide(value: unknown, begun: Begun, mark: unknown, found: string[] | undefined): unknown {
    if (typeof value === "string") {
      return rewriteDocument(value, (inner) => this.#hide(inner, [...begun, ...this.#fromTop], mark, found)) ?? value;
    }
    if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
    return rewrite(value, (item, key) => {
      const next = key === undefined ? begun : this.#step(begun, key);
      if (next !== true) return this.#hide(item, next, mark, found);
      if (found) collect(item, found);
      return mark;
    });
  }
}

function needlesOf(found: string[]): Needles {
  const texts = new Set(found.filter((text) => text.length >= SHORTEST_HIDDEN));
  for (const text of [...texts]) texts.add(jsonEscaped(text));
  return new Needles().add(Array.from(texts, (text) => ({ text })));
}

/** Hides the values that `Fields` found where prose repeats them. Keys, and the shape of content blocks, stay. */
export function hideValues<T>(value: T, found: string[]): T {
  if (!found.some((text) => text.length >= SHORTEST_HIDDEN)) return value;
  // Often there is no prose, and nothing to build this for.
  let needles: Needles | undefined;
  const hide = (item: unknown, key?: string, holder: object = {}): unknown => {
    if (typeof item === "object" && item !== null) return ArrayBuffer.isView(item) ? item : rewrite(item, hide);
    if (typeof item !== "string" || key === "type" || key === "mimeType" || isBinary(holder, key)) return item;
    needles ??= needlesOf(found);
    const hidden = needles.replace(item);
    return hidden === item ? item : (rewriteDocument(item, hide) ?? hidden);
  };
  return hide(value) as T;
}
