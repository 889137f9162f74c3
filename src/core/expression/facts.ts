// What a condition proves about the fields that it names. After `has(input.note)` the note is present, and after
// `result.kind == 'card'` the result is that branch of its union, so a guarded mapping passes the check.

import { type Case, disjoint, fieldOf, itemOf, meetAll, ofValues, Shape } from "../contract/shape/shape.ts";
import { TYPE_NAMES } from "./functions.ts";
import { Exact } from "./numbers.ts";
import type { Node } from "./parse.ts";

/** The value at `path` is present, and `narrow` gives the cases that it can still have. */
export interface Fact {
  path: string;
  narrow(cases: readonly Case[]): readonly Case[];
}

/** Such as `steps.open.invoices.0`; undefined for anything but a chain of fixed fields. */
export function pathOf(node: Node): string | undefined {
  if (node.op === "variable") return node.name;
  if (node.op === "local") return `#${node.slot}`;
  if (node.op !== "field" || node.key.op !== "literal") return undefined;
  const holder = pathOf(node.of);
  return holder && `${holder}.${encodeURIComponent(String(node.key.value)).replaceAll(".", "%2E")}`;
}

const unchanged: Fact["narrow"] = (cases) => cases;
export const notNull: Fact["narrow"] = (cases) => cases.filter(({ kind }) => kind !== "null");

/** The fact, and what follows for each holder on the way to it. */
function about(node: Node, narrow: Fact["narrow"]): Fact[] {
  const path = pathOf(node);
  if (path === undefined) return [];
  if (node.op !== "field" || node.key.op !== "literal") return [{ path, narrow }];
  const name = String(node.key.value);
  const holding = (each: Case): Case[] => {
    if (each.kind === "array" && name === "0") {
      return [{ ...each, prefix: [new Shape(narrow(itemOf(each, 0).cases)), ...(each.prefix?.slice(1) ?? [])] }];
    }
    if (each.kind !== "object") return each.kind === "array" ? [each] : [];
    const cases = narrow(fieldOf(each, name).cases);
    if (cases.length === 0) return [];
    const fields = each.fields?.has(name) ? new Map(each.fields).set(name, new Shape(cases)) : each.fields;
    return [{ ...each, fields, required: [...new Set(each.required).add(name)] }];
  };
  return [{ path, narrow }, ...about(node.of, (cases) => cases.flatMap(holding))];
}

function oneOf(node: Node, values: unknown[], holds: boolean): Fact[] {
  if (values.some((value) => value instanceof Exact)) return [];
  const named = ofValues(values).cases;
  if (node.op === "call" && node.name === "type" && node.args[0]) {
    const isNamed = ({ kind }: Case) => values.includes(TYPE_NAMES[kind as keyof typeof TYPE_NAMES]);
    const mayBe = (each: Case) =>
      each.kind === "number" ? !holds || values.includes("int") || values.includes("double") : isNamed(each) === holds;
    const integer = holds && !values.includes("double");
    const narrowed = (each: Case) => ({
      ...each,
      undeclared: each.undeclared && !holds,
      integer: each.integer || (integer && each.kind === "number"),
    });
    return about(node.args[0], (cases) => cases.filter(mayBe).map(narrowed));
  }
  if (holds) return about(node, (cases) => meetAll(cases, named));
  const without = (each: Case) => {
    const left = (each.kind === "null" ? [null] : each.values)?.filter((value) => !values.includes(value));
    return left?.length === 0 ? [] : [disjoint([each], named) ? each : { ...each, values: left }];
  };
  return about(node, (cases) => cases.flatMap(without));
}

/** The fields that must be there for `node` to be evaluated at all. */
function needed(node: Node): Fact[] {
  if (node.op === "loop") return [...about(node.over, notNull), ...needed(node.over)];
  if (node.op !== "call") return [];
  const takesNull = ["==", "!=", "in", "contains", "dyn", "type", "toJson"].includes(node.name);
  return node.args.flatMap((arg) => [...about(arg, takesNull ? unchanged : notNull), ...needed(arg)]);
}

/** What is known once `node` has come out as `holds`. */
export function factsOf(node: Node, holds: boolean): Fact[] {
  if (node.op === "has") return holds ? about(node.value, node.orNull ? unchanged : notNull) : [];
  if (node.op === "&&" || node.op === "||") {
    return holds === (node.op === "&&") ? [...factsOf(node.left, holds), ...factsOf(node.right, holds)] : [];
  }
  if (node.op !== "call") return node.op === "loop" ? needed(node) : oneOf(node, [holds], true);
  const [a, b] = node.args;
  if (node.name === "!" && a) return factsOf(a, !holds);
  const facts = needed(node);
  if (a && b && (node.name === "==" || node.name === "!=")) {
    const [subject, fixed] = a.op === "literal" ? [b, a] : [a, b];
    if (fixed.op === "literal") facts.push(...oneOf(subject, [fixed.value], holds === (node.name === "==")));
  }
  if (a && node.name === "in" && b?.op === "list") {
    const values = b.items.flatMap((item) => (item.op === "literal" ? [item.value] : []));
    if (values.length === b.items.length) facts.push(...oneOf(a, values, holds));
  }
  return facts;
}
