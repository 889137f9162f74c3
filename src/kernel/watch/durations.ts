// Durations as counts by bucket, each a quarter of a doubling wide: they can be added up, and still give percentiles.

import type { JournalEntry } from "../../core/journal.ts";

export type Durations = Record<number, number>;

const SHORTEST_MS = 0.01;

export const rounded = (ms: number) => Number(ms.toPrecision(3));

/** Whether a call's duration says something of its tool: it reached the tool, and did not wait for a person. */
export const isTimed = ({ attempts, replayOf, events }: JournalEntry) =>
  attempts > 0 && !replayOf && !events?.some(({ type }) => type === "approved" || type === "paused");

export function addDuration(buckets: Durations, ms: number): void {
  const bucket = Math.round(4 * Math.log2(Math.max(1, ms / SHORTEST_MS)));
  buckets[bucket] = (buckets[bucket] ?? 0) + 1;
}

/** Adds two sets of counts, name by name. */
export function added(a: Record<string, number>, b: Record<string, number>): Record<string, number> {
  const sum = new Map(Object.entries(a));
  for (const [name, count] of Object.entries(b)) sum.set(name, (sum.get(name) ?? 0) + count);
  return Object.fromEntries(sum);
}

export function percentiles(buckets: Durations): { p50Ms: number; p95Ms: number } {
  const counts = Object.entries(buckets);
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  const percentile = (share: number) => {
    let seen = 0;
    const [bucket = 0] =
      counts.find(([, count]) => {
        seen += count;
        return seen >= total * share;
      }) ?? [];
    return rounded(SHORTEST_MS * 2 ** (Number(bucket) / 4));
  };
  return { p50Ms: percentile(0.5), p95Ms: percentile(0.95) };
}
