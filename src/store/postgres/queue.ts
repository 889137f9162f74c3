// Waiting calls on PostgreSQL are scheduled and shared out by graphile-worker. Each wake has a job, added in the same
// commit, and a job lasts only as long as it takes a node to claim its wake. The worker runs on a thread: it would keep
// a program from ending, and it ends the process when its server goes away.

import { Worker } from "node:worker_threads";
import { backoff, within } from "../../core/clock.ts";
import type { TakeWake, Verdict, WakeQueue } from "../wakes.ts";

export interface Offer {
  job: string;
  space: string;
  wake: string;
}

export interface Answer {
  job: string;
  verdict: Verdict;
}

const STEADY_AFTER_MS = 10_000;
const STOP_MS = 4000;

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
    // This thread has given the driver's warnings already, and each new one would give them again.
    const thread = new Worker(entry, { workerData: this.#url, execArgv: ["--no-warnings"] });
    this.#thread = thread;
    thread.on("message", async (offer: Offer | "running") => {
      this.running = true;
      if (offer === "running") return;
      const { job, space, wake } = offer;
      const verdict = (await this.#spaces.get(space)?.take(wake)) ?? "lane";
      thread.postMessage({ job, verdict } satisfies Answer);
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

  /** The engine gives back the jobs that it holds. One that is cut off stays locked until a sweep frees it. */
  async close(): Promise<void> {
    const thread = this.#thread;
    this.#thread = undefined;
    clearTimeout(this.#restart);
    if (thread && this.running) {
      thread.postMessage("stop");
      await within(STOP_MS, new Promise((ended) => thread.once("exit", ended)));
    }
    await thread?.terminate();
  }
}
