// Rate and concurrency limits, counted in the store so that they hold across processes. A rate is a sliding
// window, not a bucket: a bucket lets through twice its rate across the edge of a burst.

import { type Transaction, table } from "../../core/records.ts";
import type { Rate } from "../../core/units.ts";

export interface Gate {
  /** Such as `operator billing_createRefund`, `source billing` or `agent support`. */
  id: string;
  rateLimit?: Rate | undefined;
  concurrency?: number | undefined;
}

export interface Holder {
  owner: string;
  call: string;
}

export type Closed = { gate: Gate; full: true } | { gate: Gate; full: false; waitMs: number };

/** Calls that are close in time share a mark, which bears the time of the last of them. */
type Mark = [opened: number, last: number, calls: number];
const MARKS_IN_A_WINDOW = 32;

const windows = table<Mark[]>("rate");
const slots = table<Holder[]>("slots");
const queues = table<number>("queue");

function marksOf(tx: Transaction, id: string, { windowMs }: Rate): Mark[] {
  return (tx.get(windows, id) ?? []).filter(([, last]) => last + windowMs > tx.now);
}

/** The first gate that would stop a call now. */
export function closedGate(tx: Transaction, gates: readonly Gate[], isLive: (holder: Holder) => boolean) {
  let closed: Closed | undefined;
  for (const gate of gates) {
    const { id, rateLimit, concurrency } = gate;
    if (rateLimit) {
      const marks = marksOf(tx, id, rateLimit);
      const [oldest] = marks;
      if (oldest && marks.reduce((sum, [, , calls]) => sum + calls, 0) >= rateLimit.calls) {
        return { gate, full: false, waitMs: oldest[1] + rateLimit.windowMs - tx.now } satisfies Closed;
      }
    }
    if (concurrency && (tx.get(slots, id) ?? []).filter(isLive).length >= concurrency) closed ??= { gate, full: true };
  }
  return closed;
}

export function enter(tx: Transaction, gates: readonly Gate[], holder: Holder, isLive: (holder: Holder) => boolean) {
  for (const { id, rateLimit, concurrency } of gates) {
    if (concurrency) tx.put(slots, id, [...(tx.get(slots, id) ?? []).filter(isLive), holder]);
    if (!rateLimit) continue;
    const marks = marksOf(tx, id, rateLimit);
    const [opened = 0, , calls = 0] = marks.at(-1) ?? [];
    const shared = tx.now - opened < rateLimit.windowMs / MARKS_IN_A_WINDOW;
    const next: Mark[] = shared ? marks.with(-1, [opened, tx.now, calls + 1]) : [...marks, [tx.now, tx.now, 1]];
    tx.put(windows, id, next, tx.now + rateLimit.windowMs);
  }
}

export function leave(tx: Transaction, gates: readonly Gate[], call: string): void {
  for (const { id } of gates) {
    const others = (tx.get(slots, id) ?? []).filter((holder) => holder.call !== call);
    if (others.length > 0) tx.put(slots, id, others);
    else tx.delete(slots, id);
  }
}

/** When a deferred call should try again: each gets a time of its own, so that they do not all wake at once. */
export function turnInQueue(tx: Transaction, { id, rateLimit }: Gate, waitMs: number): number {
  const at = Math.max(tx.now + waitMs, tx.get(queues, id) ?? 0);
  const next = at + (rateLimit ? rateLimit.windowMs / rateLimit.calls : 10);
  tx.put(queues, id, next, next);
  return at;
}
