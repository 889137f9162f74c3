// Calls over time. They are tallied in memory, and added every few seconds to one record for each
// point of each chart, so that drawing a chart costs the same however large the journal is.

import type { Clock } from "../../core/clock.ts";
import type { JournalEntry } from "../../core/journal.ts";
import { type Records, table } from "../../core/records.ts";
import type { ActivityPoint, ActivitySpan } from "../api.ts";
import { sortable } from "../state/tables.ts";
import { addDuration, added, type Durations, isTimed, percentiles } from "./durations.ts";

interface Slot {
  /** By status. */
  calls: Record<string, number>;
  /** By unit. */
  spent: Record<string, number>;
  durations: Durations;
}

const slots = table<Slot>("activity");
const MINUTE = 60_000;
const FINEST_MS = 10_000;
const SPANS = {
  minutes: { stepMs: FINEST_MS, points: 60 },
  hour: { stepMs: MINUTE, points: 60 },
  day: { stepMs: 15 * MINUTE, points: 96 },
  week: { stepMs: 120 * MINUTE, points: 84 },
};

const empty = (): Slot => ({ calls: {}, spent: {}, durations: {} });
const floor = (time: number, stepMs: number) => time - (time % stepMs);
const idOf = (span: string, at: number) => `${span}/${sortable(at)}`;

export class Activity {
  readonly #records: Records;
  readonly #clock: Clock;
  #fresh = new Map<number, Slot>();

  constructor(records: Records, clock: Clock) {
    this.#records = records;
    this.#clock = clock;
  }

  /** Counts a call that has just ended. */
  record(entry: JournalEntry): void {
    const { status, durationMs = 0, cost } = entry;
    const tick = Math.floor(this.#clock() / FINEST_MS);
    let slot = this.#fresh.get(tick);
    if (!slot) {
      slot = empty();
      this.#fresh.set(tick, slot);
    }
    slot.calls[status] = (slot.calls[status] ?? 0) + 1;
    if (isTimed(entry)) addDuration(slot.durations, durationMs);
    for (const unit in cost) slot.spent[unit] = (slot.spent[unit] ?? 0) + Number(cost[unit]);
  }

  async flush(): Promise<void> {
    const fresh = this.#fresh;
    if (fresh.size === 0) return;
    this.#fresh = new Map();
    await this.#records.transact((tx) => {
      for (const [tick, more] of fresh) {
        for (const [span, { stepMs, points }] of Object.entries(SPANS)) {
          const at = floor(tick * FINEST_MS, stepMs);
          const { calls, spent, durations } = tx.get(slots, idOf(span, at)) ?? empty();
          const sum = {
            calls: added(calls, more.calls),
            spent: added(spent, more.spent),
            durations: added(durations, more.durations),
          };
          tx.put(slots, idOf(span, at), sum, at + stepMs * points);
        }
      }
    });
  }

  async series(span: ActivitySpan): Promise<ActivityPoint[]> {
    await this.flush();
    const { stepMs, points } = SPANS[span];
    const first = floor(this.#clock(), stepMs) - (points - 1) * stepMs;
    const rows = await this.#records.list(slots, { prefix: `${span}/` });
    const stored = new Map(rows.map(({ id, value }) => [id, value]));
    return Array.from({ length: points }, (_, point) => {
      const at = first + point * stepMs;
      const { calls, spent, durations } = stored.get(idOf(span, at)) ?? empty();
      const { ok = 0, refused = 0, failed = 0, unknown = 0 } = calls;
      const timed = Object.keys(durations).length > 0;
      return { at, ok, refused, failed, unknown, spent, ...(timed && percentiles(durations)) };
    });
  }
}
