// Every operator and function, with the kinds that it takes and the type that it gives. The evaluator and the checker
// read this one table, so they cannot disagree. A function may be written either way: `size(x)` or `x.size()`.
// None reads the clock or anything else outside its arguments, because a resumed run must compute the same values.

import { createRequire } from "node:module";
import type { RE2JS } from "re2js";
import { canonicalJson, type JsonObject, parseJson, stringifyJson } from "../json.ts";
import * as numbers from "./numbers.ts";
import {
  Duration,
  equal,
  holds,
  itemsOf,
  type Kind,
  keysOf,
  kindOf,
  listOf,
  order,
  read,
  toJson,
  toText,
} from "./values.ts";

type Numeric = numbers.Numeric;

/**
 * `arithmetic` is an integer when its arguments are, `list` holds the items of its list arguments, `item` is one of
 * them, and `flat` holds their items in turn.
 */
export type Gives = Kind | "integer" | "strings" | "arithmetic" | "list" | "item" | "flat" | "any";

export interface Overload {
  takes: readonly (Kind | "any")[];
  gives: Gives;
  run(...args: never[]): unknown;
}

const on = (takes: string, gives: Gives, run: Overload["run"]): Overload => ({
  takes: takes.split(" ") as Kind[],
  gives,
  run,
});

const patterns = new Map<string, RE2JS>();
const MOST_PATTERNS = 500;

/** RE2 takes time in proportion to the text, whatever the pattern. */
export function patternFor(source: string): RE2JS {
  let pattern = patterns.get(source);
  if (!pattern) {
    if (patterns.size >= MOST_PATTERNS) patterns.clear();
    pattern = (createRequire(import.meta.url)("re2js") as typeof import("re2js")).RE2JS.compile(source);
    patterns.set(source, pattern);
  }
  return pattern;
}

function fail(message: string): never {
  throw new Error(message);
}

const whole = (value: Numeric): number =>
  Number.isInteger(value) && Number(value) >= 0 ? Number(value) : fail(`${value} is not a whole number of 0 or more`);

const valid = (date: Date) => (Number.isNaN(date.getTime()) ? fail("the timestamp is out of range") : date);
const shifted = (date: Date, ms: number) => valid(new Date(date.getTime() + ms));

function parseTimestamp(text: string): Date {
  const zoned = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$/i.test(text);
  return zoned ? valid(new Date(text)) : fail("expected a date, or a time with its zone: 2030-01-31T09:00:00Z");
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

function parseDuration(text: string): Duration {
  if (!/^-?(\d+(\.\d+)?(ms|s|m|h|d))+$/.test(text)) fail("expected a duration such as 90s, 1h30m or 7d");
  let ms = 0;
  for (const [, amount, unit = ""] of text.matchAll(/([\d.]+)(ms|s|m|h|d)/g))
    ms += Number(amount) * (UNIT_MS[unit] ?? 0);
  return new Duration(text.startsWith("-") ? -ms : ms);
}

const ordering = (accepts: (sign: number) => boolean) =>
  ["number", "string", "timestamp", "duration"].map((kind) =>
    on(`${kind} ${kind}`, "boolean", (a: unknown, b: unknown) => accepts(order(a, b))),
  );

function alike(list: unknown[], ...kinds: Kind[]): unknown[] {
  const items = itemsOf(list);
  if (kinds.some((kind) => items.every((item) => kindOf(item) === kind))) return items;
  return fail(`the list must hold only ${kinds.join("s or only ")}s`);
}

function extreme(sign: number): Overload[] {
  const pick = (a: unknown, b: unknown) => (order(a, b) * sign >= 0 ? a : b);
  return [
    on("number number", "arithmetic", pick),
    on("array", "item", (list: unknown[]) =>
      list.length === 0 ? fail("the list is empty") : alike(list, "number", "string").reduce(pick),
    ),
  ];
}

const rounding = (way: Parameters<typeof numbers.round>[1]) =>
  on("number", "integer", (value: Numeric) => numbers.round(value, way));
const datePart = (part: (date: Date) => number) => [on("timestamp", "integer", part)];
const join = (list: unknown[], between = "") => alike(list, "string", "number").join(between);
const codePoints = (text: string) => (/[\ud800-\udbff]/.test(text) ? Array.from(text) : text);

function substring(text: string, from: Numeric, to?: Numeric): string {
  const part = codePoints(text).slice(whole(from), to === undefined ? undefined : whole(to));
  return typeof part === "string" ? part : part.join("");
}

const position = (text: string, at: number) => (at < 0 ? at : codePoints(text.slice(0, at)).length);

/** What `type(x)` gives. Each is also a constant, as in `type(x) == string`. */
export const TYPE_NAMES = { null: "null_type", boolean: "bool", array: "list", object: "map", string: "string" };

function typeName(value: unknown): string {
  if (numbers.isNumeric(value)) return equal(value, numbers.round(value, "inward")) ? "int" : "double";
  return TYPE_NAMES[kindOf(value) as keyof typeof TYPE_NAMES] ?? kindOf(value);
}

export const FUNCTIONS: ReadonlyMap<string, readonly Overload[]> = new Map(
  Object.entries({
    "==": [on("any any", "boolean", equal)],
    "!=": [on("any any", "boolean", (a: unknown, b: unknown) => !equal(a, b))],
    "<": ordering((sign) => sign < 0),
    "<=": ordering((sign) => sign <= 0),
    ">": ordering((sign) => sign > 0),
    ">=": ordering((sign) => sign >= 0),
    "!": [on("boolean", "boolean", (value: boolean) => !value)],
    "+": [
      on("number number", "arithmetic", numbers.add),
      on("string string", "string", (a: string, b: string) => a + b),
      on("array array", "list", (a: unknown[], b: unknown[]) => listOf([...itemsOf(a), ...itemsOf(b)])),
      on("timestamp duration", "timestamp", (at: Date, by: Duration) => shifted(at, by.ms)),
      on("duration duration", "duration", (a: Duration, b: Duration) => new Duration(a.ms + b.ms)),
    ],
    "-": [
      on("number", "arithmetic", (value: Numeric) => numbers.subtract(0, value)),
      on("number number", "arithmetic", numbers.subtract),
      on("timestamp duration", "timestamp", (at: Date, by: Duration) => shifted(at, -by.ms)),
      on("timestamp timestamp", "duration", (a: Date, b: Date) => new Duration(order(a, b))),
      on("duration duration", "duration", (a: Duration, b: Duration) => new Duration(a.ms - b.ms)),
    ],
    "*": [on("number number", "arithmetic", numbers.multiply)],
    "/": [on("number number", "number", numbers.divide)],
    "%": [on("number number", "arithmetic", numbers.remainder)],
    in: [
      on("any array", "boolean", (item: unknown, list: unknown[]) => holds(list, item)),
      on("string object", "boolean", (key: string, object: object) => read(object, key) !== undefined),
    ],

    dyn: [on("any", "any", (value: unknown) => value)],
    type: [on("any", "string", typeName)],
    string: ["string", "number", "boolean", "array", "object", "timestamp", "duration"].map((kind) =>
      on(kind, "string", toText),
    ),
    int: [
      rounding("inward"),
      on("string", "integer", (text: string) =>
        /^[+-]?\d+$/.test(text) ? numbers.parseNumber(text) : fail("the text is not a whole number"),
      ),
      on("timestamp", "integer", (date: Date) => Math.floor(date.getTime() / 1000)),
    ],
    double: [on("number", "number", (value: Numeric) => value), on("string", "number", numbers.parseNumber)],
    bool: [
      on("boolean", "boolean", (value: boolean) => value),
      on("string", "boolean", (text: string) =>
        /^(true|false)$/i.test(text) ? /^t/i.test(text) : fail("the text is neither true nor false"),
      ),
    ],
    fromJson: [on("string", "any", parseJson)],
    toJson: [on("any", "string", (value: unknown) => stringifyJson(listOf([value])).slice(1, -1))],

    abs: [on("number", "arithmetic", (value: Numeric) => (order(value, 0) < 0 ? numbers.subtract(0, value) : value))],
    floor: [rounding("down")],
    ceil: [rounding("up")],
    round: [
      rounding("nearest"),
      on("number number", "number", (value: Numeric, to: Numeric) => numbers.round(value, "nearest", whole(to))),
    ],
    min: extreme(-1),
    max: extreme(1),
    sum: [on("array", "arithmetic", (list: unknown[]) => (alike(list, "number") as Numeric[]).reduce(numbers.add, 0))],

    size: [
      on("array", "integer", (list: unknown[]) => list.length),
      on("string", "integer", (text: string) => codePoints(text).length),
      on("object", "integer", (object: JsonObject) => keysOf(object).length),
    ],
    contains: [
      on("string string", "boolean", (text: string, part: string) => text.includes(part)),
      on("array any", "boolean", holds),
    ],
    startsWith: [on("string string", "boolean", (text: string, part: string) => text.startsWith(part))],
    endsWith: [on("string string", "boolean", (text: string, part: string) => text.endsWith(part))],
    matches: [on("string string", "boolean", (text: string, source: string) => patternFor(source).test(text))],
    lowerAscii: [on("string", "string", (text: string) => text.replace(/[A-Z]+/g, (run) => run.toLowerCase()))],
    upperAscii: [on("string", "string", (text: string) => text.replace(/[a-z]+/g, (run) => run.toUpperCase()))],
    trim: [on("string", "string", (text: string) => text.trim())],
    indexOf: [on("string string", "integer", (text: string, part: string) => position(text, text.indexOf(part)))],
    lastIndexOf: [
      on("string string", "integer", (text: string, part: string) => position(text, text.lastIndexOf(part))),
    ],
    substring: [on("string number", "string", substring), on("string number number", "string", substring)],
    replace: [
      on("string string string", "string", (text: string, from: string, to: string) => text.replaceAll(from, () => to)),
    ],
    split: [on("string string", "strings", (text: string, at: string) => (at ? text.split(at) : Array.from(text)))],
    join: [on("array", "string", join), on("array string", "string", join)],

    keys: [on("object", "strings", keysOf)],
    slice: [
      on("array number number", "list", (list: unknown[], from: Numeric, to: Numeric) =>
        listOf(itemsOf(list).slice(whole(from), whole(to))),
      ),
    ],
    flatten: [
      on("array", "flat", (list: unknown[]) =>
        listOf(itemsOf(list).flatMap((item) => (Array.isArray(item) ? itemsOf(item) : [item]))),
      ),
    ],
    distinct: [
      on("array", "list", (list: unknown[]) =>
        listOf([...new Map(itemsOf(list).map((item) => [canonicalJson(toJson(item)), item])).values()]),
      ),
    ],
    sort: [on("array", "list", (list: unknown[]) => listOf(alike(list, "number", "string").sort(order)))],

    timestamp: [
      on("string", "timestamp", parseTimestamp),
      on("number", "timestamp", (seconds: Numeric) => valid(new Date(Number(seconds) * 1000))),
    ],
    duration: [on("string", "duration", parseDuration)],
    getFullYear: datePart((date) => date.getUTCFullYear()),
    getMonth: datePart((date) => date.getUTCMonth()),
    getDate: datePart((date) => date.getUTCDate()),
    getDayOfWeek: datePart((date) => date.getUTCDay()),
    getHours: datePart((date) => date.getUTCHours()),
    getMinutes: datePart((date) => date.getUTCMinutes()),
  }),
);
