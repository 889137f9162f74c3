// Settlement: the call's ending, its keys, its reservation and its journal entry, committed together before the
// caller is answered.

import { Failure, messageOf } from "../../core/failure.ts";
import type { JournalEntry } from "../../core/journal.ts";
import { stringifyJson, textOf } from "../../core/json.ts";
import type { Paused } from "../../core/operator.ts";
import { type Outcome, refused } from "../../core/outcome.ts";
import type { StoreTransaction } from "../../store/batch.ts";
import { cancelOpenCall } from "../jobs/cancel.ts";
import { presentOutcome } from "../jobs/status.ts";
import { type OpenCall, openCalls, steps } from "../state/tables.ts";
import { type Ended, type Ending, finish, park, pendingOf, seal, withEvent } from "../state/transitions.ts";
import { newRecord, sealedRequest } from "./admit.ts";
import type { Call } from "./call.ts";
import { concludeFailure } from "./conclude.ts";
import { currentRecord, isOrphaned, keepTrying } from "./ownership.ts";
import { masked, previewOf, shorten } from "./previews.ts";
import { reportOverruns } from "./spending.ts";

function describe(call: Call, outcome: Ended): JournalEntry {
  const { entry, runtime, resumed } = call;
  const durationMs = resumed
    ? runtime.clock() - entry.at
    : Math.round((performance.now() - call.startedAt) * 100) / 100;
  entry.status = outcome.status;
  entry.durationMs = durationMs;
  if (call.warnings) outcome.warnings = [...new Set([...call.warnings, ...(outcome.warnings ?? [])])];
  if (outcome.servedBy) entry.servedBy = outcome.servedBy;
  if (outcome.status === "ok") {
    const { data } = outcome;
    if (!outcome.replayed) outcome.durationMs = durationMs;
    call.outputText ??= textOf(data);
    entry.outputHash = runtime.vault.hash(call.outputText);
    entry.output = previewOf(call, data, call.outputText, true);
    if (outcome.empty) entry.empty = true;
    if (outcome.resource !== undefined) entry.resource = outcome.resource;
  } else {
    outcome.error = runtime.scrubber.value(outcome.error);
    const { code, message, details } = outcome.error;
    const more = details && previewOf(call, details, stringifyJson(details), true);
    entry.error = { code, message: shorten(call, masked(call, message) as string, 1000), details: more };
  }
  if (outcome.warnings) entry.warnings = outcome.warnings.slice(0, 10).map((warning) => shorten(call, warning));
  return entry;
}

/** Forgets a run's steps. One that still waits is cancelled, so that nobody can approve a write of a dead run. */
function closeSteps(tx: StoreTransaction, call: Call): void {
  for (const step of call.steps?.keys() ?? []) {
    const id = `${call.id}/${step}`;
    const record = tx.get(steps, id);
    if (record && !record.outcome)
      cancelOpenCall(tx, call.runtime, record.call, "The run that it was a step of has ended.");
    tx.delete(steps, id);
  }
}

function settleOpen(call: Call, entry: JournalEntry, ending: Ending): Promise<JournalEntry | undefined> {
  const { runtime } = call;
  const request = ending.outcome.status === "unknown" ? sealedRequest(call) : undefined;
  call.settling = true;
  return runtime.store.transact((tx) => {
    const open = currentRecord(tx, call);
    if (open) {
      closeSteps(tx, call);
      return finish(tx, runtime, { ...open, entry, request }, ending);
    }
    const adopted = tx.get(openCalls, call.id);
    if (adopted?.entry.status === "unknown" && ending.outcome.status === "ok") {
      const message = `The process that had sent it woke, and had this answer: ${entry.output}`;
      const noted = withEvent(adopted.entry, { at: tx.now, type: "late answer", message });
      tx.put(openCalls, call.id, { ...adopted, entry: noted });
      tx.journal(noted);
    }
    return undefined;
  });
}

function unsettled(call: Call, entry: JournalEntry, ending: Ending, error: unknown): Outcome {
  const { runtime, id } = call;
  runtime.log.error(`The store cannot be written: ${messageOf(error)}`);
  if (call.open) keepTrying(runtime, () => settleOpen(call, entry, { ...ending, unheard: true }));
  // A replay's outcome is on record already, under the id that it bears.
  else if (entry.replayOf !== undefined) return ending.outcome;
  call.interrupted = true;
  const cause = `The store cannot be written (${runtime.scrubber.text(messageOf(error))})`;
  if (call.wrote) {
    const message = `${cause}, so the outcome is not on record yet. Do not make the write again: look up ${id} with toolkernel_status.`;
    return { status: "unknown", id, error: { code: "unavailable", message, retryable: false } };
  }
  const refusal = refused(id, "unavailable", `${cause}, and nothing is answered unrecorded. Try again later.`, {
    retryable: true,
  });
  return entry.attempts > 0 ? { ...refusal, status: "failed" } : refusal;
}

function recordStep(call: Call, parent: Call, entry: JournalEntry, outcome: Ended, unhurried: boolean) {
  const { runtime } = call;
  const step = entry.step ?? "";
  const record = (tx: StoreTransaction) => {
    tx.journal(entry);
    // The run's own ending is queued behind this, and would only delete the record.
    if (parent.settling && !call.wrote) parent.steps?.delete(step);
    else if (!isOrphaned(tx, call)) {
      const ended = { call: call.id, outcome: seal(runtime.vault, outcome), wrote: call.wrote || undefined };
      tx.put(steps, `${parent.id}/${step}`, ended);
    }
    return entry;
  };
  return runtime.store.transact(record, { unhurried });
}

/** Lets a run go on while a step is committed. Commits are in order, so its next write or its end comes after. */
function goAhead(run: Call, committed: Promise<JournalEntry | undefined>): void {
  const lost = () => {
    run.lostStep = true;
  };
  committed.then((entry) => (entry ? run.runtime.events.emit("entry", entry) : lost()), lost);
  const all = run.unrecorded ? run.unrecorded.then(() => committed) : committed;
  run.unrecorded = all;
  all.then(() => {
    if (run.unrecorded === all) run.unrecorded = undefined;
  }, lost);
}

/** Whether a step that holds something has ended so that nothing has to follow its commit. */
const endsPlainly = ({ open }: Call, { outcome, actual }: Ending) =>
  outcome.status === "ok" && !actual && !open?.durable && !open?.substitute;

export async function settle(call: Call, ending: Ending): Promise<Outcome> {
  const { runtime, options, parent, target } = call;
  const { outcome } = ending;
  const entry = describe(call, outcome);
  if (entry.effect === "write" && ending.fate !== "freed" && target?.listing.kind !== "skill") call.wrote = true;
  if (call.stop.aborted || options.gone?.aborted) ending.unheard = !call.open?.waited;
  if (runtime.phase === "halted" && call.stop.aborted && !call.wrote) call.interrupted = true;
  ending.interrupted = call.interrupted;
  if (target && !entry.replayOf && entry.attempts > 0) runtime.usage.record(call.name, outcome.status !== "ok", entry);

  let written: JournalEntry | undefined = entry;
  const run = entry.step === undefined || call.interrupted ? undefined : parent;
  try {
    if (call.open) {
      const committed = settleOpen(call, entry, ending);
      if (run?.open?.durable && endsPlainly(call, ending)) {
        committed.then(
          (kept) => kept || (call.open?.sent && runtime.alerts.late(entry)),
          (error) => unsettled(call, entry, ending, error),
        );
        if (call.wrote) run.unsettled = committed;
        goAhead(run, committed);
        return outcome;
      }
      written = await committed;
    } else if (run) {
      const waits = (run.steps?.size ?? 0) % 64 === 0;
      const committed = recordStep(call, run, entry, outcome, !waits && !call.wrote);
      goAhead(run, committed);
      if (waits) await committed;
      return outcome;
    } else await runtime.store.append(entry);
    if (call.unrecorded) await call.unrecorded;
  } catch (error) {
    return unsettled(call, entry, ending, error);
  }
  if (!written) {
    if (outcome.status === "ok" && call.open?.sent) runtime.alerts.late(entry);
    return taken(call);
  }
  runtime.events.emit("entry", written);
  if (outcome.status === "unknown") runtime.alerts.unknown(written);
  if (ending.actual) await reportOverruns(call, ending.actual);
  return outcome;
}

/** Another process has taken the call, or the run that it is part of: the store says what became of it. */
export async function taken(call: Call): Promise<Outcome> {
  const { runtime, open, entry } = call;
  call.interrupted = true;
  if (open) {
    // Should the store fail here, the call is still pending for all that is known.
    const ours = await runtime.store.transact((tx) => currentRecord(tx, call)).catch(() => undefined);
    if (!ours) return presentOutcome(runtime, call.id).catch(() => pendingOf(open));
  }
  const sent = call.wasSent || entry.attempts > 0;
  const doubt = sent && open?.sent === true;
  const message = "Another process has taken over the run that this call is part of.";
  const failure = new Failure(message, { code: "crashed", delivery: doubt ? "lost" : "unsent" });
  // What may have been written is not made again by the run's new owner.
  call.interrupted = !call.wrote;
  return settle(call, concludeFailure(call, failure, doubt));
}

/** Stores a call that will go on later. */
export async function suspend(call: Call, how: (open: OpenCall, tx: StoreTransaction) => OpenCall): Promise<Outcome> {
  const { runtime, entry } = call;
  const request = sealedRequest(call);
  const change = (tx: StoreTransaction) => {
    const open = call.open ? currentRecord(tx, call) : newRecord(call);
    if (!open || isOrphaned(tx, call)) return undefined;
    runtime.lease.hold(tx);
    if (entry.step !== undefined) tx.put(steps, `${entry.parent}/${entry.step}`, { call: call.id });
    const unheard = open.unheard || (!open.waited && call.options.gone?.aborted) || undefined;
    return how({ ...open, entry: { ...entry }, request, unheard, progress: call.progress }, tx);
  };
  let parked: OpenCall | undefined;
  try {
    parked = await runtime.store.transact(change);
  } catch (error) {
    if (!call.open) throw error;
    keepTrying(runtime, () => runtime.store.transact(change));
    return pendingOf(call.open);
  }
  if (!parked) return taken(call);
  runtime.events.emit("entry", parked.entry);
  return pendingOf(parked);
}

/** Leaves a run or a job, which was stopped only because this process is stopping, for the next process. */
export function handOver(call: Call): Promise<Outcome> {
  call.note("paused", "The gateway stopped.");
  return suspend(call, (open, tx) => park(tx, { ...open, state: "ready", sent: undefined }, tx.now));
}

export function pause(call: Call, { pausedOn, message: words }: Paused): Promise<Outcome> {
  const message = call.runtime.scrubber.text(words);
  call.note("paused", shorten(call, message));
  return suspend(call, (open, tx) => {
    // A cancelled run goes on at once, to end. One that a substitute answers for can only pass that on, and wait.
    const ends = open.cancel && !open.substitute;
    if (open.cancel && open.substitute) {
      const own = tx.get(steps, `${call.id}/substitute`)?.call;
      if (own !== undefined) cancelOpenCall(tx, call.runtime, own, "The call was cancelled.");
    }
    const awaited = pausedOn.map((id) => (id === call.id ? undefined : tx.get(openCalls, id)));
    const waiting = awaited.filter((child) => child && (child.state !== "held" || child.entry.status === "unknown"));
    if (waiting.length < awaited.length || waiting.length === 0 || ends) {
      return park(tx, { ...open, state: "ready" }, tx.now);
    }
    for (const child of waiting) {
      if (child)
        tx.put(openCalls, child.entry.id, { ...child, waiters: [...new Set([...(child.waiters ?? []), call.id])] });
    }
    return park(tx, { ...open, state: "paused", message, pausedOn });
  });
}
