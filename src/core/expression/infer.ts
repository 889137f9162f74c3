// Works out the shape of an expression from the shapes of its variables. Whatever the expression gives at run time
// has that shape, so comparing it with a tool's input checks the connection.

import {
  ANY,
  type Case,
  declared,
  disjoint,
  fieldOf,
  itemOf,
  itemsIn,
  NEVER,
  ofKind,
  ofValues,
  Shape,
  tupleOf,
  union,
} from "../contract/shape/shape.ts";
import { describe } from "../contract/shape/write.ts";
import { didYouMean } from "../names.ts";
import { type Fact, factsOf, notNull, pathOf } from "./facts.ts";
import { FUNCTIONS, type Gives } from "./functions.ts";
import { Exact } from "./numbers.ts";
import type { Node } from "./parse.ts";

type Absence = boolean | "unsure" | undefined;

const likeliest = (a: Absence, b: Absence) => a === true || b === true || a || b;

export interface Inferred {
  shape: Shape;
  /** It may have no value: an optional field. `unsure` is one that only a loose schema leaves optional. */
  absent?: Absence;
}

/** Each message, with the keys of the objects that lead to where it arose. */
type Findings = Map<string, readonly string[]>;

const BOOLEAN = ofKind("boolean");
const STRING = ofKind("string");
const listOf = (rest: Shape) => ofKind("array", { rest });
const isWhole = ({ cases }: Shape) =>
  cases.every((each) => each.kind !== "number" || each.integer || each.values?.every(Number.isInteger));

/** As it leaves an expression, where timestamps and durations become text. */
export function asJson(shape: Shape): Shape {
  const timed = ({ kind }: Case) => kind === "timestamp" || kind === "duration";
  return shape.cases.some(timed)
    ? new Shape(shape.cases.map((each) => (timed(each) ? { kind: "string" } : each)))
    : shape;
}

function given(gives: Gives, args: readonly Shape[]): Shape {
  const items = () => itemsIn(args.flatMap(({ cases }) => cases));
  switch (gives) {
    case "any":
      return ANY;
    case "integer":
      return ofKind("number", { integer: true });
    case "arithmetic": {
      const operands = [...args, items()];
      const untyped = operands.some((shape) => shape.cases.length > 0 && declared(shape).length === 0);
      return ofKind("number", { integer: operands.every(isWhole), undeclared: untyped });
    }
    case "strings":
      return listOf(STRING);
    case "item":
      return items();
    case "list":
      return listOf(items());
    case "flat": {
      const { cases } = items();
      return listOf(union([new Shape(cases.filter(({ kind }) => kind !== "array")), itemsIn(cases)]));
    }
    default:
      return ofKind(gives);
  }
}

/**
 * A hint, perhaps empty, when these objects have no such field. A schema that lists its fields is taken at its word
 * unless it says that there are others, and even then a near miss is taken for a misspelling.
 */
export function unlisted(cases: readonly Case[], name: string): string | undefined {
  const objects = cases.filter(({ undeclared }) => !undeclared);
  const names = [
    ...new Set(objects.flatMap(({ fields, required }) => [...(fields?.keys() ?? []), ...(required ?? [])])),
  ];
  if (objects.length === 0 || names.includes(name)) return undefined;
  const near = didYouMean(name, names);
  if (objects.some(({ rest, fields }) => (rest ? rest.cases.length > 0 && !near : !fields?.size))) return undefined;
  return (
    near || (names.length > 0 ? ` It has ${names.slice(0, 12).join(", ")}${names.length > 12 ? ", .." : ""}.` : "")
  );
}

export class Inference {
  /** What cannot work, whatever the data. */
  readonly problems: Findings = new Map();
  /** Where a value is needed, and the schema says that it may be absent or null. */
  readonly risks: Findings = new Map();
  /** The fields that their schema declares optional. */
  readonly optional = new Set<Node>();
  /** Those that a loose schema leaves optional, and that nothing guards. They are likely to be there. */
  readonly unsure = new Set<Node>();
  readonly #variables: Readonly<Record<string, Shape>>;
  readonly #locals: Shape[] = [];
  #keys: readonly string[] = [];

  constructor(variables: Readonly<Record<string, Shape>>) {
    this.#variables = variables;
  }

  infer(node: Node, facts: readonly Fact[]): Inferred {
    const path = pathOf(node);
    const inferred = this.#unguarded(node, facts);
    const known = facts.filter((fact) => fact.path === path);
    if (known.length === 0) return inferred;
    this.unsure.delete(node);
    return { shape: new Shape(known.reduce((cases, fact) => fact.narrow(cases), inferred.shape.cases)) };
  }

  /** For a place that needs a value, of one of `kinds` if they are given. */
  need(node: Node, facts: readonly Fact[], ...kinds: Case["kind"][]): Shape {
    const { shape, absent } = this.infer(node, facts);
    if (absent === true)
      this.risks.set(`${node.text} is optional ${describe(shape.cases)}, but a value is required`, this.#keys);
    if (kinds.length === 0) return shape;
    const wrong = shape.cases.filter(({ kind }) => !kinds.includes(kind));
    const message = `${node.text} is ${describe(shape.cases)}, but ${kinds.join(" or ")} is expected`;
    if (wrong.length > 0 && wrong.length === shape.cases.length) this.problems.set(message, this.#keys);
    else if (wrong.some(({ undeclared }) => !undeclared)) this.risks.set(message, this.#keys);
    return shape;
  }

  #problem(message: string): Inferred {
    this.problems.set(message, this.#keys);
    return { shape: ANY };
  }

  #field(node: Node & { op: "field" }, facts: readonly Fact[]): Inferred {
    const holder = this.infer(node.of, facts);
    const keys = this.need(node.key, facts, "string", "number").cases;
    const key = node.key.op === "literal" ? node.key.value : undefined;
    const { cases } = holder.shape;
    const objects = cases.filter(({ kind }) => kind === "object");
    const arrays = cases.filter(({ kind }) => kind === "array" && keys.some((each) => each.kind === "number"));
    if (cases.length > 0 && objects.length + arrays.length === 0) {
      const hint = key === "length" ? `. Write size(${node.of.text})` : "";
      return this.#problem(`${node.of.text} is ${describe(cases)}, so it has no field ${node.key.text}${hint}`);
    }
    const name = key === undefined ? undefined : String(key);
    const shapes = [
      ...arrays.map((each) => (typeof key === "number" ? itemOf(each, key) : itemsIn([each]))),
      ...objects.flatMap((each) => (name ? fieldOf(each, name) : [...(each.fields?.values() ?? []), each.rest ?? ANY])),
    ];
    const listing = objects.filter((each) => name && (each.fields?.has(name) || each.required?.includes(name)));
    const hint = name && arrays.length === 0 ? unlisted(objects, name) : undefined;
    if (hint !== undefined) return this.#problem(`${node.of.text} has no field ${name}.${hint}`);
    const nullable = cases.some((each) => each.kind === "null" && !each.undeclared);
    const optional = listing.length > 0 && objects.some((each) => !each.required?.includes(name ?? ""));
    const likely = objects.every((each) => [each.required, each.unsure].some((names) => names?.includes(name ?? "")));
    if (optional && likely && !nullable && !node.optional) this.unsure.add(node);
    else if (optional || (nullable && listing.length > 0)) this.optional.add(node);
    else if (nullable && !node.optional)
      this.risks.set(`${node.of.text} may be null, but ${node.text} needs a value`, this.#keys);
    const sure = cases.every((each) => each.required?.includes(name ?? ""));
    const own = this.optional.has(node) || (node.optional && !sure) || (this.unsure.has(node) && "unsure");
    return { shape: union(shapes), absent: likeliest(holder.absent, own) };
  }

  #call(node: Node & { op: "call" }, facts: readonly Fact[]): Inferred {
    const [first] = node.args;
    if (node.name === "dyn" && first) return this.infer(first, facts) && { shape: ANY };
    const args = node.args.map((arg) => this.need(arg, facts));
    const admits = (takes: readonly string[], index: number, { kind }: Case) =>
      [kind, "any"].includes(takes[index] ?? "");
    const fitting = (FUNCTIONS.get(node.name) ?? []).filter(
      ({ takes }) =>
        takes.length === args.length &&
        args.every(({ cases }, index) => cases.length === 0 || cases.some((each) => admits(takes, index, each))),
    );
    const types = () => args.map(({ cases }) => describe(cases)).join(" and ");
    if (fitting.length === 0) return this.#problem(`${node.text}: ${node.name} cannot take ${types()}`);
    if (args.some((arg, at) => declared(arg).some((each) => !fitting.some(({ takes }) => admits(takes, at, each))))) {
      this.risks.set(`${node.text}: ${node.name} cannot always take ${types()}`, this.#keys);
    }
    const [a = ANY, b = ANY] = args;
    const lists = b.cases.length > 0 && b.cases.every(({ kind }) => kind === "array");
    const other = node.name === "in" && lists ? itemsIn(b.cases) : /^[=!]=$/.test(node.name) ? b : ANY;
    // Two constants are no slip: one of them may have come from the environment.
    if (!node.args.every(isConstant) && neverEqual(a, other)) {
      this.problems.set(
        `${node.text} compares ${describe(a.cases)} with ${describe(other.cases)}, which are never equal`,
        this.#keys,
      );
    }
    const shape = union(fitting.map(({ gives }) => given(gives, args)));
    // Which overload runs is not known, so neither is the kind of the result.
    const open = new Set(fitting.map(({ gives }) => gives)).size > 1 && args.some((arg) => declared(arg).length === 0);
    return { shape: open ? new Shape(shape.cases.map((each) => ({ ...each, undeclared: true }))) : shape };
  }

  #loop(node: Node & { op: "loop" }, facts: readonly Fact[]): Inferred {
    const { cases } = this.need(node.over, facts, "array", "object");
    const keyed = cases.some(({ kind }) => kind === "object");
    const item = cases.some(({ undeclared }) => undeclared) ? ANY : union([itemsIn(cases), keyed ? STRING : NEVER]);
    this.#locals[node.slot] = item;
    const test = node.kind === "map" ? node.only : node.body;
    if (test) this.need(test, facts, "boolean");
    const inside = test ? [...facts, ...factsOf(test, true)] : facts;
    if (node.kind === "map") return { shape: listOf(asJson(this.need(node.body, inside))) };
    if (node.kind !== "filter") return { shape: BOOLEAN };
    return { shape: listOf(this.infer({ op: "local", slot: node.slot, text: "" }, inside).shape) };
  }

  #map(entries: readonly [Node, Node][], facts: readonly Fact[]): Inferred {
    const fields = new Map<string, Shape>();
    const required: string[] = [];
    const unsure: string[] = [];
    const outer = this.#keys;
    let named = true;
    for (const [key, value] of entries) {
      this.need(key, facts, "string", "number");
      const name = key.op === "literal" ? String(key.value) : undefined;
      this.#keys = [...outer, name ?? ""];
      const { shape, absent } = this.infer(value, facts);
      this.#keys = outer;
      named &&= name !== undefined && !fields.has(name);
      fields.set(name ?? `#${fields.size}`, union([asJson(shape), fields.get(name ?? "") ?? asJson(shape)]));
      if (name !== undefined && absent !== true) (absent ? unsure : required).push(name);
    }
    return {
      shape: ofKind(
        "object",
        named ? { fields, required, unsure, rest: NEVER } : { rest: union([...fields.values()]) },
      ),
    };
  }

  #unguarded(node: Node, facts: readonly Fact[]): Inferred {
    const after = (test: Node, holds: boolean) => [...facts, ...factsOf(test, holds)];
    switch (node.op) {
      case "literal":
        if (node.value === undefined) return { shape: NEVER, absent: true };
        if (!(node.value instanceof Exact)) return { shape: ofValues([node.value]) };
        return { shape: ofKind("number", { integer: !node.value.text.includes(".") }) };
      case "variable":
        return { shape: this.#variables[node.name] ?? ANY };
      case "local":
        return { shape: this.#locals[node.slot] ?? ANY };
      case "field":
        return this.#field(node, facts);
      case "call":
        return this.#call(node, facts);
      case "loop":
        return this.#loop(node, facts);
      case "map":
        return this.#map(node.entries, facts);
      case "list":
        return { shape: tupleOf(node.items.map((item) => asJson(this.need(item, facts)))) };
      case "has":
        this.infer(node.value, facts);
        return { shape: BOOLEAN };
      case "else": {
        const [value, otherwise] = [this.infer(node.value, facts), this.infer(node.otherwise, facts)];
        return { shape: union([new Shape(notNull(value.shape.cases)), otherwise.shape]), absent: otherwise.absent };
      }
      case "text":
        for (const part of node.parts) {
          const shape = this.need(part, facts);
          if (!declared(shape).some(({ kind }) => kind === "null")) continue;
          this.risks.set(`${part.text} is ${describe(shape.cases)}, but text is expected`, this.#keys);
        }
        return { shape: STRING };
      case "if": {
        this.need(node.test, facts, "boolean");
        const [yes, no] = [this.infer(node.yes, after(node.test, true)), this.infer(node.no, after(node.test, false))];
        return { shape: union([yes.shape, no.shape]), absent: likeliest(yes.absent, no.absent) };
      }
      case "&&":
      case "||":
        this.need(node.left, facts, "boolean");
        this.need(node.right, after(node.left, node.op === "&&"), "boolean");
        return { shape: BOOLEAN };
      case "bind":
        this.#locals[node.slot] = this.need(node.value, facts);
        return this.infer(node.body, facts);
    }
  }
}

const isConstant = (node: Node): boolean =>
  node.op === "literal" || (node.op === "list" && node.items.every(isConstant));

/** A wrong kind or a misspelt enum value. A test for null, or past a bound, is only careful. */
function neverEqual(a: Shape, b: Shape): boolean {
  const plain = ({ cases }: Shape) =>
    notNull(cases).map(({ kind, values }): Case => ({ kind, values: kind === "string" ? values : undefined }));
  const [x, y] = [plain(a), plain(b)];
  return x.length > 0 && y.length > 0 && a !== ANY && b !== ANY && disjoint(x, y);
}
