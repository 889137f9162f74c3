// Expressions work on the JSON that they are given, with no conversion on the way in or out. Three other kinds of
// value exist only in mid-expression (exact numbers, timestamps, durations); `undefined` is an absent optional.

import { isExact, isObject, type JsonObject, markExact, setField, textOf } from "../json.ts";
import { withArticle } from "../text/phrases.ts";
import { compareNumbers, Exact, isNumeric } from "./numbers.ts";

export class Duration {
  readonly ms: number;

  constructor(ms: number) {
    this.ms = ms;
  }
}

export type Kind = "null" | "boolean" | "number" | "string" | "array" | "object" | "timestamp" | "duration";

export function kindOf(value: unknown): Kind | "absent" {
  const type = typeof value;
  if (type === "string" || type === "number" || type === "boolean") return type;
  if (value === undefined) return "absent";
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  if (value instanceof Exact) return "number";
  return value instanceof Date ? "timestamp" : value instanceof Duration ? "duration" : "object";
}

/** A kind as a message names it. */
export const aKind = (kind: string) => (kind === "null" || kind === "absent" ? kind : withArticle(kind));

export function read(holder: object, key: string | number): unknown {
  if (!Object.hasOwn(holder, key)) return undefined;
  const value = (holder as JsonObject)[key];
  if (typeof value === "string") return value.length > 15 && isExact(holder, String(key)) ? new Exact(value) : value;
  // A function's result may hold a Date, which is text once it has been recorded. Both must read alike.
  return value instanceof Date ? value.toJSON() : value;
}

export function toJson(value: unknown): unknown {
  if (typeof value !== "object") return value;
  if (value instanceof Exact) return value.text;
  if (value instanceof Date) return value.toISOString().replace(".000Z", "Z");
  return value instanceof Duration ? `${value.ms / 1000}s` : value;
}

export function write(holder: object, key: string | number, value: unknown): void {
  if (value instanceof Exact) markExact(holder, String(key));
  setField(holder as JsonObject, key, toJson(value));
}

export const itemsOf = (list: readonly unknown[]): unknown[] => list.map((_, index) => read(list, index) ?? null);

export function listOf(items: readonly unknown[]): unknown[] {
  const list: unknown[] = [];
  for (const item of items) write(list, list.length, item);
  return list;
}

export const keysOf = (object: JsonObject) => Object.keys(object).filter((key) => object[key] !== undefined);

/** Below, at or above zero, for two numbers, strings, timestamps or durations. */
export function order(a: unknown, b: unknown): number {
  if (isNumeric(a) && isNumeric(b)) return compareNumbers(a, b);
  if (a instanceof Duration && b instanceof Duration) return a.ms - b.ms;
  if (a instanceof Date && b instanceof Date) return a.getTime() - b.getTime();
  return a === b ? 0 : String(a) < String(b) ? -1 : 1;
}

export function equal(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" && typeof b !== "object") return false;
  const kind = kindOf(a);
  // Programs see an exact number as a string of its digits, and may hand it back as one.
  if (kind !== kindOf(b)) return (a instanceof Exact || b instanceof Exact) && toJson(a) === toJson(b);
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((_, index) => equal(read(a, index), read(b, index)));
  }
  if (kind !== "object" || !isObject(a) || !isObject(b)) return order(a, b) === 0;
  const keys = keysOf(a);
  return keys.length === keysOf(b).length && keys.every((key) => equal(read(a, key), read(b, key)));
}

const SHORTEST_INDEXED = 32;
/** A loop can make a new list for each item, and those must not all be kept. */
const MOST_LOOKED = 64;
/** The long lists that this evaluation has looked in: null after one look, then their items if a set can hold them. */
const looked = new Map<unknown[], Set<unknown> | null | "mixed">();
const isPlain = (item: unknown) => typeof item === "string" || Number.isFinite(item);

/** `a.all(x, x in b)` looks in one list for each item of another, so a list that is looked in twice is indexed. */
export function holds(list: unknown[], item: unknown): boolean {
  if (list.length >= SHORTEST_INDEXED && isPlain(item)) {
    let index = looked.get(list);
    if (index === undefined && looked.size >= MOST_LOOKED) looked.clear();
    if (index === null) {
      const items = itemsOf(list);
      index = items.every(isPlain) ? new Set(items) : "mixed";
    }
    looked.set(list, index ?? null);
    if (index instanceof Set) return index.has(item);
  }
  return list.some((_, index) => equal(read(list, index), item));
}

/** Call it when an evaluation ends: its lists may change before the next. */
export function forgetLists(): void {
  if (looked.size > 0) looked.clear();
}

export const toText = (value: unknown) => textOf(toJson(value));
