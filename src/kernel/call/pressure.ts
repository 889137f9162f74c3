// What becomes of a call that meets a limit: it is merged into a batch, or deferred. (Or a cheaper operator answers,
// which is a substitute like a fallback.) Each of these is an event in the call's journal entry.

import { Failure, messageOf } from "../../core/failure.ts";
import type { Result } from "../../core/operator.ts";
import type { Outcome } from "../../core/outcome.ts";
import { Cancellation } from "../cancellation.ts";
import type { Caller } from "../policy/caller.ts";
import type { Expressions } from "../registry/expressions.ts";
import { formatAmounts } from "../state/amounts.ts";
import { type Closed, turnInQueue } from "../state/gates.ts";
import { giveBack } from "../state/ledger.ts";
import { type Ending, park } from "../state/transitions.ts";
import { type Admitted, Call } from "./call.ts";
import type { Enter } from "./children.ts";
import { describeClosed } from "./limits.ts";
import { maskOf } from "./previews.ts";
import { suspend } from "./settle.ts";

export function defer({ call }: Admitted, closed: Closed): Promise<Outcome> {
  const message = `${describeClosed(closed).replace(/ Try again.*/, "")} ${call.name} is of low priority, so it is deferred.`;
  call.note("deferred", message);
  call.entry.cost = undefined;
  return suspend(call, (open, tx) => {
    giveBack(tx, open.holds, false);
    const at = turnInQueue(tx, closed.gate, closed.full ? 250 : closed.waitMs);
    return park(tx, { ...open, state: "deferred", message, holds: undefined, sent: undefined }, at);
  });
}

type Batch = NonNullable<Expressions["batch"]>;

interface Gathering {
  members: Admitted[];
  answer: Promise<{ id: string; results: unknown[] } | Failure>;
}

const GATHER_MS = 10;
const LONGEST_BATCH_MS = 60_000;
/** Only one caller's calls are merged, so the batch is judged and charged as its members would have been. */
const gatherings = new WeakMap<Caller, Map<string, Gathering>>();

async function send(enter: Enter, batch: Batch, members: Admitted[], first: Call): Gathering["answer"] {
  const inputs = members.map(({ value }) => value);
  const stop = new Cancellation();
  const leave = () => members.every(({ call }) => call.stop.aborted) && stop.abort();
  for (const { call } of members) call.stop.addEventListener("abort", leave);
  try {
    const options = { signal: stop, conversation: first.options.conversation, timeoutMs: LONGEST_BATCH_MS };
    const merged = new Call(first.runtime, first.caller, batch.call, batch.with.evaluate({ inputs }), options, {
      patient: true,
      hidden: members.flatMap(({ call }) => call.family.hidden),
      mask: maskOf(first),
    });
    const outcome = await enter(merged);
    if (outcome.status === "pending") return new Failure(outcome.message, { code: "rate_limited", delivery: "unsent" });
    if (outcome.status !== "ok") {
      const { message, code, details, retryable } = outcome.error;
      const delivery = outcome.status === "refused" ? "unsent" : "rejected";
      return new Failure(`${batch.call}, which it was merged into: ${message}`, {
        code,
        details,
        delivery,
        transient: retryable,
      });
    }
    const results = batch.results.evaluate({ inputs, result: outcome.data });
    if (Array.isArray(results) && results.length === inputs.length) return { id: outcome.id, results };
    throw new Error(`it did not give one result for each of ${inputs.length} inputs`);
  } catch (error) {
    return new Failure(`The batch ${batch.call} cannot be used: ${messageOf(error)}.`, {
      code: "invalid_output",
      delivery: "rejected",
    });
  }
}

/** A merged call gives back what its batch was charged in its place, and pays in any other unit itself. */
export function asMerged({ call, cost }: Admitted, batch: Batch, ending: Ending): Ending {
  const units = call.runtime.registry.find(batch.call)?.expressions.cost.map(({ unit }) => unit) ?? [];
  const own = new Map([...cost, ...(ending.actual ?? [])]);
  const actual = new Map(own);
  for (const unit of ["calls", ...units]) if (own.delete(unit)) actual.set(unit, 0n);
  call.entry.cost = own.size > 0 ? formatAmounts(own) : undefined;
  if (ending.outcome.status === "ok") ending.outcome.servedBy = batch.call;
  return { ...ending, actual };
}

export async function joinBatch(enter: Enter, admitted: Admitted, batch: Batch): Promise<Result | Failure> {
  const { call } = admitted;
  const open = gatherings.get(call.caller) ?? new Map<string, Gathering>();
  gatherings.set(call.caller, open);
  let gathering = open.get(call.name);
  if (!gathering || gathering.members.length >= batch.size) {
    const members: Admitted[] = [];
    const answer = new Promise((resolve) => setTimeout(resolve, GATHER_MS)).then(() => {
      if (open.get(call.name)?.members === members) open.delete(call.name);
      return send(enter, batch, members, call);
    });
    gathering = { members, answer };
    open.set(call.name, gathering);
  }
  const index = gathering.members.push(admitted) - 1;
  const left = call.sleep(Math.min(call.deadline - Date.now(), 2 * LONGEST_BATCH_MS), gathering.answer);
  const answer = await Promise.race([gathering.answer, left]);
  if (typeof answer === "boolean") {
    return new Failure("It was given up while it waited for its batch.", {
      code: answer ? "timeout" : "cancelled",
      delivery: "rejected",
    });
  }
  if (answer instanceof Error) return answer;
  call.note("batched", `Merged with ${gathering.members.length - 1} other calls into ${batch.call}, as ${answer.id}.`);
  return { data: answer.results[index] };
}
