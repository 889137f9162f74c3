// Calls that an operator makes. A child enters at the start of the path, as the same agent. When it is a named
// step of a durable run, what it ended with is recorded, and a run that is replayed is given that again.

import type { ChildOptions } from "../../core/operator.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { SpaceStore } from "../../store/space-store.ts";
import type { CallOptions, CancelSignal } from "../api.ts";
import { Cancellation } from "../cancellation.ts";
import { presentOutcome } from "../jobs/status.ts";
import { openCalls, type StepRecord, steps } from "../state/tables.ts";
import { unseal } from "../state/transitions.ts";
import { Call } from "./call.ts";
import { hide, maskOf } from "./previews.ts";

/** The start of the path. */
export type Enter = (call: Call) => Promise<Outcome>;

export interface Child extends ChildOptions {
  stop: CancelSignal;
  deadline: number;
  /** It stands in for its parent, so it has its parent's priority and progress, and no more patience. */
  standIn?: boolean;
}

/** Whether a step may have changed something. One that has not ended may have been sent, or have steps that were. */
async function hasWritten(store: SpaceStore, id: string, step: StepRecord): Promise<boolean> {
  if (step.outcome) return step.wrote === true;
  if ((await store.get(openCalls, step.call))?.sent) return true;
  for (const inner of await store.list(steps, { prefix: `${step.call}/` })) {
    if (await hasWritten(store, inner.id, inner.value)) return true;
  }
  // It may have ended meanwhile.
  return (await store.get(steps, id))?.wrote === true;
}

export async function loadSteps(call: Call): Promise<void> {
  const { store } = call.runtime;
  const prefix = `${call.id}/`;
  const rows = await store.list(steps, { prefix });
  call.steps = new Map(rows.map(({ id, value }) => [id.slice(prefix.length), value]));
  for (const { id, value } of rows) call.wrote ||= await hasWritten(store, id, value);
}

function recorded(parent: Call, step: string): Outcome | Promise<Outcome> | undefined {
  const record = parent.steps?.get(step);
  if (!record) return undefined;
  if (record.outcome) return unseal<Outcome>(parent.runtime.vault, record.outcome);
  // It was unfinished when the steps were loaded, and may have ended, or been given up, since.
  return presentOutcome(parent.runtime, record.call).then(async (outcome) => {
    const now = await parent.runtime.store.get(steps, `${parent.id}/${step}`);
    if (now?.wrote || outcome.status === "unknown") parent.wrote = true;
    return now?.outcome
      ? unseal<Outcome>(parent.runtime.vault, now.outcome)
      : postponed(parent, now ? outcome : undefined);
  });
}

/** Makes the run pause on nothing, so that it is taken up again at once, here or elsewhere. */
export function postponed(parent: Call, waiting?: Outcome): Outcome {
  if (waiting?.status === "pending" || waiting?.status === "unknown") return waiting;
  return {
    status: "pending",
    id: parent.id,
    reason: "running",
    message: "The run will go on from its recorded steps.",
  };
}

export async function callChild(
  enter: Enter,
  parent: Call,
  name: string,
  input: unknown,
  child: Child,
): Promise<Outcome> {
  const { runtime } = parent;
  const step = parent.steps && child.step;
  try {
    const earlier = step === undefined ? undefined : recorded(parent, step);
    if (earlier) {
      const outcome = await earlier;
      // Later steps may pass on what this one masked.
      const mask = runtime.registry.find(name)?.mask;
      for (const value of [input, outcome.status === "ok" && outcome.data]) hide(parent.family, mask, value);
      return outcome;
    }
    // A write's admission is committed with the records of the steps before it, or after them. A read may have no
    // commit to wait for, and should the process die in it, the write before it would be left unknown.
    if (parent.unsettled && runtime.registry.get(name)?.effect === "read") await parent.unsettled;
  } catch {
    return postponed(parent);
  }
  if (step !== undefined && runtime.phase === "halted") return postponed(parent);

  const { conversation, client, priority, onProgress } = parent.options;
  const signal = new Cancellation();
  const options: CallOptions = {
    key: child.key,
    version: child.version,
    signal,
    conversation,
    client,
    trace: parent.trace,
    priority,
  };
  if (child.standIn) options.onProgress = onProgress;
  const lineage = { parent, step, patient: !child.standIn, mask: child.standIn ? maskOf(parent) : undefined };
  const call = new Call(runtime, runtime.callers.current(parent.caller), name, input, options, lineage);
  call.entry.conversation = parent.entry.conversation;
  call.deadline = child.deadline;
  if (step !== undefined) parent.steps?.set(step, { call: call.id });

  const abort = () => signal.abort();
  const stops = child.signal ? [child.stop, child.signal] : [child.stop];
  for (const stop of stops) stop.aborted ? abort() : stop.addEventListener("abort", abort);
  const outcome = await enter(call);
  for (const stop of stops) stop.removeEventListener("abort", abort);
  if (call.wrote) parent.wrote = true;
  return step !== undefined && call.interrupted ? postponed(parent) : outcome;
}
