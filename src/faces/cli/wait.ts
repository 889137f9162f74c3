import type { Outcome } from "../../core/outcome.ts";
import type { Agent } from "../../kernel/api.ts";
import { withProgress } from "./views/progress.ts";

const RECHECK_MS = 1000;

interface Waiting {
  waitMs?: number;
  /** Waits past `waitMs` for as long as the call is really running. */
  seeThrough?: boolean;
  signal: AbortSignal;
  cut?: boolean;
}

/** Waits for a pending call, showing its progress, and gives its outcome as it then stands. */
export function waitFor(agent: Agent, first: Outcome, { waitMs = 0, seeThrough, signal, cut }: Waiting) {
  const deadline = Date.now() + waitMs;
  return withProgress(async (onProgress) => {
    let outcome = first;
    while (outcome.status === "pending" && !signal.aborted) {
      const left = seeThrough && outcome.reason === "running" ? RECHECK_MS : deadline - Date.now();
      if (left <= 0) break;
      outcome = await agent.status(outcome.id, { waitMs: left, signal, onProgress, cut });
    }
    return outcome;
  });
}
