// One step, checked against what it reads and what it calls. It gives the shape that later steps will see.

import { propertiesOf } from "../core/contract/schema.ts";
import { ANY, itemsIn, objectOf, ofKind, ofValues, Shape, union } from "../core/contract/shape/shape.ts";
import type { Problem } from "../core/failure.ts";
import { ERROR_CODES } from "../core/outcome.ts";
import { type Checker, mentions, type Scope } from "./checker.ts";
import type { Callee, Step } from "./program.ts";
import type { StepSettings } from "./settings.ts";

export type Find = (checker: Checker, at: Problem["path"], name: string, version?: number) => Callee;

export interface LinkedStep {
  step: Omit<Step, "waitsFor">;
  gives: Shape;
}

const READS_AT_ONCE = 8;
const STRING = ofKind("string");
const INDEX = ofKind("number", { integer: true, min: 0 });
const ERROR = objectOf(
  new Map([
    ["code", ofValues(ERROR_CODES)],
    ["message", STRING],
  ]),
);

/** A handler with no `with` gets those of `step`, `error` and `input` that it names, or all three. */
function defaultMapping({ input }: Callee) {
  const offered = Object.entries({ step: "${{ failed.step }}", error: "${{ error }}", input: "${{ failed.input }}" });
  const fields = propertiesOf(input ?? {});
  const takesAll = Object.keys(fields).length === 0 && input?.additionalProperties !== false;
  return Object.fromEntries(offered.filter(([name]) => takesAll || name in fields));
}

export function linkStep(settings: StepSettings, outer: Scope, checker: Checker, find: Find): LinkedStep {
  const { id, when, forEach, expect, onError = "abort" } = settings;
  const callee = find(checker, ["call"], settings.call, settings.version);
  const looped = forEach === undefined ? outer : { ...outer, item: ANY, index: INDEX };
  const test = when === undefined ? undefined : checker.expression(["when"], when, looped);
  const perItem = test && mentions(test, "item", "index");
  const step: LinkedStep["step"] = {
    id,
    callee,
    input: () => ({}),
    when: test && !perItem ? checker.condition(["when"], test, outer) : undefined,
    concurrency: settings.concurrency ?? (callee.writes ? 1 : READS_AT_ONCE),
    retries: 0,
    backoffMs: 200,
    next: "abort",
  };

  let scope = outer;
  if (forEach !== undefined) {
    const at = ["forEach"];
    const node =
      typeof forEach === "string" ? checker.expression(at, forEach, outer) : checker.template(at, forEach, outer);
    const list = checker.compile(at, node, outer, "array");
    step.forEach = list.evaluate;
    scope = { ...looped, item: itemsIn(list.shape.cases) };
    if (perItem) step.whenItem = checker.condition(["when"], test, scope);
  } else if (settings.concurrency) checker.problem(["concurrency"], "concurrency applies only with forEach");

  const input = checker.compile(["with"], checker.template(["with"], settings.with ?? {}, scope), scope);
  checker.connect(["with"], input, callee.input, `the input of ${callee.name}`);
  step.input = input.evaluate;

  const recovery = onError === "retry" ? { retry: 2 } : typeof onError === "string" ? { next: onError } : onError;
  step.retries = recovery.retry ?? step.retries;
  step.backoffMs = recovery.backoff ?? step.backoffMs;
  step.next = recovery.next ?? step.next;
  const results: Shape[] = [];
  if (recovery.call) {
    const at = ["onError", "with"];
    const handler = find(checker, ["onError"], recovery.call);
    const failed = objectOf(
      new Map([
        ["step", ofValues([id])],
        ["input", input.shape],
      ]),
    );
    const seen = { ...scope, error: ERROR, failed };
    const mapping = checker.compile(at, checker.template(at, recovery.with ?? defaultMapping(handler), seen), seen);
    checker.connect(at, mapping, handler.input, `the input of ${handler.name}`);
    step.handler = { callee: handler, input: mapping.evaluate };
    if (step.next === "continue") results.push(handler.gives);
  }

  if (expect !== undefined) {
    const seen = { ...scope, result: callee.gives };
    const holds = checker.condition(["expect"], checker.expression(["expect"], expect, seen), seen);
    step.expect = { source: expect, holds };
  }
  const proved = checker.facts.filter(({ path }) => path === "result");
  results.push(
    proved.length === 0
      ? callee.gives
      : new Shape(proved.reduce((cases, fact) => fact.narrow(cases), callee.gives.cases)),
  );

  if (forEach === undefined) return { step, gives: union(results) };
  if (perItem || step.next === "skip") results.push(ofKind("null"));
  return { step, gives: ofKind("array", { rest: union(results) }) };
}
