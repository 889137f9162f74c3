// Runs a skill's example cases through the real engine, with every step answered by a stub. Nothing is sent. Inputs
// and stubs are both validated against the real contracts, so a case cannot go on passing after a tool has changed.

import { describeIssues, validatorFor } from "../core/contract/validate.ts";
import { toFailure } from "../core/failure.ts";
import { canonicalJson, type JsonObject, stringifyJson } from "../core/json.ts";
import { didYouMean } from "../core/names.ts";
import type { Outcome } from "../core/outcome.ts";
import { handlerName, type Program } from "./program.ts";
import { type Context, run } from "./run.ts";
import type { Example } from "./settings.ts";

export interface ExampleResult {
  skill: string;
  version: number;
  name: string;
  /** Empty when the case passed. */
  failures: string[];
}

const same = (a: unknown, b: unknown) => canonicalJson(a) === canonicalJson(b);
const shown = (value: unknown) => stringifyJson(value).slice(0, 300);
const withoutRetry = (name: string) => name.replace(/#\d+$/, "");
const withoutIndex = (name: string) => withoutRetry(name).replace(/\[\d+\]/, "");

async function failuresOf(program: Program, example: Example): Promise<string[]> {
  if (program.problems.length > 0) return program.problems.map(({ message }) => message);
  const failures: string[] = [];
  const callees = new Map(
    program.steps.flatMap(({ id, callee, handler }) => [
      [id, callee] as const,
      ...(handler ? [[handlerName(id), handler.callee] as const] : []),
    ]),
  );
  const fits = (what: string, schema: JsonObject | undefined, value: unknown) => {
    const { issues } = validatorFor(schema ?? true)(value);
    if (issues) failures.push(`${what} does not fit its schema: ${describeIssues(issues)}`);
  };
  for (const name of Object.keys({ ...example.stubs, ...example.errors, ...example.calls })) {
    if (!callees.has(withoutIndex(name))) failures.push(`There is no step ${name}.${didYouMean(name, callees.keys())}`);
  }

  const given = new Map<string, unknown>();
  function answer(step: string, input: unknown): Outcome {
    const callee = callees.get(withoutIndex(step));
    given.set(step, input);
    fits(`The input of step ${step}`, callee?.input, input);
    const stubbed = (name: string) => Object.hasOwn(example.stubs, name) || Object.hasOwn(example.errors, name);
    const key = [step, withoutRetry(step), withoutIndex(step)].find(stubbed);
    if (key === undefined) failures.push(`Step ${step} was called, and has no stub.`);
    const error = key === undefined ? "it has no stub" : example.errors[key];
    if (error !== undefined) {
      const { code, message } = typeof error === "string" ? { code: "tool_error" as const, message: error } : error;
      return {
        status: "failed",
        id: step,
        error: { code, message, retryable: /^(unavailable|rate_limited)$/.test(code) },
      };
    }
    const data = example.stubs[key ?? step];
    fits(`The stub of step ${step}`, callee?.output, data);
    return { status: "ok", id: step, data, empty: false, durationMs: 0 };
  }
  const context: Context = {
    call: async (_, input, options) => answer(options?.step ?? "", input),
    // Only the wait before a retry listens to it.
    signal: AbortSignal.abort(),
    onAbort() {},
    progress() {},
    wantsProgress: false,
  };

  const checked = await (program.validateInput ?? validatorFor(program.callee.input ?? true))(example.input);
  if (checked.issues) return [`Its input does not fit the skill's schema: ${describeIssues(checked.issues)}`];
  try {
    const result = await run(program, checked.value, context);
    const data = "data" in result ? result.data : undefined;
    fits("The result", program.recipe.output, data);
    if (example.failsAt) failures.push(`It should fail at step ${example.failsAt}, but it succeeded.`);
    else if (example.returns !== undefined && !same(data, example.returns)) {
      failures.push(`It should return ${shown(example.returns)}, but it returned ${shown(data)}.`);
    }
  } catch (error) {
    const { message, details } = toFailure(error);
    if (!example.failsAt || details?.step !== example.failsAt) failures.push(message);
  }

  for (const [name, wanted] of Object.entries(example.calls)) {
    const inputs = [...given].filter(([step]) => [step, withoutIndex(step)].includes(name)).map(([, input]) => input);
    if (wanted === false ? inputs.length === 0 : inputs.some((input) => same(input, wanted))) continue;
    const should = wanted === false ? "not be called" : `be given ${shown(wanted)}`;
    failures.push(
      `Step ${name} should ${should}, but it was ${inputs.length ? `given ${shown(inputs[0])}` : "not called"}.`,
    );
  }
  return failures;
}

export async function runExamples(program: Program): Promise<ExampleResult[]> {
  const { name: skill, version } = program.recipe;
  const results: ExampleResult[] = [];
  for (const example of program.tests) {
    results.push({ skill, version, name: example.name, failures: await failuresOf(program, example) });
  }
  return results;
}
