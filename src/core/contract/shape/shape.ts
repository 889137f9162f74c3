// A schema as a set of values: a union of cases, each of one JSON kind. References, allOf and enums are gone, so
// comparing and inferring have few forms to know. Cases are worked out on first use, which lets shapes be circular.
// A shape never leaves out a value that its schema admits; where it may admit more, the case says so in `unread`.

import { approximate, isObject } from "../../json.ts";

export const KINDS = ["null", "boolean", "number", "string", "array", "object"] as const;

export interface Case {
  /** Timestamps and durations occur only inside expressions. */
  kind: (typeof KINDS)[number] | "timestamp" | "duration";
  /** The schema names no type, and only fails to rule this kind out. */
  undeclared?: boolean;
  /** For a scalar, the only values that it may have. */
  values?: readonly unknown[];
  integer?: boolean;
  /** Of a number; or of the count of characters, items or fields. */
  min?: number;
  max?: number;
  above?: number;
  below?: number;
  /** `pattern`, `format`, `multipleOf` and `uniqueItems`, each as the JSON text of a schema of its own. */
  rules?: readonly string[];
  prefix?: readonly Shape[];
  fields?: ReadonlyMap<string, Shape>;
  required?: readonly string[];
  /** Fields that are optional only in a schema that its tool is not held to, where that says little. */
  unsure?: readonly string[];
  /** The items after `prefix`, or the fields outside `fields`. Left out when the schema says nothing of them. */
  rest?: Shape;
  /** Values that it must not have: `not`, and the other branches of a `oneOf`. */
  excludes?: readonly Shape[];
  /** A keyword that constrains it in a way not described here. */
  unread?: string;
}

/** Past this many cases, a product of unions is left to run time. */
const MOST_CASES = 2000;

let shapes = 0;

export class Shape {
  readonly id = shapes++;
  /** The shapes that this one is the intersection of. */
  parts: readonly Shape[] = [this];
  #cases: readonly Case[] | undefined;
  #find: () => readonly Case[];

  constructor(cases: readonly Case[] | (() => readonly Case[])) {
    this.#find = typeof cases === "function" ? cases : () => cases;
  }

  get cases(): readonly Case[] {
    if (!this.#cases) {
      // What a schema finds when it refers to itself with no field or item in between.
      this.#cases = unreadCases("$ref");
      this.#cases = this.#find();
    }
    return this.#cases;
  }
}

export const ANY = new Shape(KINDS.map((kind) => ({ kind, undeclared: true })));
export const NEVER = new Shape([]);

export const unreadCases = (unread: string): Case[] => KINDS.map((kind) => ({ kind, undeclared: true, unread }));
export const ofKind = (kind: Case["kind"], more?: Partial<Case>) => new Shape([{ kind, ...more }]);
export const fieldOf = (object: Case, name: string) => object.fields?.get(name) ?? object.rest ?? ANY;
export const itemOf = (array: Case, index: number) => array.prefix?.[index] ?? array.rest ?? ANY;
export const declared = (shape: Shape) => shape.cases.filter((each) => !each.undeclared);

export function union(members: readonly Shape[]): Shape {
  const [first = NEVER, ...others] = new Set(members);
  return others.length === 0 ? first : new Shape(() => [...new Set(members.flatMap((member) => member.cases))]);
}

/** Everything that the arrays among `cases` may hold. */
export const itemsIn = (cases: readonly Case[]): Shape =>
  union(cases.flatMap((each) => (each.kind === "array" ? [...(each.prefix ?? []), each.rest ?? ANY] : [])));

export function objectOf(fields: ReadonlyMap<string, Shape>, required: readonly string[] = [...fields.keys()]): Shape {
  return ofKind("object", { fields, required, rest: NEVER });
}

export function tupleOf(prefix: readonly Shape[]): Shape {
  return ofKind("array", { prefix, rest: NEVER, min: prefix.length, max: prefix.length });
}

/** The shape that holds exactly these values. */
export function ofValues(exact: readonly unknown[]): Shape {
  const values = approximate(exact) as unknown[];
  const cases: Case[] = [];
  for (const kind of KINDS.slice(0, 4)) {
    const scalars = values.filter((value) => (value === null ? "null" : typeof value) === kind);
    if (scalars.length > 0) cases.push({ kind, values: scalars });
  }
  for (const value of values) {
    if (Array.isArray(value)) cases.push(...tupleOf(value.map((item) => ofValues([item]))).cases);
    if (!isObject(value)) continue;
    cases.push(...objectOf(new Map(Object.entries(value).map(([name, item]) => [name, ofValues([item])]))).cases);
  }
  return new Shape(cases);
}

/** Whether a scalar is within the values and bounds of a case of its kind. `rules` are not looked at. */
export function within(value: unknown, { values, integer, min, max, above, below }: Case): boolean {
  if (values && !values.includes(value)) return false;
  if (typeof value !== "number" && typeof value !== "string") return true;
  const size = typeof value === "number" ? value : Array.from(value).length;
  if (integer && !Number.isInteger(size)) return false;
  return size >= (min ?? size) && size <= (max ?? size) && size > (above ?? -Infinity) && size < (below ?? Infinity);
}

function either<Value>(a: Value | undefined, b: Value | undefined, both: (a: Value, b: Value) => Value) {
  return a === undefined ? b : b === undefined ? a : both(a, b);
}

const merged = <Item>(a: readonly Item[], b: readonly Item[]) => [...new Set([...a, ...b])];

function meet(a: Case, b: Case): Case[] {
  if (a.kind !== b.kind) return [];
  const both: Case = {
    kind: a.kind,
    undeclared: a.undeclared && b.undeclared,
    integer: a.integer || b.integer,
    min: either(a.min, b.min, Math.max),
    max: either(a.max, b.max, Math.min),
    above: either(a.above, b.above, Math.max),
    below: either(a.below, b.below, Math.min),
    rules: either(a.rules, b.rules, merged),
    required: either(a.required, b.required, merged),
    unsure: either(a.unsure, b.unsure, merged),
    rest: either(a.rest, b.rest, intersect),
    excludes: either(a.excludes, b.excludes, merged),
    unread: a.unread ?? b.unread,
  };
  if (a.fields || b.fields) {
    const names = merged([...(a.fields?.keys() ?? [])], [...(b.fields?.keys() ?? [])]);
    both.fields = new Map(names.map((name) => [name, intersect(fieldOf(a, name), fieldOf(b, name))]));
  }
  const length = Math.max(a.prefix?.length ?? 0, b.prefix?.length ?? 0);
  if (length > 0) both.prefix = Array.from({ length }, (_, index) => intersect(itemOf(a, index), itemOf(b, index)));
  both.values = (a.values ?? b.values)?.filter((value) => within(value, a) && within(value, b));
  const { min = -Infinity, max = Infinity, above = -Infinity, below = Infinity } = both;
  return both.values?.length === 0 || min > max || Math.max(min, above) >= below || above >= max ? [] : [both];
}

export function meetAll(a: readonly Case[], b: readonly Case[]): readonly Case[] {
  const cases: Case[] = [];
  for (const one of a) {
    for (const other of b) cases.push(...meet(one, other));
    if (cases.length > MOST_CASES) return unreadCases("allOf");
  }
  return cases;
}

// The same parts give the same shape, so that intersections of circular shapes come round to where they began.
const intersections = new WeakMap<Shape, Map<string, Shape>>();

function intersect(a: Shape, b: Shape): Shape {
  if (a === ANY || a === b || b === NEVER) return b;
  if (b === ANY || a === NEVER) return a;
  const parts = merged(a.parts, b.parts).sort((x, y) => y.id - x.id);
  const [newest = a] = parts;
  const known = intersections.get(newest) ?? new Map<string, Shape>();
  const key = parts.map(({ id }) => id).join();
  let shape = known.get(key);
  if (!shape) {
    shape = new Shape(() => parts.map((part) => part.cases).reduce(meetAll));
    shape.parts = parts;
    intersections.set(newest, known.set(key, shape));
  }
  return shape;
}

/** Whether no value has both shapes, as far as their kinds and required parts show. */
export function disjoint(a: readonly Case[], b: readonly Case[]): boolean {
  const empty = (cases: readonly Case[], depth: number): boolean =>
    cases.every((each) => {
      const needed = each.required?.map((name) => fieldOf(each, name)) ?? [];
      if (each.kind === "array") needed.push(...(each.prefix ?? [itemOf(each, 0)]).slice(0, each.min ?? 0));
      return depth > 0 && needed.some((part) => empty(part.cases, depth - 1));
    });
  return empty(meetAll(a, b), 3);
}
