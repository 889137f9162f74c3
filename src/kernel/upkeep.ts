// What a Space does between calls: renews its lease, hears of other processes' changes, takes up waiting and
// orphaned calls, and applies retention. None of it keeps the process alive.

import { setImmediate as nextTurn } from "node:timers/promises";
import { within } from "../core/clock.ts";
import { messageOf } from "../core/failure.ts";
import { idFloor } from "./call/ids.ts";
import { adoptOrphans } from "./jobs/adoption.ts";
import { Jobs } from "./jobs/jobs.ts";
import { listRunning } from "./journal.ts";
import type { Runtime } from "./runtime.ts";
import { leases, RENEW_EVERY_MS } from "./state/lease.ts";

const PRUNED_AT_ONCE = 500;

export class Upkeep {
  readonly #runtime: Runtime;
  readonly #jobs: Jobs;
  readonly #timers: NodeJS.Timeout[] = [];
  readonly #underWay = new Set<Promise<unknown>>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#jobs = new Jobs(runtime);
  }

  /** Resolves once the calls of dead processes have been seen to, so that the journal is true from the start. */
  async start(): Promise<void> {
    const runtime = this.#runtime;
    const { store, lease, usage, activity } = runtime;
    await adoptOrphans(runtime);
    this.#jobs.start();
    this.#every(200, () => Promise.all([store.poll(), this.#jobs.look(), listRunning(runtime)]));
    this.#every(1000, () => adoptOrphans(runtime));
    this.#every(RENEW_EVERY_MS, () =>
      Promise.all([store.transact((tx) => lease.hold(tx)), usage.flush(), activity.flush()]),
    );
    if (runtime.takesJobs) this.#every(60_000, () => this.#prune(), 2000);
  }

  /** Lets calls finish for up to `graceMs`, then stops them. Waiting calls pass to other processes at once. */
  async stop(graceMs: number): Promise<void> {
    const runtime = this.#runtime;
    const { running, store, lease, usage, activity, alerts } = runtime;
    const drained = async () => {
      while (running.size > 0) await Promise.all(Array.from(running.values(), ({ ended }) => ended));
    };
    runtime.phase = "draining";
    await this.#jobs.stop();
    await within(graceMs, drained());
    runtime.phase = "halted";
    for (const call of running.values()) call.cancel();
    await within(5000, drained());
    for (const timer of this.#timers) clearTimeout(timer);
    await Promise.allSettled([...this.#underWay, usage.flush(), activity.flush(), within(3000, alerts.delivered())]);
    // A lease that ends now, and is left for others to find: they see to any call that is still marked as ours.
    await store
      .transact((tx) => {
        const held = tx.get(leases, lease.owner);
        if (held) tx.put(leases, lease.owner, { ...held, until: 0 });
      })
      .catch(() => {});
  }

  async #prune(): Promise<void> {
    const { store, clock, settings } = this.#runtime;
    const before = idFloor(clock() - settings.journal.retention);
    while (this.#runtime.phase === "open" && (await store.prune(before, PRUNED_AT_ONCE))) await nextTurn();
  }

  #every(ms: number, task: () => Promise<unknown>, firstMs = ms): void {
    const slot = this.#timers.length;
    const later = (wait: number) => {
      this.#timers[slot] = setTimeout(run, wait).unref();
    };
    const run = () => {
      const work = task()
        .catch((error) => this.#runtime.log.warn(`The store cannot be reached: ${messageOf(error)}`))
        .then(() => {
          this.#underWay.delete(work);
          if (this.#runtime.phase !== "halted") later(ms);
        });
      this.#underWay.add(work);
    };
    later(firstMs);
  }
}
