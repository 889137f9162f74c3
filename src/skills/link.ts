// Turns one version into a program, against the operators that the catalog has now.

import { shapeOf } from "../core/contract/shape/read.ts";
import { ANY, declared, objectOf, ofKind, type Shape, union } from "../core/contract/shape/shape.ts";
import { toSchema } from "../core/contract/shape/write.ts";
import type { Problem } from "../core/failure.ts";
import { isObject } from "../core/json.ts";
import { didYouMean } from "../core/names.ts";
import { Checker } from "./checker.ts";
import { type Find, type LinkedStep, linkStep } from "./link-step.ts";
import { type Ordered, order } from "./order.ts";
import { type Callee, calleesOf, type Program } from "./program.ts";
import { afterDefaults, type Version } from "./recipe.ts";
import type { StepSettings } from "./settings.ts";

/** The callee, or why there is none. */
export type Resolve = (name: string, version?: number) => Callee | string;

/** Nothing is known of it, so it is taken to write. */
export const unknownCallee = (name: string, version?: number): Callee => ({
  name,
  version,
  gives: ANY,
  writes: true,
  idempotent: false,
  mask: [],
});

type Done = LinkedStep & Ordered & { settings: StepSettings };

/** Whether a step may have no result, as seen by one that runs only under `condition`. */
function mayBeSkipped({ step, settings }: Done, condition?: string): boolean {
  return Boolean(step.when && settings.when !== condition) || (step.next === "skip" && !step.forEach);
}

export function link(version: Version, resolve: Resolve): Program {
  const { recipe, path = [] } = version;
  const label = `${recipe.input ? "Skill" : "Chain"} ${recipe.name}`;
  const problems: Problem[] = [];
  const notes: Problem[] = [];
  const done: Done[] = [];

  const find: Find = (checker, at, name, number) => {
    const found = resolve(name, number);
    if (typeof found === "string") checker.problem(at, found);
    else if (!found.input) checker.doubts.add(`the source of ${name} has not been reached yet`);
    return typeof found === "string" ? unknownCallee(name, number) : found;
  };

  const first = recipe.input ? undefined : resolve(recipe.steps[0]?.call ?? "", recipe.steps[0]?.version);
  const input = recipe.input ?? (typeof first === "object" ? first.input : undefined);
  const inputShape = shapeOf(recipe.input ? afterDefaults(recipe.input) : input);

  function scopeFor(condition?: string) {
    // Later steps are listed too, so that reading one is reported as that and not as a misspelling.
    const fields = new Map<string, Shape>(recipe.steps.map(({ id }) => [id, ANY]));
    for (const { step, gives } of done) fields.set(step.id, gives);
    const absent = done.filter((each) => mayBeSkipped(each, condition)).map(({ step }) => step.id);
    return {
      input: inputShape,
      steps: objectOf(
        fields,
        [...fields.keys()].filter((id) => !absent.includes(id)),
      ),
    };
  }

  /** The positions of the earlier steps that the checker's expressions read. */
  function readsOf(checker: Checker): number[] {
    for (const id of checker.reads) {
      const known = done.some(({ step }) => step.id === id);
      if (known || !recipe.steps.some((step) => step.id === id)) continue;
      checker.problem([], `steps.${id} has not run by then. A step can read only those written above it`);
    }
    return done.flatMap(({ step }, position) => {
      if (!checker.reads.has(step.id) && !checker.reads.has("*")) return [];
      if (!step.callee.output) checker.doubts.add(`${step.callee.name} (step ${step.id}) declares no output`);
      return position;
    });
  }

  for (const [position, settings] of recipe.steps.entries()) {
    const subject = `${label}, step ${settings.id}${settings.id === settings.call ? "" : ` (${settings.call})`}`;
    const checker = new Checker(subject, [...path, "steps", position], problems);
    const ids = done.map(({ step }) => step.id);
    if (ids.includes(settings.id)) checker.problem(["id"], "another step has this id");
    const linked = linkStep(settings, scopeFor(settings.when), checker, find);
    const after = [settings.after ?? []].flat().map((id) => {
      if (!ids.includes(id)) checker.problem(["after"], `no step above it has the id ${id}.${didYouMean(id, ids)}`);
      return ids.indexOf(id);
    });
    const writes = linked.step.callee.writes || Boolean(linked.step.handler?.callee.writes);
    done.push({
      ...linked,
      settings,
      writes,
      parallel: settings.parallel ?? false,
      needs: [...readsOf(checker), ...after],
    });
    notes.push(...checker.note());
  }

  const last = done.at(-1);
  const checker = new Checker(`${label}, return`, [...path, "return"], problems);
  const scope = scopeFor();
  const template = recipe.return === undefined ? `\${{ steps.${last?.step.id} }}` : recipe.return;
  const result = checker.compile([], checker.template([], template, scope), scope, "result");
  const returned = result.absent ? union([result.shape, ofKind("null")]) : result.shape;
  checker.connect(
    [],
    { ...result, shape: result.absent === true ? returned : result.shape, absent: false },
    recipe.output,
    "the result",
  );
  if (result.absent === "unsure" && recipe.output) checker.doubts.add(`${result.node?.text} is not promised`);
  if (recipe.return !== undefined || recipe.output) readsOf(checker);
  notes.push(...checker.note());

  const waits = order(done);
  const steps = done.map(({ step }, position) => ({ ...step, waitsFor: waits[position] ?? [] }));
  const passedOn = last?.step.callee.gives === returned ? last.step.callee.output : undefined;
  const inferred = passedOn ?? (declared(returned).length > 0 ? toSchema(returned) : undefined);
  const callee: Callee = {
    name: recipe.name,
    input: input ?? { type: "object" },
    output: recipe.output ?? (isObject(inferred) ? inferred : undefined),
    gives: recipe.output ? shapeOf(recipe.output) : returned,
    writes: done.some(({ writes }) => writes),
    idempotent: false,
    // The same field is often in the skill's own input or result, at another depth.
    mask: [...new Set(calleesOf(steps).flatMap(({ mask }) => mask.map((each) => each.split(".").at(-1) ?? each)))],
  };
  const program = {
    ...version,
    steps,
    callee,
    problems,
    notes,
    result: recipe.return === undefined ? undefined : result.evaluate,
  };
  callee.program = program;
  return program;
}
