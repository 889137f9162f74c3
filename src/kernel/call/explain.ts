// Why a call would run or not: the path's own stages, stopped short of anything that is written or sent.

import type { Refused } from "../../core/outcome.ts";
import type { Explanation } from "../api.ts";
import { formatAmounts } from "../state/amounts.ts";
import { precedentOf } from "../state/keys.ts";
import { shortfall } from "../state/ledger.ts";
import { priorityOf } from "./admit.ts";
import type { Call } from "./call.ts";
import { claimOf, refusalFor } from "./claim.ts";
import { describeClosed, tryGates } from "./limits.ts";
import { accountsFor, overBudget } from "./spending.ts";
import { STAGES, vet } from "./vet.ts";

export async function explain(call: Call): Promise<Explanation> {
  const { runtime, caller, name } = call;
  const checks: Explanation["checks"] = [];
  const pass = (stage: string, message: string) => checks.push({ stage, passed: true, message });
  const stop = (stage: string, { error }: Refused): Explanation =>
    runtime.scrubber.value({
      verdict: "refuse",
      checks: [...checks, { stage, passed: false, message: error.message }],
      error,
    });

  await runtime.starting(name);
  const vetted = await vet(call);
  const listing = call.target?.listing;
  const granting = listing && caller.grants[0]?.granting(listing.name);
  const passed = {
    find: `${name} is a ${listing?.risk}-risk ${listing?.effect} from ${listing?.source}.`,
    authorize: granting ? `It is granted by ${granting}.` : "It is a built-in tool.",
    "validate input": "The input fits its schema.",
    rules: "No rule refuses these arguments.",
  };
  for (const stage of STAGES) {
    if ("refusal" in vetted && vetted.stage === stage) return stop(stage, vetted.refusal);
    pass(stage, passed[stage]);
  }
  if ("refusal" in vetted) return stop(vetted.stage, vetted.refusal);

  const claim = claimOf(vetted);
  if ("status" in claim) return stop("keys", claim);
  const { precedent, short } = await runtime.store.transact((tx) => ({
    precedent: precedentOf(tx, claim),
    short: shortfall(tx, accountsFor(runtime, caller), vetted.cost),
  }));
  if (precedent?.kind === "same") {
    pass("keys", `It repeats ${precedent.call}, and would get that call's outcome. Nothing would be sent.`);
    return { verdict: "run", checks };
  }
  if (precedent) return stop("keys", refusalFor(call, precedent));

  const { cheaper, batch } = vetted.target.listing.settings;
  const priority = priorityOf(vetted);
  const otherwise = (deferrable: boolean) =>
    priority !== "critical" && cheaper
      ? `${cheaper} would answer in its place.`
      : priority === "low" && deferrable
        ? "It would be deferred."
        : undefined;
  const cost = Object.entries(formatAmounts(vetted.cost)).map(
    ([unit, amount]) => `${amount} ${unit === "calls" && amount === "1" ? "call" : unit}`,
  );
  const instead = short && otherwise(short.fitsLater);
  if (short && !instead) return stop("budget", overBudget(call, short));
  pass(
    "budget",
    instead
      ? `It is over a budget. ${instead}`
      : `It costs ${cost.join(" and ") || "nothing"}, which fits its budgets.`,
  );

  const closed = await tryGates(vetted, false);
  if (closed) {
    const waits = closed.full || priority === "critical" ? "It would wait." : undefined;
    const way = (batch && `It would be merged into ${batch.call}.`) ?? otherwise(true) ?? waits;
    if (!way) return stop("limits", call.refuse("rate_limited", describeClosed(closed), { retryable: true }));
    pass("limits", `${describeClosed(closed)} ${way}`);
  }
  pass("approval", vetted.ask ? `It goes to a person first, by ${vetted.ask}.` : "It needs no approval.");
  return { verdict: vetted.ask ? "ask" : "run", checks };
}
