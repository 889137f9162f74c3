// The budgets that a call is charged to, and what is said when they run low.

import type { Refused } from "../../core/outcome.ts";
import type { Caller } from "../policy/caller.ts";
import type { Runtime } from "../runtime.ts";
import type { KernelSettings } from "../settings.ts";
import type { Amounts } from "../state/amounts.ts";
import { type Account, accountsOf, type charge, describeUse, type Shortfall, shortfall } from "../state/ledger.ts";
import type { Call } from "./call.ts";

const known = new WeakMap<Caller, { settings: KernelSettings; accounts: Account[] }>();

/** The Space's budgets, and those of the caller and each of its ancestors. */
export function accountsFor({ settings }: Runtime, caller: Caller): Account[] {
  const cached = known.get(caller);
  if (cached?.settings === settings) return cached.accounts;
  const accounts = [
    ...accountsOf("space", settings.budgets),
    ...caller.grants.flatMap(({ owner, settings, endsAt }) => accountsOf(owner, settings.budgets, endsAt)),
  ];
  known.set(caller, { settings, accounts });
  return accounts;
}

export function overBudget(call: Call, { use, amount, fitsLater }: Shortfall): Refused {
  const later = fitsLater && use.resetsAt !== undefined ? use.resetsAt : undefined;
  const next = later ? `It starts again at ${new Date(later).toISOString()}.` : "Ask an admin to raise the limit.";
  return call.refuse("over_budget", `This call costs ${amount} ${use.unit}, and ${describeUse(use)}. ${next}`, {
    details: { rule: `${use.owner.replace("agent:", "agents.")}.budgets`, budget: { ...use } },
    ...(later && { retryAfterMs: later - call.runtime.clock() }),
  });
}

/** An actual cost has been settled, and may have taken a budget past its limit. */
export async function reportOverruns({ runtime, caller, name, id }: Call, actual: Amounts): Promise<void> {
  const accounts = accountsFor(runtime, caller).filter(({ unit }) => actual.has(unit));
  if (accounts.length === 0) return;
  const nothing = new Map(accounts.map(({ unit }) => [unit, 0n]));
  const over = await runtime.store.transact((tx) => shortfall(tx, accounts, nothing)).catch(() => undefined);
  if (!over) return;
  const message = `${name} cost more than was reserved, and a budget is overrun: ${describeUse(over.use)}.`;
  runtime.alerts.raise(
    { type: "overrun", message, call: id, agent: caller.name, operator: name },
    `${over.use.owner} ${over.use.unit}`,
  );
}

/** Alerts once as a budget passes 80%, and returns a warning for each that is past it. */
export function warnOfBudgets({ alerts }: Runtime, agent: string, high: ReturnType<typeof charge>["high"]): string[] {
  return high.map(({ use, crossed }) => {
    const message = `A budget is running low: ${describeUse(use)}.`;
    if (crossed) alerts.raise({ type: "budget", message, agent });
    return message;
  });
}
