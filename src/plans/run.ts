// One run of a plan, as it is stored and as it is shown. A run holds its own copy of the steps, so it ends on the
// version that it began with, whatever becomes of the config.

import type { Result } from "../core/operator.ts";
import { table } from "../core/records.ts";

export const NEXT_STEP = "toolkernel_next_step";

/** `excused`: it was completed with a reason in place of a call. */
export type StepState = "done" | "excused" | "skipped" | "current" | "waiting";

export interface StepView {
  name: string;
  state: StepState;
  /** The model's own words. */
  reason?: string | undefined;
  /** Its tools that were called, and had a call that did not succeed. */
  failed?: string[] | undefined;
  /** Its tools that were called before the step had begun. */
  early?: string[] | undefined;
}

export interface Run {
  id: string;
  agent: string;
  plan: string;
  version: string;
  order: "strict" | "flexible";
  verify: boolean;
  steps: { name: string; do: string; tools: string[]; bulk: boolean }[];
  /** One for each step that is over, so its length is the present step's index. */
  ended: Omit<StepView, "name">[];
  stopped?: string;
  /** Its present conversation last; null for none. Calls in the earlier ones still count for the present step. */
  conversations: (string | null)[];
  /** The id of the call that began each step. Ids sort by time, so these divide the journal into steps. */
  marks: string[];
}

export const runs = table<Run>("plan_run");
/** By agent and conversation, the runs that are under way there, the latest last. */
export const underWay = table<{ run: string; plan: string }[]>("plan_conversation");
/** Every run, under its conversation and the id of the call that started it. */
export const started = table<string>("plan_start");

/** The data of a plan's result, and of `toolkernel_next_step`'s. */
export interface RunView {
  run: string;
  plan: string;
  version: string;
  status: "running" | "finished" | "stopped";
  /** Why it was stopped. */
  reason?: string | undefined;
  /** The present step, while it is running. */
  step?: { number: number; name: string; do: string; tools: string[] } | undefined;
  steps: StepView[];
}

export const presentStep = (run: Run) => (run.stopped === undefined ? run.steps[run.ended.length] : undefined);

export function viewOf(run: Run): RunView {
  const step = presentStep(run);
  return {
    run: run.id,
    plan: run.plan,
    version: run.version,
    status: step ? "running" : run.stopped === undefined ? "finished" : "stopped",
    reason: run.stopped,
    step: step && { number: run.ended.length + 1, name: step.name, do: step.do, tools: step.tools },
    steps: run.steps.map((each, index) => ({
      name: each.name,
      ...(run.ended[index] ?? { state: each === step ? "current" : "waiting" }),
    })),
  };
}

/** What is worth knowing of a step beside its state; empty for one that went as written. */
export function stepRemark({ state, reason, failed, early }: StepView): string {
  const remarks = [
    reason && `${state === "skipped" ? "skipped" : "not done as written"}: ${reason}`,
    failed && `a call of ${failed.join(" and ")} did not succeed`,
    early && `${early.join(" and ")} was called ahead of this step`,
  ];
  return remarks.filter(Boolean).join("; ");
}

function wordsFor({ run, plan, status, step, steps }: RunView, order: Run["order"]): string {
  if (!step) {
    const remarks = steps.flatMap((each) => (stepRemark(each) ? `- ${each.name}: ${stepRemark(each)}` : []));
    const told = remarks.length > 0 ? ", including:" : ".";
    return [`The plan ${plan} is ${status}. Tell the person what was done${told}`, ...remarks].join("\n");
  }
  const skip = order === "flexible" ? ' If it does not apply, add "skip": true and a "reason".' : "";
  const next = `When it is done, call ${NEXT_STEP} with ${JSON.stringify({ run, step: step.number })}.${skip}`;
  return `Step ${step.number} of ${steps.length}: ${step.name}\n${step.do}\n${next}`;
}

/** `notes` are said to the model before the step. */
export function resultOf(run: Run, notes: readonly string[] = [], warnings?: string[]): Result {
  const data = viewOf(run);
  const text = [...notes, wordsFor(data, run.order)].join("\n");
  return { data: { ...data, message: text }, content: [{ type: "text", text }], structured: true, warnings };
}
