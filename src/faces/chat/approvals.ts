// Calls that wait for a person. The model has no part in deciding them: an answer comes from the program's own
// `confirm`, or through the Space, and nothing that the model writes is read as one.

import type { Outcome } from "../../core/outcome.ts";
import type { Agent, Approval, Decision, Space } from "../../kernel/api.ts";
import { approvalsFor, LOOK_AGAIN_MS, unlessDecided } from "../approvals.ts";

export type Answer = boolean | { approve: boolean; reason?: string | undefined; by?: string | undefined };

/**
 * Whether whoever holds this agent's token may decide a call of its chat. That is so where the chat alone asked, as the
 * holder could make the call directly, and where the config trusts the agent's client. A worker is never a person.
 */
export const holderMayDecide = (holder: Agent, { rule }: Approval) =>
  holder.worker === undefined && (holder.approvals === "client" || rule.startsWith("worker.confirm"));

export async function decide(space: Space, id: string, answer: Answer): Promise<Outcome> {
  const { approve, by = "chat", reason } = typeof answer === "object" ? answer : { approve: answer };
  const decision: Decision = { by, reason };
  return approve === true ? space.approve(id, decision) : space.reject(id, decision);
}

export interface Waiting {
  space: Space;
  caller: Agent;
  signal: AbortSignal;
  waitMs: number;
  /** Hears once of each approval. It resolves to the person's answer, or to undefined where that comes another way. */
  ask(approval: Approval): Promise<Answer | undefined>;
}

/** Waits for a pending call to end. One that still waits for a person when the turn is cancelled is cancelled too. */
export async function seeThrough(first: Outcome, { space, caller, signal, waitMs, ask }: Waiting): Promise<Outcome> {
  const asked = new Set<string>();
  let outcome = first;
  for (let deadline = Date.now() + waitMs; outcome.status === "pending"; ) {
    const { id, reason } = outcome;
    if (signal.aborted) return reason === "running" ? outcome : caller.cancel(id);
    let decided = false;
    for (const approval of reason === "approval" || reason === "paused" ? await approvalsFor(space, id) : []) {
      if (asked.has(approval.id)) continue;
      asked.add(approval.id);
      const answer = await ask(approval);
      if (answer === undefined || signal.aborted) continue;
      await decide(space, approval.id, answer).catch(unlessDecided);
      decided = true;
      deadline = Date.now() + waitMs;
    }
    if (!decided && !signal.aborted && reason !== "running" && Date.now() >= deadline) break;
    outcome = await caller.status(id, { waitMs: LOOK_AGAIN_MS, signal, cut: true });
  }
  return outcome;
}
