// What people decide. A decision is recorded once, in a transaction that also checks that it is still open to
// decide, and is on disk before it is acknowledged.

import { RequestError } from "../../core/failure.ts";
import type { JournalEntry } from "../../core/journal.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { StoreTransaction } from "../../store/batch.ts";
import type { Approval, Decision } from "../api.ts";
import { accountsFor } from "../call/spending.ts";
import type { Caller } from "../policy/caller.ts";
import { workerTable } from "../policy/callers.ts";
import { actualOf } from "../registry/expressions.ts";
import type { Runtime } from "../runtime.ts";
import { formatAmounts } from "../state/amounts.ts";
import { countRequest } from "../state/asking.ts";
import { usesOf } from "../state/ledger.ts";
import { type OpenCall, openCalls, type Request } from "../state/tables.ts";
import { type Ended, finish, park, unseal, withEvent } from "../state/transitions.ts";
import { cancelOpenCall, endCall } from "./cancel.ts";
import { awaitOutcome, presentOutcome } from "./status.ts";

async function decide(
  runtime: Runtime,
  id: string,
  only: { of: string; fits(open: OpenCall, now: number): boolean },
  change: (tx: StoreTransaction, open: OpenCall) => JournalEntry,
): Promise<Outcome> {
  const entry = await runtime.store.transact(
    (tx) => {
      const open = tx.get(openCalls, id);
      return open && only.fits(open, tx.now) ? change(tx, open) : undefined;
    },
    { durable: true },
  );
  const outcome = await presentOutcome(runtime, id);
  if (entry) {
    runtime.events.emit("entry", entry);
    runtime.events.emit("decided");
    return outcome;
  }
  if (outcome.status === "refused" && outcome.error.code === "not_found")
    throw new RequestError("not_found", "There is no call with that id.");
  const state =
    outcome.status === "pending"
      ? {
          approval: "past its time for approval",
          running: "running",
          deferred: "deferred",
          paused: "paused on one of its steps",
        }[outcome.reason]
      : outcome.status;
  const steps = (await runtime.store.get(openCalls, id))?.pausedOn;
  const instead = steps?.length ? ` Decide on the step: ${steps.slice(0, 5).join(", ")}.` : "";
  throw new RequestError("conflict", `${id} is ${state}, and this applies only to ${only.of}.${instead}`);
}

const awaitingApproval = {
  of: "a call that awaits approval",
  fits: ({ state, approval }: OpenCall, now: number) => state === "approval" && (approval?.expiresAt ?? 0) > now,
};

const reasonOf = ({ scrubber }: Runtime, { reason }: Decision) => reason && scrubber.text(reason).slice(0, 1000);

export function approve(runtime: Runtime, id: string, decision: Decision = {}): Promise<Outcome> {
  return decide(runtime, id, awaitingApproval, (tx, open) => {
    const message = reasonOf(runtime, decision) || "Approved.";
    const entry = withEvent(open.entry, { at: tx.now, type: "approved", message, by: decision.by });
    const expiresAt = tx.now + runtime.settings.approvals.expires;
    const approval = open.approval && { ...open.approval, approved: true as const, expiresAt };
    countRequest(tx, entry.agent, -1);
    return park(tx, { ...open, entry, approval, state: "ready" }, tx.now).entry;
  });
}

export function reject(runtime: Runtime, id: string, decision: Decision = {}): Promise<Outcome> {
  const reason = reasonOf(runtime, decision);
  const message = `A person rejected this call${reason ? `: ${reason}` : "."}`;
  return decide(runtime, id, awaitingApproval, (tx, open) => {
    const details = { rule: open.approval?.rule, ...(reason && { reason }) };
    return endCall(tx, runtime, open, { code: "rejected", message, details }, { type: "rejected", by: decision.by });
  });
}

export interface Resolution extends Decision {
  data?: unknown;
}

export function resolve(
  runtime: Runtime,
  id: string,
  as: "ok" | "failed",
  resolution: Resolution = {},
): Promise<Outcome> {
  if (as !== "ok" && as !== "failed")
    return Promise.reject(new RequestError("invalid_input", 'A write is resolved as "ok" or "failed".'));
  const only = { of: "a write that is unknown", fits: ({ entry }: OpenCall) => entry.status === "unknown" };
  const { by, data = null } = resolution;
  const reason = reasonOf(runtime, resolution);
  const message = `Its answer was lost, and ${by ?? "an admin"} found that it ${as === "ok" ? "happened" : "did not happen"}${reason ? `: ${reason}` : "."}`;
  return decide(runtime, id, only, (tx, open) => {
    const target = runtime.registry.find(open.entry.operator);
    const { input } = open.request ? unseal<Request>(runtime.vault, open.request) : { input: {} };
    let resource: string | undefined;
    try {
      const found = as === "ok" ? target?.expressions.resource?.evaluate({ input, result: data }) : undefined;
      if (typeof found === "string" || typeof found === "number") resource = runtime.scrubber.text(String(found));
    } catch {
      // Whoever resolved it gave no result to read the id from.
    }
    const error = { code: open.entry.error?.code ?? "tool_error", message };
    const shown = runtime.scrubber.value(target?.omit?.remove(data) ?? data);
    const outcome: Ended =
      as === "ok"
        ? {
            status: "ok",
            id,
            data: shown,
            empty: false,
            durationMs: open.entry.durationMs ?? 0,
            resource,
            warnings: [message],
          }
        : { status: "failed", id, error: { ...error, retryable: true } };
    const event = { at: tx.now, type: "resolved", message, by };
    const actual = new Map<string, bigint>();
    for (const each of target?.expressions.cost ?? []) {
      const amount = actualOf(each, input, data);
      if (amount !== undefined) actual.set(each.unit, amount);
    }
    const cost = open.entry.cost && { ...open.entry.cost, ...formatAmounts(actual) };
    const entry = withEvent({ ...open.entry, resource, cost, error: as === "ok" ? undefined : error }, event);
    return finish(tx, runtime, { ...open, entry }, { outcome, actual, fate: as === "ok" ? "spent" : "freed" });
  });
}

export function release(runtime: Runtime, id: string, decision: Decision = {}): Promise<Outcome> {
  const only = {
    of: "a failed write that still holds a key or a reservation",
    fits: ({ state, entry }: OpenCall) => state === "held" && entry.status === "failed",
  };
  return decide(runtime, id, only, (tx, open) => {
    const message = reasonOf(runtime, decision) || "Its key and reservation were freed.";
    const entry = withEvent(open.entry, { at: tx.now, type: "released", message, by: decision.by });
    const outcome = unseal<Ended>(runtime.vault, open.outcome ?? "");
    return finish(tx, runtime, { ...open, entry, wanted: true, asked: undefined }, { outcome, fate: "freed" });
  });
}

const CANCEL_WAIT_MS = 2000;

/** Gives the outcome that the call has shortly afterwards: a sent write is unknown, and an ended call is as it was. */
export async function cancelCall(
  runtime: Runtime,
  id: string,
  decision: Decision = {},
  caller?: Caller,
): Promise<Outcome> {
  const before = await presentOutcome(runtime, id, { caller });
  if (before.status !== "pending") return before;
  const reason = reasonOf(runtime, decision);
  const message = `The call was cancelled${reason ? `: ${reason}` : "."}`;
  const entry = await runtime.store.transact((tx) => cancelOpenCall(tx, runtime, id, message, decision.by), {
    durable: true,
  });
  if (entry) runtime.events.emit("entry", entry);
  runtime.running.get(id)?.cancel();
  runtime.events.emit("decided");
  return awaitOutcome(runtime, id, { caller, runningMs: CANCEL_WAIT_MS });
}

export function approvalOf(runtime: Runtime, open: OpenCall | undefined): Promise<Approval | undefined> {
  return runtime.store.transact((tx) => {
    if (!open?.approval || !open.request || !awaitingApproval.fits(open, tx.now)) return undefined;
    const { id, agent, worker, operator, parent } = open.entry;
    const { rule, risk, cost, requestedAt, expiresAt } = open.approval;
    const caller = runtime.callers.of(agent, worker === undefined ? undefined : tx.get(workerTable, worker));
    const input = runtime.scrubber.value(unseal<Request>(runtime.vault, open.request).input);
    const budgets = usesOf(tx, accountsFor(runtime, caller));
    return { id, agent, worker, operator, risk, input, rule, cost, budgets, requestedAt, expiresAt, parent };
  });
}
