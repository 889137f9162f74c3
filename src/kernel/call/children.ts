// Calls that an operator makes. A child enters at the start of the path, as the same agent. When it is a named
// step of a durable run, what it ended with is recorded, and a run that is replayed is given that again.

import type { ChildOptions } from "../../core/operator.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { CallOptions, CancelSignal } from "../api.ts";
import { Cancellation } from "../cancellation.ts";
import { presentOutcome } from "../jobs/status.ts";
import { steps } from "../state/tables.ts";
import { unseal } from "../state/transitions.ts";
import { Call } from "./call.ts";

/** The start of the path. */
export type Enter = (call: Call) => Promise<Outcome>;

export interface Child extends ChildOptions {
  stop: CancelSignal;
  deadline: number;
  /** It stands in for its parent, so it has its parent's priority and progress, and no more patience. */
  standIn?: boolean;
}

export async function loadSteps(call: Call): Promise<void> {
  const prefix = `${call.id}/`;
  const rows = await call.runtime.store.list(steps, { prefix });
  call.steps = new Map(rows.map(({ id, value }) => [id.slice(prefix.length), value]));
  call.wrote = rows.some(({ value }) => value.wrote);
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
function postponed(parent: Call, waiting?: Outcome): Outcome {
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
  const { runtime, caller } = parent;
  const step = parent.steps && child.step;
  try {
    const earlier = step === undefined ? undefined : recorded(parent, step);
    if (earlier) return await earlier;
    // A write may depend on what was read, so it waits until those reads are on record.
    if (parent.unrecorded && runtime.registry.get(name)?.effect !== "read") await parent.unrecorded;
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
  const call = new Call(runtime, caller, name, input, options, { parent, step, patient: !child.standIn });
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
