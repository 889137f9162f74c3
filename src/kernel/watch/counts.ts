// This process's calls since it started, for metrics. Callers choose the names that they call, so a name that is in
// no catalog is counted as one, and there is a ceiling on the rest.

import type { JournalEntry } from "../../core/journal.ts";
import type { Catalog } from "../../core/operator.ts";
import type { OperatorCounts } from "../api.ts";
import { isTimed } from "./durations.ts";

/** The upper bounds of `OperatorCounts.durations`. */
export const DURATION_BOUNDS_MS = [1, 5, 25, 100, 250, 1000, 2500, 10_000, 60_000, Number.POSITIVE_INFINITY];

const MOST_OPERATORS = 500;

export class Counts {
  readonly byOperator = new Map<string, OperatorCounts>();
  readonly #catalog: Catalog;

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
  }

  record(entry: JournalEntry): void {
    const { operator, agent, status, error, attempts, durationMs = 0, replayOf } = entry;
    const counts = this.byOperator.get(operator) ?? this.#countsFor(operator);
    let endings = counts.endings.get(agent);
    if (!endings) {
      endings = new Map();
      counts.endings.set(agent, endings);
    }
    const ending = error ? `${status} ${error.code}` : status;
    endings.set(ending, (endings.get(ending) ?? 0) + 1);
    if (replayOf) counts.replays++;
    if (attempts > 1) counts.retries += attempts - 1;
    if (isTimed(entry)) {
      let bucket = 0;
      while (durationMs > (DURATION_BOUNDS_MS[bucket] as number)) bucket++;
      (counts.durations[bucket] as number)++;
      counts.totalMs += durationMs;
    }
  }

  #countsFor(operator: string): OperatorCounts {
    const room = this.byOperator.size < MOST_OPERATORS;
    const name = !this.#catalog.get(operator) ? "(unknown)" : room ? operator : "(other)";
    let counts = this.byOperator.get(name);
    if (!counts) {
      counts = { endings: new Map(), durations: DURATION_BOUNDS_MS.map(() => 0), totalMs: 0, retries: 0, replays: 0 };
      this.byOperator.set(name, counts);
    }
    return counts;
  }
}
