// Ending a call from outside: by a decision, an expiry or a cancellation.

import type { JournalEntry } from "../../core/journal.ts";
import type { CallError } from "../../core/outcome.ts";
import type { StoreTransaction } from "../../store/batch.ts";
import { type OpenCall, openCalls, wake } from "../state/tables.ts";
import { type Ending, finish, type Keeper, withEvent } from "../state/transitions.ts";

/** Ends a call that is not running. One that may have been sent is unknown, whatever ends it. */
export function endCall(
  tx: StoreTransaction,
  keeper: Keeper,
  open: OpenCall,
  error: Omit<CallError, "retryable">,
  event: { type: string; by?: string | undefined },
  more?: Partial<Ending> & { status?: "failed" },
): JournalEntry {
  const { id, at } = open.entry;
  const status = open.sent ? "unknown" : (more?.status ?? "refused");
  const message = open.sent
    ? `${error.message} The write may have happened, so do not make it again: an admin can resolve ${id}.`
    : error.message;
  const entry = withEvent(
    { ...open.entry, durationMs: tx.now - at, error: { code: error.code, message } },
    { at: tx.now, message: error.message, ...event },
  );
  const outcome = {
    status,
    id,
    error: { ...error, message, retryable: !open.sent && error.code === "crashed" },
  } as const;
  const fate = open.sent ? "held" : (more?.fate ?? "freed");
  return finish(
    tx,
    keeper,
    { ...open, entry, fence: open.fence + 1 },
    { outcome, interrupted: more?.interrupted, fate },
  );
}

/** Returns the entry of a call that it ended. One that is running, or has steps, is ended by its owner. */
export function cancelOpenCall(tx: StoreTransaction, keeper: Keeper, id: string, message: string, by?: string) {
  const open = tx.get(openCalls, id);
  if (!open || open.state === "held" || open.cancel) return undefined;
  const cancelled: OpenCall = { ...open, cancel: true };
  if (open.state !== "running" && !open.durable && !open.substitute) {
    return endCall(tx, keeper, cancelled, { code: "cancelled", message }, { type: "cancelled", by });
  }
  tx.put(openCalls, id, { ...cancelled, state: open.state === "running" ? "running" : "ready" });
  wake(tx, cancelled);
  for (const child of open.pausedOn ?? []) {
    if (tx.get(openCalls, child)?.entry.parent === id) cancelOpenCall(tx, keeper, child, message, by);
  }
  return undefined;
}
