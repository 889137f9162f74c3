// Admission: replay or claim, approval, reserve. It is one transaction, so whatever else is admitted at the same
// moment, here or in another process, either sees all of it or none. A write's intent is on disk when it returns.

import { canonicalJson } from "../../core/json.ts";
import type { Refused } from "../../core/outcome.ts";
import type { Priority } from "../../core/settings.ts";
import type { StoreTransaction } from "../../store/batch.ts";
import { formatAmounts } from "../state/amounts.ts";
import { countRequest, requestsOf } from "../state/asking.ts";
import { bindKeys, type Claim, type Precedent, precedentOf, upstreamKeyOf } from "../state/keys.ts";
import { type Account, charge, type Shortfall, shortfall } from "../state/ledger.ts";
import { LOOKUPS, type OpenCall, openCalls, type Request, steps, twins } from "../state/tables.ts";
import { park, save, seal, withEvent } from "../state/transitions.ts";
import type { Admitted, Call, Vetted } from "./call.ts";
import { claimOf, refusalFor } from "./claim.ts";
import { gatesFor } from "./limits.ts";
import { currentRecord, followsLostStep, isOrphaned } from "./ownership.ts";
import { accountsFor, overBudget, warnOfBudgets } from "./spending.ts";

export type Admission =
  | { kind: "run"; admitted: Admitted }
  /** It is over a budget, and holds its keys for the cheaper operator to answer under. */
  | { kind: "cheaper"; refusal: Refused }
  | { kind: "refused"; refusal: Refused }
  | { kind: "same"; call: string; replay: boolean }
  | { kind: "waits"; open: OpenCall }
  /** Another process has taken it, or the run that it is a step of. */
  | { kind: "taken" }
  /** Its run has to be replayed first. */
  | { kind: "postponed" };

interface Decided {
  admission: Admission;
  open?: OpenCall;
  high?: ReturnType<typeof charge>["high"];
  ownedUntil?: number;
}

const PRIORITIES: Priority[] = ["low", "normal", "critical"];

export function priorityOf({ call, target }: Vetted): Priority {
  const configured = target.listing.settings.priority ?? "normal";
  const asked = call.options.priority ?? configured;
  return configured !== "critical" && PRIORITIES.indexOf(asked) < PRIORITIES.indexOf(configured) ? asked : configured;
}

export function sealedRequest({ runtime, input, options: { key, priority }, trace, open, family, mask }: Call): string {
  const hidden = family.hidden.length > 0 ? family.hidden : undefined;
  return open?.request ?? seal(runtime.vault, { input, key, priority, trace, hidden, mask } satisfies Request);
}

/** The record of a call that has none yet. */
export function newRecord(call: Call, claim?: Claim): OpenCall {
  const { entry, runtime } = call;
  return {
    entry: { ...entry },
    state: "running",
    owner: runtime.lease.owner,
    fence: 1,
    keys: claim?.keys ?? [],
    twin: claim?.twin,
  };
}

function contractHash({ call, target }: Vetted): string {
  const { contract, effect, version } = target.listing;
  return call.runtime.vault.hash(
    canonicalJson({ input: contract.input, description: contract.description, effect, version }),
  );
}

function take(tx: StoreTransaction, { entry }: Call, claim: Claim): void {
  bindKeys(tx, claim.keys, entry.id, claim.agent, claim.input);
  if (claim.guarded && claim.twin !== undefined) tx.put(twins, claim.twin, { call: entry.id });
  if (entry.step !== undefined) tx.put(steps, `${entry.parent}/${entry.step}`, { call: entry.id });
}

const refusing = (refusal: Refused): Decided => ({ admission: { kind: "refused", refusal } });

/** The call repeats an earlier one, or clashes with it. */
function follow(tx: StoreTransaction, { call, target }: Vetted, precedent: Precedent): Decided {
  if (precedent.kind !== "same") return refusing(refusalFor(call, precedent));
  const { open, replay } = precedent;
  if (open?.entry.status === "unknown" && target.repeatable && target.listing.kind !== "skill") {
    // It is sent again as the same call, which the repeat then waits for.
    const event = { at: tx.now, type: "retry", message: "Sent again by a repeat, since it is safe to repeat." };
    const entry = withEvent({ ...open.entry, error: undefined }, event);
    const again = { entry, request: sealedRequest(call), owner: call.runtime.lease.owner, outcome: undefined };
    park(tx, { ...open, ...again, state: "ready" }, tx.now);
  } else if (open && open.state !== "held" && !open.wanted) {
    tx.put(openCalls, precedent.call, { ...open, wanted: true });
  }
  return { admission: { kind: "same", call: precedent.call, replay } };
}

/** Why a call may no longer begin, nor be left to wait for a person or for its turn. */
function whyLapsed(tx: StoreTransaction, vetted: Vetted, { cancel, approval }: OpenCall): Refused | undefined {
  const { call } = vetted;
  if (cancel || call.stop.aborted) return call.refuse("cancelled", "The call was cancelled before it was sent.");
  if (!approval?.approved) return undefined;
  if (approval.expiresAt <= tx.now) {
    return call.refuse("expired", "Its approval expired before this call could run. Make it again if it is wanted.");
  }
  if (approval.contract === contractHash(vetted)) return undefined;
  return call.refuse("denied", `${call.name} has changed since this call was approved. Make the call again.`);
}

/** Stores a call that goes on at `wakeAt`. `type` names the event in its entry. */
function wait(tx: StoreTransaction, call: Call, open: OpenCall & { message: string }, type: string, wakeAt: number) {
  const entry = withEvent(open.entry, { at: tx.now, type, message: open.message });
  const parked = park(tx, { ...open, entry, request: sealedRequest(call) }, wakeAt);
  return { admission: { kind: "waits", open: parked }, open: parked } satisfies Decided;
}

function whyNotAsked(tx: StoreTransaction, call: Call): Refused | undefined {
  const { limit } = call.runtime.settings.approvals;
  if (requestsOf(tx, call.entry.agent) < limit) return undefined;
  const message = `${limit} calls of ${call.entry.agent} already wait for a person. Make this one when some have been decided.`;
  return call.refuse("rate_limited", message, { retryable: true, details: { rule: "approvals.limit" } });
}

function askApproval(tx: StoreTransaction, vetted: Vetted, open: OpenCall, rule: string): Decided {
  const { call, target, cost } = vetted;
  const expiresAt = tx.now + call.runtime.settings.approvals.expires;
  const request = { rule, risk: target.listing.risk, contract: contractHash(vetted), cost: formatAmounts(cost) };
  const approval = { ...request, requestedAt: tx.now, expiresAt };
  const message = `${call.name} waits for a person to approve it, by ${rule}.`;
  countRequest(tx, open.entry.agent, 1);
  return wait(tx, call, { ...open, state: "approval", approval, message }, "approval", expiresAt);
}

/** Reserves the call's cost, unless it did so before it was taken up again, and records its intent. */
function begin(tx: StoreTransaction, vetted: Vetted, open: OpenCall, accounts: readonly Account[]): Decided {
  const { call, target, cost } = vetted;
  const { listing, expressions } = target;
  const { background } = call.options;
  const { holds, high } = open.holds ? { holds: open.holds, high: [] } : charge(tx, accounts, cost);
  open.holds = holds;
  if (expressions.cost.length > 0) open.entry.cost = formatAmounts(cost);
  if (listing.kind === "skill") open.durable = true;
  // A call that may have to wait at a limit is marked as sent only once it has passed.
  else if (listing.effect === "write" && gatesFor(vetted).length === 0) open.sent = true;
  if (expressions.reconcile) open.lookups = LOOKUPS;
  if (open.durable || open.lookups || background) open.request = sealedRequest(call);
  // Its first entry can wait, unless the journal has yet to show that it would take the last.
  const unlisted = !call.resumed && tx.now - open.entry.at < 1000 && !call.runtime.store.journalInDoubt;
  const saved = background ? park(tx, open) : save(tx, open, unlisted || undefined);
  const ownedUntil = call.runtime.lease.hold(tx);
  return { admission: { kind: "run", admitted: vetted as Admitted }, open: saved, high, ownedUntil };
}

/** What becomes of a call that is over a budget, where that is not a refusal. */
function wayRound(vetted: Vetted, { fitsLater }: Shortfall): "cheaper" | "deferred" | undefined {
  const priority = priorityOf(vetted);
  if (priority !== "critical" && vetted.target.listing.settings.cheaper !== undefined) return "cheaper";
  return priority === "low" && fitsLater ? "deferred" : undefined;
}

function decide(tx: StoreTransaction, vetted: Vetted, claim: Claim, accounts: readonly Account[]): Decided {
  const { call, cost, ask } = vetted;
  const resumed = call.open && currentRecord(tx, call);
  if ((call.open && !resumed) || isOrphaned(tx, call)) return { admission: { kind: "taken" } };
  if (followsLostStep(call)) return { admission: { kind: "postponed" } };
  const precedent = resumed ? undefined : precedentOf(tx, claim);
  if (precedent) return follow(tx, vetted, precedent);

  const open: OpenCall = resumed ? { ...resumed, entry: { ...call.entry } } : newRecord(call, claim);
  if (open.holds) return begin(tx, vetted, open, accounts);
  const lapsed = whyLapsed(tx, vetted, open);
  if (lapsed) return refusing(lapsed);
  // Nobody is asked to approve what could not run.
  const short = shortfall(tx, accounts, cost);
  const way = short && wayRound(vetted, short);
  if (short && !way) return refusing(overBudget(call, short));
  const unapproved = ask !== undefined && !open.approval?.approved;
  const crowded = unapproved && whyNotAsked(tx, call);
  if (crowded) return refusing(crowded);

  if (!resumed) take(tx, call, claim);
  const leftToOthers = call.options.background && !call.runtime.takesJobs;
  if (!unapproved && !short && !leftToOthers) return begin(tx, vetted, open, accounts);

  const ownedUntil = call.runtime.lease.hold(tx);
  if (unapproved) return askApproval(tx, vetted, open, ask);
  if (!short) {
    const message = "Left for a running gateway to take.";
    return wait(tx, call, { ...open, state: "ready", owner: "", message }, "queued", tx.now);
  }
  if (way === "cheaper") {
    return { admission: { kind: "cheaper", refusal: overBudget(call, short) }, open: save(tx, open), ownedUntil };
  }
  const at = short.use.resetsAt ?? tx.now;
  const message = `${call.name} is of low priority and over its ${short.use.unit} budget, so it is deferred until ${new Date(at).toISOString()}.`;
  return wait(tx, call, { ...open, state: "deferred", message }, "deferred", at);
}

export function admit(vetted: Vetted): Admission | Promise<Admission> {
  const { call, target, cost, ask } = vetted;
  const { runtime, options } = call;
  const { effect, kind } = target.listing;
  const accounts = accountsFor(runtime, call.caller);
  const holdsNothing = effect === "read" && kind !== "skill" && ask === undefined && !options.background && !call.open;
  if (holdsNothing && !accounts.some(({ unit }) => cost.has(unit))) {
    if (target.expressions.cost.length > 0) call.entry.cost = formatAmounts(cost);
    return { kind: "run", admitted: vetted as Admitted };
  }

  const claim = claimOf(vetted);
  if ("status" in claim) return { kind: "refused", refusal: claim };
  call.upstreamKey = upstreamKeyOf(claim.keys, claim.input);
  const durable = effect === "write" && kind !== "skill";
  return runtime.store
    .transact((tx) => decide(tx, vetted, claim, accounts), { durable })
    .then(({ admission, open, high, ownedUntil }) => {
      if (open) {
        call.open = open;
        call.entry = { ...open.entry };
        call.ownedUntil = ownedUntil ?? 0;
        if (open.cancel) call.cancel();
        runtime.events.emit("entry", open.entry);
      }
      if (high) for (const warning of warnOfBudgets(runtime, call.caller.name, high)) call.warn(warning);
      return admission;
    });
}
