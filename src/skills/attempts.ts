// One step's work for one input: the call, its `expect`, its retries and its handler. Every call has a name that is
// the same in each replay (`refund`, `notify[3]`, `refund#2`, `refund.onError`), by which the kernel knows it again.

import { backoff } from "../core/clock.ts";
import { messageOf } from "../core/failure.ts";
import type { JsonObject } from "../core/json.ts";
import type { CallError, Ok, Outcome, Pending, Unknown } from "../core/outcome.ts";
import { type Callee, handlerName, type Step } from "./program.ts";

export interface StepError {
  error: CallError;
  /** The child call, if one was made. */
  call?: string;
  /** Nothing was sent. */
  refused?: boolean;
  /** What the step did give: a result that missed `expect`, or a nested skill's own partial results. */
  partial?: unknown;
  /** What became of the handler. */
  handled?: string;
}

export type Ending =
  | { is: "ok"; outcome: Ok }
  | { is: "failed"; failure: StepError }
  | { is: "skipped"; failure?: StepError }
  | { is: "waiting"; outcome: Pending | Unknown }
  /** The run was already stopping, so it was not begun. */
  | { is: "halted" };

/** What a step needs of its run. */
export interface Calls {
  /** Undefined when the run is stopping, unless the call `continues` a step that had begun. */
  call(name: string, callee: Callee, input: unknown, continues?: boolean): Promise<Outcome | undefined>;
  /** Waits before the call of that name. */
  pause(name: string, ms: number): Promise<void>;
  warn(message: string): void;
}

const LONGEST_BACKOFF_MS = 30_000;

export const stepError = (message: string, more?: Partial<StepError>): StepError => ({
  error: { code: "step_failed", message, retryable: false },
  ...more,
});

export const unevaluated = (what: string, thrown: unknown) =>
  `its \`${what}\` cannot be evaluated: ${messageOf(thrown)}`;

function endingOf(outcome: Outcome | undefined): Ending {
  if (!outcome) return { is: "halted" };
  if (outcome.status === "ok") return { is: "ok", outcome };
  if (outcome.status === "pending" || outcome.status === "unknown") return { is: "waiting", outcome };
  const partial = outcome.status === "failed" ? outcome.partial : undefined;
  return {
    is: "failed",
    failure: { error: outcome.error, call: outcome.id, refused: outcome.status === "refused", partial },
  };
}

function judge({ expect }: Step, scope: JsonObject, outcome: Outcome | undefined): Ending {
  if (!expect || outcome?.status !== "ok") return endingOf(outcome);
  let reason = `its result does not meet \`${expect.source}\``;
  try {
    if (expect.holds({ ...scope, result: outcome.data })) return endingOf(outcome);
  } catch (error) {
    reason += `: ${messageOf(error)}`;
  }
  return { is: "failed", failure: stepError(reason, { call: outcome.id, partial: outcome.data }) };
}

/** A write that was sent is never sent again on the skill's say-so alone, and a refusal is not asked twice. */
function mayRetry({ writes, idempotent }: Callee, { error, refused }: StepError): boolean {
  return error.retryable || (!refused && error.code !== "cancelled" && (!writes || idempotent));
}

async function recover(step: Step, name: string, scope: JsonObject, input: unknown, failure: StepError, calls: Calls) {
  const { handler, next } = step;
  const failed = (handled?: string): Ending => ({ is: "failed", failure: { ...failure, handled } });
  if (failure.error.code === "cancelled") return failed();
  if (handler) {
    const { code, message } = failure.error;
    let given: unknown;
    try {
      given = handler.input({ ...scope, error: { code, message }, failed: { step: step.id, input } });
    } catch (error) {
      return failed(`Its handler was not called, as ${unevaluated("with", error)}.`);
    }
    const ending = endingOf(await calls.call(handlerName(name), handler.callee, given, true));
    if (ending.is === "failed")
      return failed(`Its handler ${handler.callee.name} failed too: ${ending.failure.error.message}`);
    if (ending.is !== "ok") return ending;
    if (next === "abort") return failed(`Its handler ${handler.callee.name} has run.`);
    if (next === "continue") {
      calls.warn(`Step ${name} failed, and ${handler.callee.name} answered in its place: ${message}`);
      return ending;
    }
  }
  return next === "skip" ? ({ is: "skipped", failure } as const) : failed();
}

export async function attempt(step: Step, name: string, scope: JsonObject, calls: Calls): Promise<Ending> {
  let input: unknown;
  try {
    input = step.input(scope);
  } catch (error) {
    return recover(step, name, scope, undefined, stepError(unevaluated("with", error)), calls);
  }
  let ending = judge(step, scope, await calls.call(name, step.callee, input));
  for (let tried = 1; ending.is === "failed"; tried++) {
    if (tried > step.retries || !mayRetry(step.callee, ending.failure)) {
      return recover(step, name, scope, input, ending.failure, calls);
    }
    const again = `${name}#${tried + 1}`;
    const wait = backoff(tried, step.backoffMs, Math.max(step.backoffMs, LONGEST_BACKOFF_MS));
    await calls.pause(again, Math.max(wait, ending.failure.error.retryAfterMs ?? 0));
    ending = judge(step, scope, await calls.call(again, step.callee, input));
  }
  return ending;
}
