// What to do about a wake that is due. A call goes back to the process that made it while that one lives, and otherwise
// to any process that has its operator. Taking it raises its fence.

import type { JournalEntry } from "../../core/journal.ts";
import type { StoreTransaction } from "../../store/batch.ts";
import { type Verdict, wakes } from "../../store/wakes.ts";
import { type WorkerRecord, workerTable } from "../policy/callers.ts";
import type { Runtime } from "../runtime.ts";
import { LOOKUPS, type OpenCall, openCalls, sortable, wake } from "../state/tables.ts";
import { save } from "../state/transitions.ts";
import { endCall } from "./cancel.ts";

export type Job =
  | { do: "resume" | "reconcile"; open: OpenCall; worker: WorkerRecord | undefined }
  | { do: "cancel"; id: string }
  | { do: "announce"; entry: JournalEntry };

interface Taker {
  runtime: Runtime;
  /** Calls that someone in this process is waiting for. */
  awaited: ReadonlyMap<string, unknown>;
  /** It has no room for more work. */
  full: boolean;
  /** By how much it raises a fence. */
  stride: number;
}

/** Programs with different operators may share a store, so a call that we cannot run is left for a day. */
const LEFT_FOR_OTHERS_MS = 86_400_000;

function isAwaited(tx: StoreTransaction, taker: Taker, { entry, waiters = [] }: OpenCall): boolean {
  if (taker.awaited.has(entry.id)) return true;
  return waiters.some((id) => {
    const waiter = tx.get(openCalls, id);
    return waiter !== undefined && isAwaited(tx, taker, waiter);
  });
}

/** Whether a call that can go on is for this process to take now. */
function isOurs(tx: StoreTransaction, taker: Taker, open: OpenCall, overdue: boolean): boolean {
  const { runtime, full } = taker;
  const { lease, registry, takesJobs } = runtime;
  const { operator } = open.entry;
  const made = open.owner === lease.owner;
  if (full && !open.cancel) return false;
  if (!made && (lease.isAlive(tx, open.owner) || !(takesJobs || isAwaited(tx, taker, open)))) return false;
  // Asking starts a source that has been left until it is needed.
  const up = runtime.isUp(operator);
  // The process that made a call also takes it when its operator has gone, to refuse it.
  const runnable = registry.find(operator) ? up : made && !registry.awaits(operator);
  return runnable || overdue || open.cancel === true;
}

/** Undefined when the call has moved on since its wake was set, and there is nothing to do. */
function jobFor(tx: StoreTransaction, taker: Taker, open: OpenCall, overdue: boolean): Job | "not ours" | undefined {
  const { runtime, stride } = taker;
  const { lease } = runtime;
  const { state, entry, lookups = 0 } = open;
  if (state === "paused" || (state === "held" && (entry.status !== "unknown" || lookups === 0))) return undefined;
  if (state === "approval") {
    if ((open.approval?.expiresAt ?? 0) > tx.now) return undefined;
    const message = "Nobody approved this call in time. Make it again if it is still wanted.";
    return { do: "announce", entry: endCall(tx, runtime, open, { code: "expired", message }, { type: "expired" }) };
  }
  if (state === "running") {
    if (!open.cancel) return undefined;
    return open.owner === lease.owner ? { do: "cancel", id: entry.id } : "not ours";
  }
  if (!isOurs(tx, taker, open, overdue)) return "not ours";

  lease.hold(tx);
  const worker = entry.worker === undefined ? undefined : tx.get(workerTable, entry.worker);
  if (state === "held") {
    const looked = { ...open, lookups: lookups - 1, owner: lease.owner };
    tx.put(openCalls, entry.id, looked);
    // From seconds to hours, as the lookups run out.
    if (lookups > 1) wake(tx, looked, tx.now + 4000 * 4 ** (LOOKUPS - lookups));
    return { do: "reconcile", open, worker };
  }
  const taken = { state: "running" as const, owner: lease.owner, fence: open.fence + stride, pausedOn: undefined };
  return { do: "resume", open: save(tx, { ...open, ...taken }), worker };
}

/** Deletes the wake, unless it is left for later or for another process. */
export function take(tx: StoreTransaction, taker: Taker, wakeId: string): Job | undefined {
  const due = tx.get(wakes, wakeId);
  if (!due || (due.at ?? 0) > tx.now) return undefined;
  const open = tx.get(openCalls, due.call);
  const job = open && jobFor(tx, taker, open, wakeId < sortable(tx.now - LEFT_FOR_OTHERS_MS));
  if (job === "not ours") return undefined;
  tx.delete(wakes, wakeId);
  return job;
}

/** After `take`. */
export function verdictOn(tx: StoreTransaction, { runtime: { lease } }: Taker, wakeId: string): Verdict {
  const left = tx.get(wakes, wakeId);
  if (!left) return "taken";
  return left.owner !== lease.owner && lease.isAlive(tx, left.owner) ? "owner" : "lane";
}

/** Whether the commit that took a job landed, though it seemed to fail. */
export function wasTaken(tx: StoreTransaction, job: Job): boolean {
  if (job.do !== "resume") return job.do === "cancel";
  const { state, owner, fence } = tx.get(openCalls, job.open.entry.id) ?? {};
  return state === "running" && owner === job.open.owner && fence === job.open.fence;
}
