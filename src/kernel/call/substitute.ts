// A fallback, or a cheaper operator, answering in another's place. The first call settles its own cost, keeps its
// keys, and becomes a run of one step, so a repeat finds the same outcome even after a crash.

import type { Failure } from "../../core/failure.ts";
import type { CallError, ErrorCode, Outcome } from "../../core/outcome.ts";
import { giveBack } from "../state/ledger.ts";
import type { Ending } from "../state/transitions.ts";
import { sealedRequest } from "./admit.ts";
import type { Call, Vetted } from "./call.ts";
import { callChild, type Enter } from "./children.ts";
import { omitFrom } from "./conclude.ts";
import { amend } from "./ownership.ts";
import { pause, settle, taken } from "./settle.ts";

const FALLS_BACK_ON: readonly ErrorCode[] = ["unavailable", "timeout", "rate_limited"];

/** A write falls back only when it is known to have done nothing. */
export function fallbackFor({ call, target }: Vetted, failure: Failure, { fate, outcome }: Ending): string | undefined {
  const { fallback } = target.listing.settings;
  if (!fallback || outcome.status === "unknown" || fate === "held" || call.stop.aborted) return undefined;
  const { call: name, on = FALLS_BACK_ON } = typeof fallback === "string" ? { call: fallback } : fallback;
  return on.includes(failure.code) && failure.code !== "denied" && call.deadline > Date.now() ? name : undefined;
}

/** Ends the call with its substitute's outcome, or waits for that. `first` is why the call needed one. */
export async function answerBy(enter: Enter, call: Call, name: string, first?: Ending): Promise<Outcome> {
  if (call.open) call.steps ??= new Map();
  const { stop, deadline, id } = call;
  const child = { step: "substitute", stop, deadline, standIn: true };
  const second = await callChild(enter, call, name, call.input, child);
  const servedBy = second.servedBy ?? name;
  if (second.status === "pending" || second.status === "unknown") {
    if (call.open)
      await pause(call, { pausedOn: [second.id], message: `${name} answers in its place, as ${second.id}.` });
    else if (first) await settle(call, first);
    return { ...second, servedBy };
  }
  const outcome = { ...second, id, servedBy };
  if (outcome.status === "ok") {
    return settle(call, { outcome: omitFrom(call, outcome), fate: "spent" });
  }
  const before = first?.outcome.status === "ok" ? undefined : first?.outcome;
  const error: CallError = before
    ? {
        ...outcome.error,
        code: second.status === "refused" ? before.error.code : outcome.error.code,
        message: `${call.name} did not succeed (${before.error.code}): ${before.error.message} Nor did ${name}, in its place (${outcome.error.code}): ${outcome.error.message}`,
        details: {
          errors: [
            { operator: call.name, ...before.error },
            { operator: name, id: second.id, ...outcome.error },
          ],
        },
      }
    : outcome.error;
  const status = second.status === "refused" && before?.status !== "failed" ? "refused" : "failed";
  const fate = call.wrote ? "held" : (first?.fate ?? "freed");
  return settle(call, { outcome: omitFrom(call, { status, id, error }), fate });
}

export async function substitute(enter: Enter, call: Call, why: "fallback" | "cheaper", name: string, first: Ending) {
  const { runtime } = call;
  const code = first.outcome.status === "ok" ? "" : first.outcome.error.code;
  call.note(why, `${call.name} ended with ${code}, so ${name} is called in its place.`);
  if (why === "fallback") runtime.alerts.fellBack(call.name, name);
  if (call.open) {
    const reached = call.entry.attempts > 0;
    const request = sealedRequest(call);
    if (first.fate === "freed") call.entry.cost = undefined;
    const ours = await amend(call, (open, tx) => {
      if (first.fate === "freed") giveBack(tx, open.holds, reached);
      return { ...open, entry: { ...call.entry }, request, holds: [], sent: undefined, substitute: name };
    });
    if (!ours) return taken(call);
  }
  return answerBy(enter, call, name, first);
}
