// JSON that loses no digit. A number that a double cannot hold (a 64-bit id, say) is read as a string of its
// digits, and its place is remembered, so that it is written back as the same number. Programs see a string,
// which survives any JSON.stringify; the wire sees the number that it sent.

export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Assignment, but `__proto__` is a field like any other. */
export function setField(holder: JsonObject, key: string | number, value: unknown): void {
  if (key !== "__proto__") holder[key] = value;
  else Object.defineProperty(holder, key, { value, enumerable: true, writable: true, configurable: true });
}

const exactPlaces = new WeakMap<object, Set<string>>();
let anyExact = false;
const MARK = `exact-${Math.random().toString(36).slice(2)}:`;
const MARKED = new RegExp(`"${MARK}([^"]+)"`, "g");
const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

const isDigitOrDot = (code: number) => (code >= 48 && code <= 57) || code === 46;

/** Whether sixteen digits or dots come in a row. It looks back from every sixteenth character, so it reads few. */
function hasLongNumber(text: string): boolean {
  for (let end = 15; end < text.length; ) {
    let at = end;
    while (at > end - 16 && isDigitOrDot(text.charCodeAt(at))) at--;
    if (at === end - 16) return true;
    end = at + 16;
  }
  return false;
}

function losesDigits(literal: string): boolean {
  if (literal.length < 16 || !NUMBER.test(literal)) return false;
  if (/^-?\d+$/.test(literal)) return !Number.isSafeInteger(Number(literal));
  // Seventeen significant digits is how other languages print a double.
  const digits = literal.replace(/[eE].*|[-.]/g, "").replace(/^0+/, "");
  return /[1-9]/.test(digits.slice(17));
}

function endOfString(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let slashes = 0;
    while (text.charCodeAt(quote - slashes - 1) === 92) slashes++;
    if (slashes % 2 === 0) return quote + 1;
  }
  return text.length;
}

function markLongNumbers(text: string): string {
  const token = /"|-?\d[\d.eE+-]*/g;
  let marked = "";
  let copied = 0;
  for (let found = token.exec(text); found; found = token.exec(text)) {
    if (found[0] === '"') token.lastIndex = endOfString(text, found.index);
    else if (losesDigits(found[0])) {
      marked += `${text.slice(copied, found.index)}"${MARK}${found[0]}"`;
      copied = token.lastIndex;
    }
  }
  return copied === 0 ? text : marked + text.slice(copied);
}

/** Says that `holder[key]`, a string of digits, is a number on the wire. */
export function markExact(holder: object, key: string): void {
  anyExact = true;
  exactPlaces.set(holder, (exactPlaces.get(holder) ?? new Set()).add(key));
}

/** Whether `holder[key]` is a number that is held as a string. */
export function isExact(holder: object, key: string): boolean {
  if (!anyExact || !exactPlaces.get(holder)?.has(key)) return false;
  const value = (holder as JsonObject)[key];
  return typeof value === "string" && NUMBER.test(value);
}

/** Carries the places of exact numbers over to a shallow copy. */
export function keepExact<T extends object>(original: object, copy: T): T {
  const places = anyExact && exactPlaces.get(original);
  if (places) exactPlaces.set(copy, new Set(places));
  return copy;
}

/** Like JSON.parse, and throws as it does. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  const marked = hasLongNumber(text) ? markLongNumbers(text) : text;
  if (marked === text) return value;
  // A reviver would take several times as long as this walk.
  const top = { "": JSON.parse(marked) as unknown };
  for (const holders: JsonObject[] = [top]; holders.length > 0; ) {
    const holder = holders.pop() as JsonObject;
    for (const key of Object.keys(holder)) {
      const item = holder[key];
      if (typeof item === "object" && item !== null) holders.push(item as JsonObject);
      else if (typeof item === "string" && item.startsWith(MARK)) {
        markExact(holder, key);
        holder[key] = item.slice(MARK.length);
      }
    }
  }
  return top[""];
}

/** The value with `change` applied to its exact numbers. Only the objects on the way to one are copied. */
function withExact(value: unknown, change: (digits: string) => unknown): unknown {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
  const holder = value as JsonObject;
  if (typeof holder.toJSON === "function") {
    const written: unknown = holder.toJSON();
    const next = written === value ? value : withExact(written, change);
    return next === written ? value : next;
  }
  const places = exactPlaces.get(holder);
  let copy: JsonObject | undefined;
  for (const key of Object.keys(holder)) {
    const item = holder[key];
    const next = places?.has(key) && isExact(holder, key) ? change(item as string) : withExact(item, change);
    if (Object.is(next, item)) continue;
    copy ??= (Array.isArray(value) ? [...value] : { ...value }) as JsonObject;
    copy[key] = next;
  }
  return copy ?? value;
}

/** Like JSON.stringify, and throws as it does; undefined is written as null. */
export function stringifyJson(value: unknown, indent?: number): string {
  const text = JSON.stringify(value, undefined, indent) ?? "null";
  if (!anyExact || !hasLongNumber(text)) return text;
  const marked = withExact(value, (digits) => MARK + digits);
  return marked === value ? text : JSON.stringify(marked, undefined, indent).replace(MARKED, "$1");
}

/** A string as it is, and anything else as JSON. */
export const textOf = (value: unknown) => (typeof value === "string" ? value : stringifyJson(value));

/** The JSON object or array that a text holds; undefined when it is any other text. */
export function documentIn(text: string): unknown {
  if (!/^\s*[[{]/.test(text)) return undefined;
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** What lies under these keys, each of an object. */
export const valueAt = (root: unknown, keys: readonly string[]): unknown =>
  keys.reduce((holder, key) => (isObject(holder) ? holder[key] : undefined), root);

/** The value with exact numbers rounded to doubles, for checking against a schema; itself when it has none. */
export const approximate = (value: unknown): unknown => (anyExact ? withExact(value, Number) : value);

// biome-ignore lint/suspicious/noControlCharactersInRegex: they are among what JSON escapes
const ESCAPED = /["\\\u0000-\u001f\ud800-\udfff]/;
const quoted = (text: string) => (ESCAPED.test(text) ? JSON.stringify(text) : `"${text}"`);

/** The keys of the last object at each depth, in order and as they are written: a list's records share theirs. */
type Shapes = { keys: string[]; sorted: string[]; names: string[] }[];

function canonical(value: unknown, shapes: Shapes, depth: number): string {
  if (typeof value === "string") return quoted(value);
  if (Array.isArray(value)) return `[${value.map((item) => canonical(item, shapes, depth + 1)).join(",")}]`;
  if (!isObject(value) || typeof value.toJSON === "function") return JSON.stringify(value) ?? "null";
  const keys = Object.keys(value);
  let shape = shapes[depth];
  if (shape?.keys.length !== keys.length || shape.keys.some((key, at) => key !== keys[at])) {
    const sorted = keys.toSorted();
    shape = { keys, sorted, names: sorted.map((key) => `${quoted(key)}:`) };
    shapes[depth] = shape;
  }
  const fields: string[] = [];
  for (const [at, key] of shape.sorted.entries()) {
    if (value[key] !== undefined) fields.push(shape.names[at] + canonical(value[key], shapes, depth + 1));
  }
  return `{${fields.join(",")}}`;
}

/** One text for equal values, whatever the order of their keys. */
export const canonicalJson = (value: unknown): string => canonical(value, [], 0);

/** `nestsDeeperThan` of JSON that has not been parsed, which for a few megabytes of `[` takes most of a second. */
export function textNestsDeeperThan(text: string, limit: number): boolean {
  for (let at = 0, depth = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === 34) at = endOfString(text, at) - 1;
    else if (code === 93 || code === 125) depth--;
    else if ((code === 91 || code === 123) && ++depth > limit) return true;
  }
  return false;
}

const TOO_DEEP = Number.NEGATIVE_INFINITY;

/** What is left of `room` after the least that the value's JSON can take. It reads no further once none is. */
function roomAfter(value: unknown, depth: number, room: number): number {
  if (typeof value === "string") return room - value.length;
  if (typeof value !== "object" || value === null) return room;
  if (depth === 0) return TOO_DEEP;
  // What has a `toJSON` may be written as anything.
  const counts = room !== Number.POSITIVE_INFINITY && !("toJSON" in value);
  let left = counts ? room : Number.POSITIVE_INFINITY;
  for (const item of Array.isArray(value) ? value : Object.values(value)) {
    left = roomAfter(item, depth - 1, item === undefined ? left : left - 1);
    if (left < 0) return left;
  }
  return counts ? left : room;
}

/** Which limit a value is plainly past, without writing it out. Within `length`, its JSON may still be longer. */
export function limitPassed(value: unknown, depth: number, length: number): "depth" | "length" | undefined {
  const left = roomAfter(value, depth, length);
  return left >= 0 ? undefined : left === TOO_DEEP ? "depth" : "length";
}

/** Whether objects and arrays nest more than `limit` deep. A circular value does. */
export const nestsDeeperThan = (value: unknown, limit: number) =>
  roomAfter(value, limit, Number.POSITIVE_INFINITY) === TOO_DEEP;

/** What JSON would give back for the value, without the text where it is plain data. Throws as JSON.stringify does. */
export function copyJson(value: unknown): unknown {
  if (typeof value === "string" || typeof value === "boolean" || value === null || Number.isFinite(value)) return value;
  if (Array.isArray(value))
    return keepExact(
      value,
      [...value].map((item) => copyJson(item) ?? null),
    );
  if (typeof value !== "object" || Object.getPrototypeOf(value) !== Object.prototype || "toJSON" in value) {
    const text = JSON.stringify(value);
    return text && JSON.parse(text);
  }
  const copy: JsonObject = { ...value };
  for (const key in copy) {
    copy[key] = copyJson(copy[key]);
    if (copy[key] === undefined) delete copy[key];
  }
  return keepExact(value, copy);
}
