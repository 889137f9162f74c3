// Waiting calls on PostgreSQL are scheduled and shared out by graphile-worker. Each wake has a job, added in the same
// commit, and a job lasts only as long as it takes a node to claim its wake. The worker runs on a thread: it would keep
// a program from ending, and it ends the process when its server goes away.

import { Worker } from "node:worker_threads";
import { backoff } from "../../core/clock.ts";
import type { TakeWake, WakeQueue } from "../wakes.ts";

export interface Offer {
  job: string;
  space: string;
  wake: string;
}

export interface Answer {
  job: string;
  taken: boolean;
}

const STEADY_AFTER_MS = 10_000;

export class Queue implements WakeQueue {
  running = false;
  readonly #url: string;
  readonly #spaces = new Map<string, { take: TakeWake; onFault(error: unknown): void }>();
  #thread: Worker | undefined;
  #restart: NodeJS.Timeout | undefined;
  #failures = 0;

  constructor(url: string) {
    this.#url = url;
  }

  listen(space: string, take: TakeWake, onFault: (error: unknown) => void): () => void {
    const listener = { take, onFault };
    this.#spaces.set(space, listener);
    if (!this.#thread) this.#start();
    return () => this.#spaces.get(space) === listener && this.#spaces.delete(space);
  }

  #start(): void {
    const started = performance.now();
    const entry = new URL("../../../dist/store/postgres/queue-thread.js", import.meta.url);
    const thread = new Worker(entry, { workerData: this.#url, execArgv: [] });
    this.#thread = thread;
    thread.on("message", async (offer: Offer | "running") => {
      this.running = true;
      if (offer === "running") return;
      const { job, space, wake } = offer;
      const taken = (await this.#spaces.get(space)?.take(wake)) ?? false;
      thread.postMessage({ job, taken } satisfies Answer);
    });
    thread.on("error", (error) => {
      for (const { onFault } of this.#spaces.values()) onFault(error);
    });
    thread.on("exit", () => {
      this.running = false;
      if (this.#thread !== thread) return;
      this.#failures = performance.now() - started > STEADY_AFTER_MS ? 1 : this.#failures + 1;
      this.#restart = setTimeout(() => this.#start(), backoff(this.#failures, 500, 4000)).unref();
    });
    thread.unref();
  }

  /** A job that is cut off is freed by the next sweep of any node. */
  async close(): Promise<void> {
    const thread = this.#thread;
    this.#thread = undefined;
    clearTimeout(this.#restart);
    await thread?.terminate();
  }
}
