// Budgets. A counter holds what is spent and what is reserved as one sum, so a reservation is checked and taken in
// one step; settling only corrects it. Each period has a counter of its own, and a correction goes to the period
// that was charged.

import { type Transaction, table } from "../../core/records.ts";
import type { BudgetUse } from "../api.ts";
import type { Budget } from "../settings.ts";
import { type Amounts, formatAmount, toAmount } from "./amounts.ts";

/** Trillionths, as text. */
const counters = table<string>("spent");

export interface Account {
  /** `space`, `agent:NAME` or `worker:ID`. */
  owner: string;
  unit: string;
  per: Budget["per"];
  limit: bigint;
  /** When its owner ends. */
  endsAt: number | undefined;
}

export interface Hold {
  counter: string;
  unit: string;
  amount: string;
  expiresAt?: number;
}

export interface Shortfall {
  use: BudgetUse;
  amount: string;
  /** Whether it would fit in a new period. */
  fitsLater: boolean;
}

const LENGTHS = { minute: 60_000, hour: 3_600_000, day: 86_400_000, week: 604_800_000 };
const FIRST_MONDAY = 4 * LENGTHS.day;
const KEPT_AFTER_END = 35 * LENGTHS.day;

/** Two budgets of one owner, unit and period share a counter, so only the lower counts. */
export function accountsOf(owner: string, budgets: readonly Budget[], endsAt?: number): Account[] {
  const accounts = new Map<string, Account>();
  for (const budget of budgets) {
    const { unit, per } = budget;
    const limit = toAmount(budget.limit) ?? 0n;
    const other = accounts.get(`${per} ${unit}`);
    if (!other || limit < other.limit) accounts.set(`${per} ${unit}`, { owner, unit, per, limit, endsAt });
  }
  return [...accounts.values()];
}

function periodOf(per: Budget["per"], now: number): { start: number; end?: number } {
  if (per === "lifetime") return { start: 0 };
  if (per === "month") {
    const [year, month] = [new Date(now).getUTCFullYear(), new Date(now).getUTCMonth()];
    return { start: Date.UTC(year, month), end: Date.UTC(year, month + 1) };
  }
  const start = now - ((now - FIRST_MONDAY) % LENGTHS[per]);
  return { start, end: start + LENGTHS[per] };
}

function read(tx: Transaction, account: Account) {
  const { owner, unit, per, endsAt } = account;
  const { start, end } = periodOf(per, tx.now);
  const counter = `${owner} ${per} ${start} ${unit}`;
  const last = end ?? endsAt;
  return {
    account,
    counter,
    end,
    expiresAt: last && last + KEPT_AFTER_END,
    used: BigInt(tx.get(counters, counter) ?? 0),
  };
}

function useOf({ account: { owner, unit, per, limit }, end, used }: ReturnType<typeof read>): BudgetUse {
  return { owner, unit, per, limit: formatAmount(limit), used: formatAmount(used), ...(end && { resetsAt: end }) };
}

export const usesOf = (tx: Transaction, accounts: readonly Account[]) => accounts.map((each) => useOf(read(tx, each)));

export function shortfall(tx: Transaction, accounts: readonly Account[], cost: Amounts): Shortfall | undefined {
  let found: Shortfall | undefined;
  for (const account of accounts) {
    const amount = cost.get(account.unit);
    if (amount === undefined) continue;
    const state = read(tx, account);
    if (state.used + amount <= account.limit) continue;
    const fitsLater = state.end !== undefined && amount <= account.limit;
    if (!found || !fitsLater) found = { use: useOf(state), amount: formatAmount(amount), fitsLater };
  }
  return found;
}

/** Adds `cost` whether or not it fits. `high` has the budgets that are now at 80% or more. */
export function charge(tx: Transaction, accounts: readonly Account[], cost: Amounts) {
  const holds: Hold[] = [];
  const high: { use: BudgetUse; crossed: boolean }[] = [];
  for (const account of accounts) {
    const amount = cost.get(account.unit);
    if (amount === undefined) continue;
    const state = read(tx, account);
    const { counter, expiresAt } = state;
    const used = state.used + amount;
    tx.put(counters, counter, String(used), expiresAt);
    holds.push({ counter, unit: account.unit, amount: String(amount), expiresAt });
    if (used * 5n >= account.limit * 4n) {
      high.push({ use: useOf({ ...state, used }), crossed: state.used * 5n < account.limit * 4n });
    }
  }
  return { holds, high };
}

/** Corrects reservations to what was really spent. Those for which `actual` gives undefined stand as they are. */
export function correct(tx: Transaction, holds: readonly Hold[], actual: (unit: string) => bigint | undefined): void {
  for (const { counter, unit, amount, expiresAt } of holds) {
    const spent = actual(unit);
    const used = spent === undefined ? undefined : tx.get(counters, counter);
    if (spent !== undefined && used !== undefined) {
      tx.put(counters, counter, String(BigInt(used) + spent - BigInt(amount)), expiresAt);
    }
  }
}

/** Undoes reservations. A call that `reached` its tool still counts as a call, whatever the tool made of it. */
export function giveBack(tx: Transaction, holds: readonly Hold[] | undefined, reached: boolean): void {
  correct(tx, holds ?? [], (unit) => (unit === "calls" && reached ? undefined : 0n));
}

export function describeUse({ owner, unit, per, limit, used }: BudgetUse): string {
  const whose = owner === "space" ? "the Space" : owner.replace(":", " ");
  return `${used} of the ${limit} ${unit} that ${whose} may spend ${per === "lifetime" ? "in all" : `per ${per}`} is used`;
}
