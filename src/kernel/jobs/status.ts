// What has become of a call, from whichever record still holds it, and waiting for that to change.

import { LONGEST_TIMER_MS } from "../../core/clock.ts";
import type { JournalEntry } from "../../core/journal.ts";
import { type Outcome, type Progress, refused } from "../../core/outcome.ts";
import type { Transaction } from "../../core/records.ts";
import type { CallOptions, CancelSignal } from "../api.ts";
import type { Caller } from "../policy/caller.ts";
import type { Runtime } from "../runtime.ts";
import { type OpenCall, openCalls, receipts, results, twins } from "../state/tables.ts";
import { pendingOf, unseal } from "../state/transitions.ts";

export interface Asking {
  /** Set for an agent, which may see only its own. */
  caller?: Caller;
  /** An answer that is given counts as collected, so an identical call after it is a new one. */
  collect?: boolean;
}

export interface Waiting extends Asking {
  /** How long to wait for a call that is pending for any reason. */
  waitMs?: number | undefined;
  /** How long to wait for one that is running. */
  runningMs?: number | undefined;
  /** Whether to return as soon as a running call comes to wait, so that the caller can tell a person. */
  untilAsked?: boolean;
  signal?: CancelSignal | undefined;
  gone?: CallOptions["gone"];
  onProgress?: ((update: Progress) => void) | undefined;
}

const NO_DATA = "The whole result of this call is not kept, so it has no data here.";

const noSuchCall = (id: string) =>
  refused(String(id).slice(0, 64), "not_found", "There is no call of yours with that id.");

function isMoving(tx: Transaction, open: OpenCall | undefined): boolean {
  if (open?.state !== "paused") return open?.state === "running" || open?.state === "ready";
  return open.pausedOn?.some((id) => isMoving(tx, tx.get(openCalls, id))) ?? false;
}

function ofOpenCall(tx: Transaction, runtime: Runtime, open: OpenCall): Outcome {
  if (open.outcome && open.state === "held") return unseal(runtime.vault, open.outcome);
  const standIn = open.substitute && open.state === "paused" && tx.get(openCalls, open.pausedOn?.[0] ?? "");
  if (standIn) return { ...ofOpenCall(tx, runtime, standIn), servedBy: open.substitute };
  const progress = runtime.running.get(open.entry.id)?.progress ?? open.progress;
  return pendingOf({ ...open, progress, state: isMoving(tx, open) ? "running" : open.state });
}

function ofEntry({ id, status, error, durationMs = 0, empty, resource, servedBy, operator }: JournalEntry): Outcome {
  const served = servedBy === undefined ? {} : { servedBy };
  if (status === "pending") return { status, id, reason: "running", message: `${operator} is running.` };
  if (status === "ok") {
    return {
      status,
      id,
      data: null,
      empty: empty ?? false,
      durationMs,
      ...(resource && { resource }),
      ...served,
      warnings: [NO_DATA],
    };
  }
  return {
    status,
    id,
    error: { code: error?.code ?? "tool_error", message: error?.message ?? "", retryable: false },
    ...served,
  };
}

export async function presentOutcome(runtime: Runtime, id: string, { caller, collect }: Asking = {}): Promise<Outcome> {
  const { store, vault, running } = runtime;
  const own = (owner: { agent: string; worker?: string | undefined }, outcome: () => Outcome) =>
    !caller || caller.owns(owner) ? outcome() : noSuchCall(id);
  // One transaction, since a call moves from one record to the next.
  const { outcome, receipt } = await store.transact((tx) => {
    const open = tx.get(openCalls, id);
    const kept = open ? undefined : tx.get(results, id);
    const owner = open?.entry ?? kept;
    if (!owner) return { receipt: tx.get(receipts, id) };
    const outcome = own(owner, () => (open ? ofOpenCall(tx, runtime, open) : unseal(vault, kept?.outcome ?? "")));
    const twinId = open?.twin ?? kept?.twin;
    const twin = collect && twinId && outcome.id === id && (!caller || caller.owns(owner)) && tx.get(twins, twinId);
    if (twin && twin.call === id && twin.ended === "uncollected") tx.delete(twins, twinId);
    return { outcome };
  });
  if (outcome) return outcome;
  const live = running.get(id);
  const entry = (await store.entry(id)) ?? (live && { ...live.entry, status: "pending" as const });
  if (entry) {
    const progress = entry.status === "pending" && live?.progress;
    return own(entry, () => ({ ...ofEntry(entry), ...(progress && { progress }) }));
  }
  // Past the journal's retention, a key still knows how its call ended.
  if (!receipt || caller) return noSuchCall(id);
  const error = { code: "tool_error" as const, message: "This call failed, longer ago than the journal keeps." };
  return ofEntry({ id, at: 0, agent: "", operator: "", attempts: 1, error, ...receipt });
}

function changeOf(runtime: Runtime, id: string, ms: number, signal: CancelSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      runtime.events.off("entry", heard);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const heard = (entry: JournalEntry) => entry.id === id && end();
    const timer = setTimeout(end, Math.min(ms, LONGEST_TIMER_MS));
    runtime.events.on("entry", heard);
    signal?.addEventListener("abort", end);
  });
}

export async function awaitOutcome(runtime: Runtime, id: string, waiting: Waiting): Promise<Outcome> {
  const { waitMs = 0, runningMs = 0, signal, gone, caller, onProgress } = waiting;
  const started = performance.now();
  let wasRunning = false;
  let reported = "";
  for (let pause = 10; ; pause = Math.min(pause * 2, 200)) {
    // An answer that nobody is left to hear must stay uncollected, or a repeat would be a second call.
    const heard = !signal?.aborted && !gone?.aborted;
    const outcome = await presentOutcome(runtime, id, { caller, collect: heard && waiting.collect });
    if (outcome.status !== "pending" || !heard || runtime.phase !== "open") return outcome;
    const running = outcome.reason === "running";
    const left = (running ? Math.max(waitMs, runningMs) : waitMs) - (performance.now() - started);
    if (left <= 0 || (wasRunning && !running && waiting.untilAsked)) return outcome;
    wasRunning = running;
    if (outcome.progress && onProgress && JSON.stringify(outcome.progress) !== reported) {
      reported = JSON.stringify(outcome.progress);
      onProgress(outcome.progress);
    }
    runtime.events.emit("awaited", id);
    await changeOf(runtime, id, Math.min(pause, left), signal);
  }
}
