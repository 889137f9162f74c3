// How each operator has fared. Calls are tallied in memory, and added to the store's totals every few seconds.

import type { JournalEntry } from "../../core/journal.ts";
import { type Records, table } from "../../core/records.ts";
import type { Usage } from "../api.ts";
import { addDuration, added, type Durations, percentiles, rounded } from "./durations.ts";

interface Tally {
  calls: number;
  errors: number;
  totalMs: number;
  lastAt: number;
  buckets: Durations;
}

const tallies = table<Tally>("usage");
const DRIFT_SAMPLE = 10;
const DRIFT_ALLOWED = 1.25;

const empty = (): Tally => ({ calls: 0, errors: 0, totalMs: 0, lastAt: 0, buckets: {} });

function sum(a: Tally, b: Tally): Tally {
  const buckets = added(a.buckets, b.buckets);
  const lastAt = Math.max(a.lastAt, b.lastAt);
  return { calls: a.calls + b.calls, errors: a.errors + b.errors, totalMs: a.totalMs + b.totalMs, lastAt, buckets };
}

function usageOf({ calls, errors, totalMs, lastAt, buckets }: Tally): Usage {
  return {
    calls,
    errors,
    errorRate: errors / calls,
    meanMs: rounded(totalMs / calls),
    ...percentiles(buckets),
    lastCalledAt: lastAt,
  };
}

export class UsageMeter {
  readonly #records: Records;
  #fresh = new Map<string, Tally>();
  readonly #recentErrors = new Map<string, number>();
  readonly #costs = new Map<string, { calls: number; estimated: bigint; actual: bigint }>();

  constructor(records: Records) {
    this.#records = records;
  }

  record(operator: string, failed: boolean, { at, durationMs = 0 }: JournalEntry): void {
    let tally = this.#fresh.get(operator);
    if (!tally) {
      tally = empty();
      this.#fresh.set(operator, tally);
    }
    tally.calls++;
    tally.errors += Number(failed);
    tally.totalMs += durationMs;
    tally.lastAt = at;
    addDuration(tally.buckets, durationMs);
    this.#recentErrors.set(operator, this.errorRate(operator) * 0.9 + (failed ? 0.1 : 0));
  }

  /** Of its last ten calls or so in this process. */
  errorRate(operator: string): number {
    return this.#recentErrors.get(operator) ?? 0;
  }

  /** After every ten calls: how the actual costs compare with the estimates, if they are far apart. */
  drift(operator: string, unit: string, estimate: bigint, cost: bigint): string | undefined {
    const id = `${operator} ${unit}`;
    const before = this.#costs.get(id) ?? { calls: 0, estimated: 0n, actual: 0n };
    const sample = { calls: before.calls + 1, estimated: before.estimated + estimate, actual: before.actual + cost };
    this.#costs.set(id, sample);
    if (sample.calls < DRIFT_SAMPLE) return undefined;
    this.#costs.delete(id);
    if (sample.estimated === 0n) return sample.actual === 0n ? undefined : "more than";
    const ratio = Number(sample.actual) / Number(sample.estimated);
    return ratio > DRIFT_ALLOWED || ratio < 1 / 2 ? `${Number(ratio.toPrecision(2))} times` : undefined;
  }

  async flush(): Promise<void> {
    const fresh = this.#fresh;
    if (fresh.size === 0) return;
    this.#fresh = new Map();
    await this.#records.transact((tx) => {
      for (const [operator, tally] of fresh)
        tx.put(tallies, operator, sum(tx.get(tallies, operator) ?? empty(), tally));
    });
  }

  async all(): Promise<Map<string, Usage>> {
    await this.flush();
    return new Map((await this.#records.list(tallies)).map(({ id, value }) => [id, usageOf(value)]));
  }
}
