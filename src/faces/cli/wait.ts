import { LONGEST_TIMER_MS } from "../../core/clock.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { Agent } from "../../kernel/api.ts";
import { withProgress } from "./views/progress.ts";

const RECHECK_MS = 1000;

interface Waiting {
  waitMs?: number;
  signal: AbortSignal;
  cut?: boolean;
}

/**
 * Waits up to `waitMs` for a pending call. Work that has begun may be running in this very process, so it is waited
 * for to its end, however long that takes.
 */
export async function waitFor(agent: Agent, first: Outcome, { waitMs = 0, signal, cut }: Waiting): Promise<Outcome> {
  const deadline = Date.now() + waitMs;
  return withProgress(async (onProgress) => {
    let outcome = first;
    while (outcome.status === "pending" && !signal.aborted) {
      const left = outcome.reason === "running" ? RECHECK_MS : Math.min(deadline - Date.now(), LONGEST_TIMER_MS);
      if (left <= 0) break;
      outcome = await agent.status(outcome.id, { waitMs: left, signal, onProgress, cut });
    }
    return outcome;
  });
}
