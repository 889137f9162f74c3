// The one door. Every call, from any face, step, fallback or job, takes this path:
//
//   find -> authorize -> validate input -> rules          vet.ts       no store
//   -> replay or claim -> approval -> reserve             admit.ts     one transaction, synced before a write
//   -> attempts (rate limit, breaker, timeout, retry)     attempts.ts
//   -> validate output -> scrub                           conclude.ts
//   -> settle and journal                                 settle.ts    one transaction, before the caller is answered

import { LONGEST_TIMER_MS } from "../../core/clock.ts";
import { Failure, messageOf } from "../../core/failure.ts";
import type { Outcome, Refused } from "../../core/outcome.ts";
import type { Tracing } from "../api.ts";
import { awaitOutcome } from "../jobs/status.ts";
import { pendingOf } from "../state/transitions.ts";
import { admit, priorityOf } from "./admit.ts";
import { type Attempted, attempt } from "./attempts.ts";
import type { Admitted, Call } from "./call.ts";
import { loadSteps, postponed } from "./children.ts";
import { conclude, concludeFailure } from "./conclude.ts";
import { withdraw } from "./ownership.ts";
import { asMerged, defer, joinBatch } from "./pressure.ts";
import { handOver, pause, settle, taken } from "./settle.ts";
import { answerBy, fallbackFor, substitute } from "./substitute.ts";
import { takeTurn } from "./turns.ts";
import { vet } from "./vet.ts";

async function walk(call: Call): Promise<Outcome> {
  const { runtime, options } = call;
  if (call.open?.durable || call.open?.substitute) await loadSteps(call);
  const starting = runtime.starting(call.name);
  // A process that ends with its call would take the source's start with it, and the next would fare no better.
  const patienceMs = runtime.takesJobs ? SOURCE_WAIT_MS : LONGEST_TIMER_MS;
  if (starting) await call.sleep(Math.min(call.deadline - Date.now(), patienceMs), starting);
  const closed = whyClosed(call);
  if (closed) return refuse(call, closed);
  if (call.open?.substitute) {
    call.target = runtime.registry.find(call.name);
    return answerBy(enter, call, call.open.substitute);
  }

  const vetted = await vet(call);
  const paused = options.turn && (await takeTurn(call, options.turn));
  if (paused) return refuse(call, paused);
  if ("refusal" in vetted) return refuse(call, vetted.refusal);

  const admission = await admit(vetted);
  switch (admission.kind) {
    case "refused":
      return refuse(call, admission.refusal);
    case "taken":
      return taken(call);
    case "postponed":
      call.interrupted = true;
      return postponed(call.parent ?? call);
    case "same":
      return share(call, admission.call, admission.replay);
    case "waits":
      if (admission.open.state === "approval") runtime.alerts.approval(admission.open);
      return pendingOf(admission.open);
    case "cheaper":
      return substitute(enter, call, "cheaper", vetted.target.listing.settings.cheaper ?? "", freed(admission.refusal));
    case "run":
      if (call.open?.durable) call.steps ??= new Map();
      if (call.open && options.background) call.answerEarly?.(pendingOf(call.open));
      return close(admission.admitted, await attempt(admission.admitted, enter));
  }
}

/** Whether the next process can take the call up: a run, or a job that had changed nothing when it was stopped. */
function passesOn({ open, entry, wrote }: Call, { code, delivery }: Failure, doubt: boolean): boolean {
  if (open?.durable) return true;
  const harmless = !wrote && !doubt && (entry.effect === "read" || delivery === "unsent");
  return harmless && code === "cancelled" && open?.waited === true && open.request !== undefined && !open.cancel;
}

async function close(admitted: Admitted, attempted: Attempted): Promise<Outcome> {
  const { call, target } = admitted;
  if ("taken" in attempted) return taken(call);
  if ("paused" in attempted) return pause(call, attempted.paused);
  if ("result" in attempted) return settle(call, await conclude(admitted, attempted.result));

  const { failure, doubt, closed } = attempted;
  if (call.runtime.phase === "halted" && passesOn(call, failure, doubt)) return handOver(call);
  const ending = concludeFailure(call, failure, doubt);
  const priority = priorityOf(admitted);
  if (closed && !doubt && !call.wrote && priority !== "critical") {
    const { cheaper } = target.listing.settings;
    if (target.expressions.batch) return merge(admitted, target.expressions.batch);
    if (cheaper !== undefined) return substitute(enter, call, "cheaper", cheaper, ending);
    if (priority === "low") return defer(admitted, closed);
  }
  const fallback = fallbackFor(admitted, failure, ending);
  return fallback === undefined ? settle(call, ending) : substitute(enter, call, "fallback", fallback, ending);
}

async function merge(admitted: Admitted, batch: Parameters<typeof joinBatch>[2]): Promise<Outcome> {
  const answer = await joinBatch(enter, admitted, batch);
  if (answer instanceof Failure) return close(admitted, { failure: answer, doubt: false });
  return settle(admitted.call, asMerged(admitted, batch, await conclude(admitted, answer)));
}

/** Answers a repeat with the outcome of the call that it repeats, waiting while that one runs. */
async function share(call: Call, original: string, replay: boolean): Promise<Outcome> {
  const { runtime, options, stop } = call;
  const runningMs = options.background ? 0 : Math.min(call.deadline - Date.now(), SHARED_WAIT_MS);
  const outcome = await awaitOutcome(runtime, original, {
    runningMs,
    signal: stop,
    gone: options.gone,
    onProgress: options.onProgress,
    collect: true,
  });
  // The original's entry holds these answers, and a second would go on saying so after it had ended.
  if (outcome.status === "pending") return outcome;
  if (outcome.status === "unknown") {
    call.wrote = true;
    return { ...outcome, replayed: true };
  }
  call.entry.replayOf = original;
  const fate = outcome.status === "refused" ? "freed" : "spent";
  return settle(call, { outcome: replay ? { ...outcome, replayed: true } : outcome, fate });
}

const SOURCE_WAIT_MS = 30_000;
const SHARED_WAIT_MS = 300_000;

const freed = (outcome: Refused) => ({ outcome, fate: "freed" as const });

/** Once a run has written, it is never `refused`; nor is a write that may have been sent before. */
function refuse(call: Call, refusal: Refused): Promise<Outcome> {
  if (!call.wrote && !call.wasSent) return settle(call, freed(refusal));
  const { message, ...error } = refusal.error;
  return settle(call, concludeFailure(call, new Failure(message, { ...error, transient: false }), call.wasSent));
}

function whyClosed(call: Call): Refused | undefined {
  const { phase, store } = call.runtime;
  const own = call.parent || call.resumed;
  if (phase !== "open" && !own)
    return call.refuse("unavailable", "toolkernel is stopping. Try again shortly.", { retryable: true });
  if (store.failure === undefined || own) return undefined;
  return call.refuse("unavailable", "The store could not be written a moment ago. Try again.", { retryable: true });
}

/** A failure of the store, or a fault of the kernel's own. */
async function recover(call: Call, thrown: unknown): Promise<Outcome> {
  const { runtime } = call;
  const ours = runtime.store.failure === undefined;
  runtime.log.error(
    `A call could not be carried through: ${messageOf(thrown)}`,
    ours && thrown instanceof Error ? { stack: thrown.stack } : {},
  );
  const sent = call.entry.attempts > 0;
  const failure = new Failure(`toolkernel could not carry the call through: ${messageOf(thrown)}`, {
    code: ours ? "crashed" : "unavailable",
    delivery: sent ? "lost" : "unsent",
  });
  if (!call.open && !sent) withdraw(call);
  call.interrupted = !ours;
  call.outputText = undefined;
  if (call.open?.durable && !ours) return pause(call, { pausedOn: [], message: failure.message });
  const doubt = sent && call.entry.effect === "write" && !call.open?.durable;
  return settle(call, concludeFailure(call, failure, doubt));
}

async function traced(call: Call, tracing: Tracing): Promise<Outcome> {
  const { name, registry } = call.runtime;
  return tracing(call, { space: name, listing: registry.get(call.name) }, (trace) => {
    call.trace = trace;
    return walk(call).catch((thrown) => recover(call, thrown));
  });
}

/** Never rejects. It resolves when the call ends, or as soon as it has become a job. */
export function enter(call: Call): Promise<Outcome> {
  const { running, tracing } = call.runtime;
  const { signal } = call.options;
  const cancel = () => call.cancel();
  if (signal?.aborted) cancel();
  else signal?.addEventListener("abort", cancel);
  running.set(call.id, call);
  return new Promise((resolve) => {
    const answer = (outcome: Outcome) => {
      signal?.removeEventListener("abort", cancel);
      resolve(outcome);
      return outcome;
    };
    const end = (outcome: Outcome) => {
      if (running.get(call.id) === call) running.delete(call.id);
      return answer(outcome);
    };
    call.answerEarly = answer;
    call.ended = (tracing ? traced(call, tracing) : walk(call)).then(end, (thrown) => recover(call, thrown).then(end));
  });
}
