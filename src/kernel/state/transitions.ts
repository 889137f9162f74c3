// How an open call comes to wait, and how it ends. The call path, adoption and admins' decisions all end calls
// here, so that keys, reservations, twins and steps cannot fall out of step with the journal.

import type { JournalEntry, JournalEvent } from "../../core/journal.ts";
import { parseJson, stringifyJson } from "../../core/json.ts";
import type { Outcome, Pending } from "../../core/outcome.ts";
import type { Transaction, Vault } from "../../core/records.ts";
import type { StoreTransaction } from "../../store/batch.ts";
import type { KernelSettings } from "../settings.ts";
import type { Amounts } from "./amounts.ts";
import { countRequest } from "./asking.ts";
import { freeKeys, isBrief, renewKeys } from "./keys.ts";
import { correct, giveBack } from "./ledger.ts";
import { type OpenCall, openCalls, receipts, results, steps, twins, wake } from "./tables.ts";

export type Ended = Exclude<Outcome, Pending>;

export interface Keeper {
  vault: Vault;
  settings: KernelSettings;
}

export interface Ending {
  outcome: Ended;
  /**
   * - `freed`: nothing was done, so its keys and reservation are given back.
   * - `spent`: they are used up.
   * - `held`: they are kept until someone decides.
   */
  fate: "freed" | "spent" | "held";
  actual?: Amounts | undefined;
  /** Its caller can no longer be answered. */
  unheard?: boolean;
  /** It did nothing and was stopped by no fault of its own, so a run that it is a step of makes it again. */
  interrupted?: boolean;
}

const TWIN_WINDOW_MS = 600_000;
const MOST_EVENTS = 50;

export const seal = (vault: Vault, value: unknown) => vault.seal(stringifyJson(value));
export const unseal = <Value>(vault: Vault, sealed: string) => parseJson(vault.open(sealed)) as Value;

export function withEvent(entry: JournalEntry, event: JournalEvent): JournalEntry {
  const events = entry.events ?? [];
  // The first events say how it began, and the last what became of it.
  const kept = events.length < MOST_EVENTS ? events : events.toSpliced(MOST_EVENTS / 2, 1);
  return { ...entry, events: [...kept, event] };
}

export function pendingOf({ entry, state, message, progress }: OpenCall): Pending {
  const reason = state === "approval" || state === "deferred" || state === "paused" ? state : "running";
  const next = `Do not start it another way: check on it with toolkernel_status and the id ${entry.id}.`;
  const now = reason === "running" ? `${entry.operator} is running.` : message;
  return { status: "pending", id: entry.id, reason, message: `${now} ${next}`, ...(progress && { progress }) };
}

/** Stores an unfinished call and, unless it is left `unlisted`, journals it as it stands. */
export function save(tx: StoreTransaction, open: OpenCall, unlisted?: true): OpenCall {
  const reason = open.state === "ready" || open.state === "held" ? "running" : open.state;
  const saved = { ...open, unlisted, entry: { ...open.entry, status: "pending" as const, reason } };
  tx.put(openCalls, open.entry.id, saved);
  if (!unlisted) tx.journal(saved.entry);
  return saved;
}

/** Saves a call whose caller is answered `pending`. */
export function park(tx: StoreTransaction, open: OpenCall, wakeAt?: number): OpenCall {
  const { state, twin, entry } = open;
  const asked = open.asked || state === "approval" || state === "paused" || undefined;
  if (!open.waited) renewKeys(tx, open, true);
  if (asked && twin !== undefined && entry.step === undefined) tx.put(twins, twin, { call: entry.id });
  if (wakeAt !== undefined) wake(tx, open, wakeAt);
  return save(tx, { ...open, asked, waited: true, wanted: true });
}

function settleTwin(tx: Transaction, open: OpenCall, { outcome, fate, unheard }: Ending, keptUntil: number): boolean {
  const { twin, entry, state } = open;
  if (twin === undefined) return false;
  const other = tx.get(twins, twin);
  if (other && other.call !== entry.id) return false;
  const keyless = open.keys.length === 0 && entry.effect === "write";
  const put = (ended: "unknown" | "unheard" | "uncollected", until: number) =>
    tx.put(twins, twin, { call: entry.id, ended }, until);

  // A repeat with a key is replayed, unless the key was freed: then it is here that it learns why.
  const asked = open.asked && other && other.ended !== "unknown";
  if (outcome.status === "unknown") {
    if (keyless) put("unknown", tx.now + TWIN_WINDOW_MS);
  } else if (asked && (open.keys.length === 0 || fate === "freed") && !open.cancel) {
    put("uncollected", keptUntil);
    return true;
  } else if (keyless && fate !== "freed" && (unheard || open.unheard || state === "held")) {
    put("unheard", tx.now + TWIN_WINDOW_MS);
  } else if (other) tx.delete(twins, twin);
  return false;
}

function settleStep(tx: Transaction, { entry }: OpenCall, ending: Ending, sealed: () => string): void {
  if (entry.step === undefined || ending.outcome.status === "unknown") return;
  const id = `${entry.parent}/${entry.step}`;
  if (tx.get(steps, id)?.call !== entry.id) return;
  const wrote = entry.effect === "write" && ending.fate !== "freed";
  if (ending.interrupted) tx.delete(steps, id);
  else tx.put(steps, id, { call: entry.id, outcome: sealed(), ...(wrote && { wrote }) });
}

function settleKeys(tx: Transaction, open: OpenCall, { outcome, fate }: Ending): void {
  if (fate === "freed") freeKeys(tx, open);
  else if (outcome.status === "unknown") renewKeys(tx, open, true);
  // The keys of a call that has taken a while are kept from its end, not from its start.
  else if (open.waited || open.durable || open.state === "held" || open.keys.some(isBrief)) renewKeys(tx, open, false);
}

function wakeWaiters(tx: Transaction, { waiters = [] }: OpenCall): void {
  for (const waiter of waiters) {
    const paused = tx.get(openCalls, waiter);
    if (paused?.state !== "paused") continue;
    const ready = { ...paused, state: "ready" as const };
    tx.put(openCalls, waiter, ready);
    wake(tx, ready);
  }
}

const unlessForGood = (time: number) => (Number.isFinite(time) ? time : undefined);

/** Ends an open call, whose `entry` already says how. */
export function finish(
  tx: StoreTransaction,
  { vault, settings }: Keeper,
  open: OpenCall,
  ending: Ending,
): JournalEntry {
  const { outcome, fate, actual } = ending;
  const { id, agent, worker, attempts, resource } = open.entry;
  const { keys, holds = [] } = open;
  const freed = fate === "freed" || undefined;
  const entry = { ...open.entry, status: outcome.status, reason: undefined, ...(freed && { cost: undefined }) };
  let sealedOutcome: string | undefined;
  const sealed = () => (sealedOutcome ??= seal(vault, outcome));
  const held = (): OpenCall => ({ ...open, entry, state: "held", outcome: sealed(), unlisted: undefined });
  const keptUntil = tx.now + settings.journal.payloads;
  const keysUntil = tx.now + Math.max(0, ...keys.map(({ ttl }) => ttl ?? Number.POSITIVE_INFINITY));

  if (open.state === "approval") countRequest(tx, agent, -1);
  if (freed) giveBack(tx, holds, attempts > 0);
  else if (actual) correct(tx, holds, (unit) => actual.get(unit));
  settleKeys(tx, open, ending);
  const uncollected = settleTwin(tx, open, ending, keptUntil);
  settleStep(tx, open, ending, sealed);
  tx.journal(entry);

  if (outcome.status === "unknown") {
    const unknown: OpenCall = { ...held(), wanted: true };
    tx.put(openCalls, id, unknown);
    if (open.lookups && open.request) wake(tx, unknown, tx.now + 1000);
    return entry;
  }
  wakeWaiters(tx, open);
  if (fate === "held" && (keys.length > 0 || holds.some(({ unit }) => unit !== "calls"))) {
    const failed = { ...held(), request: undefined, waiters: undefined };
    tx.put(openCalls, id, failed, unlessForGood(Math.max(keysUntil, tx.now + settings.journal.retention)));
    return entry;
  }
  tx.delete(openCalls, id);
  const replayable = keys.length > 0 && !freed;
  if (replayable || open.wanted || ending.unheard) {
    const twin = uncollected ? open.twin : undefined;
    tx.put(results, id, { agent, worker, outcome: sealed(), freed, twin }, keptUntil);
  }
  if (replayable && keysUntil > keptUntil) {
    tx.put(receipts, id, { status: outcome.status, resource }, unlessForGood(keysUntil));
  }
  return entry;
}
