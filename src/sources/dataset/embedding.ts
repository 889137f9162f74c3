// Embeds one snapshot's rows in the background, while the other three tools already answer. It tries again for as
// long as the embedder fails, and a call waits for it as long as its deadline allows.

import { setTimeout } from "node:timers/promises";
import { backoff, LONGEST_TIMER_MS } from "../../core/clock.ts";
import { Failure, messageOf, toFailure } from "../../core/failure.ts";
import type { RunContext } from "../../core/operator.ts";
import type { Progress } from "../../core/outcome.ts";
import type { Report } from "./engine.ts";

/** A call gives up this long before its deadline, so that it can say why. */
const MARGIN_MS = 250;

type Work = (report: Report, signal: AbortSignal) => Promise<void>;

export class Embedding {
  readonly #stop = new AbortController();
  readonly #waiting = new Set<RunContext>();
  #attempt: Promise<void> = Promise.resolve();
  #done = false;
  #percent = 0;

  constructor(work: Work, onFailure: (message: string) => void) {
    void this.#persist(work, onFailure);
  }

  async #persist(work: Work, onFailure: (message: string) => void): Promise<void> {
    const { signal } = this.#stop;
    const report = (progress: Progress) => {
      this.#percent = progress.progress;
      for (const context of this.#waiting) context.progress(progress);
    };
    for (let failures = 1; !signal.aborted && !this.#done; failures++) {
      this.#attempt = work(report, signal);
      try {
        await this.#attempt;
        this.#done = true;
      } catch (thrown) {
        if (signal.aborted) return;
        onFailure(messageOf(thrown));
        const wait = Math.min(toFailure(thrown).retryAfterMs ?? backoff(failures, 500, 60_000), LONGEST_TIMER_MS);
        await setTimeout(wait, undefined, { signal, ref: false }).catch(() => {});
      }
    }
  }

  /** Rejects with a `Failure` when the rows are not embedded in time. */
  async ready(context: RunContext): Promise<void> {
    if (this.#done) return;
    const unready = (why: string, transient: boolean) =>
      new Failure(`The rows are not embedded yet (${why}). Try again later, or search by words.`, {
        code: "unavailable",
        transient,
      });
    const over = new AbortController();
    const wait = Math.min(Math.max(0, context.deadline - Date.now() - MARGIN_MS), LONGEST_TIMER_MS);
    const late = setTimeout(wait, true, { signal: AbortSignal.any([over.signal, context.signal]) });
    this.#waiting.add(context);
    try {
      const failed = (thrown: unknown) => Promise.reject(unready(messageOf(thrown), true));
      if (await Promise.race([late, this.#attempt.catch(failed)])) throw unready(`${this.#percent}% done`, false);
    } finally {
      over.abort();
      this.#waiting.delete(context);
    }
  }

  stop(): void {
    this.#stop.abort(new Error("the data has changed"));
  }
}
