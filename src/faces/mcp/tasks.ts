// A task is a call, under the call's own id, so it outlives the session and the process and needs no state here.
// In 2025-11-25 the client asks for one. In the 2026 extension the server decides: long work and pending calls are tasks.

import type { JournalEntry } from "../../core/journal.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { INTERNAL_ERROR, TASKS_EXTENSION } from "../../core/mcp-words.ts";
import type { Outcome } from "../../core/outcome.ts";
import { LOOK_AGAIN_MS } from "../approvals.ts";
import { outcomeText } from "../outcome-text.ts";
import { approvalForm, decide, openApprovals } from "./approvals.ts";
import type { Exchange } from "./exchange.ts";
import { invalidParams, missingCapability, RpcError, textParam } from "./protocol.ts";
import { toolResult } from "./results.ts";
import { inputResponses } from "./rounds.ts";

const RELATED_TASK_KEY = "io.modelcontextprotocol/related-task";
const POLL_MS = 1000;
const CLIENT_PATIENCE_MS = 60_000;

export function takesTasks({ stateless, version, capabilities: { extensions } }: Exchange): boolean {
  return stateless ? isObject(extensions) && TASKS_EXTENSION in extensions : version === "2025-11-25";
}

/** Whether a 2026 call should be a task from its start: its operator may take longer than a client will wait. */
export function isLongWork(exchange: Exchange, name: string): boolean {
  if (!exchange.stateless || !takesTasks(exchange)) return false;
  return (exchange.caller.agent.describe(name)?.settings.timeout ?? 0) > CLIENT_PATIENCE_MS;
}

function statusOf(outcome: Outcome, stateless: boolean): string {
  if (outcome.status === "pending") return "working";
  if (outcome.status === "ok") return "completed";
  if (outcome.error.code === "cancelled") return "cancelled";
  // The extension keeps `failed` for protocol errors: a tool's error is a result like any other.
  return stateless ? "completed" : "failed";
}

function toTask({ caller, stateless }: Exchange, outcome: Outcome, entry: JournalEntry | undefined): JsonObject {
  const at = entry?.at ?? Date.now();
  const updatedAt = outcome.status === "pending" ? Date.now() : at + (entry?.durationMs ?? 0);
  // The result is kept for that long after the call ends, which a pending call has yet to do.
  const ttl = outcome.status === "pending" ? null : Math.round(updatedAt - at) + caller.space.config.journal.payloads;
  return {
    taskId: outcome.id,
    status: statusOf(outcome, stateless),
    statusMessage: outcome.status === "ok" ? undefined : outcomeText(outcome),
    createdAt: new Date(at).toISOString(),
    lastUpdatedAt: new Date(updatedAt).toISOString(),
    ...(stateless ? { ttlMs: ttl, pollIntervalMs: POLL_MS } : { ttl, pollInterval: POLL_MS }),
  };
}

async function find(exchange: Exchange): Promise<{ outcome: Outcome; entry: JournalEntry }> {
  if (exchange.stateless && !takesTasks(exchange)) throw missingCapability({ extensions: { [TASKS_EXTENSION]: {} } });
  const { space, agent } = exchange.caller;
  const id = textParam(exchange.params, "taskId");
  const outcome = await agent.status(id, { cut: true });
  const entry = outcome.status === "refused" && outcome.error.code === "not_found" ? undefined : await space.entry(id);
  if (!entry) throw invalidParams("This agent has no such task, or it has expired.");
  return { outcome, entry };
}

const resultOf = ({ caller, version }: Exchange, outcome: Outcome, entry: JournalEntry) =>
  toolResult(outcome, caller.agent.describe(entry.operator), version);

export async function createTask(exchange: Exchange, outcome: Outcome): Promise<JsonObject> {
  if (outcome.status === "refused" && outcome.error.code === "not_found") throw invalidParams(outcome.error.message);
  const task = { ...toTask(exchange, outcome, await exchange.caller.space.entry(outcome.id)), status: "working" };
  return exchange.stateless ? { resultType: "task", ...task } : { task };
}

export async function getTask(exchange: Exchange): Promise<JsonObject> {
  const { outcome, entry } = await find(exchange);
  const task = toTask(exchange, outcome, entry);
  const approvals = await openApprovals(exchange, outcome);
  if (approvals.length > 0) task.status = "input_required";
  if (!exchange.stateless) return task;
  if (task.status === "completed") return { ...task, result: await resultOf(exchange, outcome, entry) };
  const requests = approvals.map((each) => [each.id, { method: "elicitation/create", params: approvalForm(each) }]);
  return requests.length > 0 ? { ...task, inputRequests: Object.fromEntries(requests) } : task;
}

export async function updateTask(exchange: Exchange): Promise<JsonObject> {
  const { outcome } = await find(exchange);
  const responses = inputResponses(exchange);
  for (const { id } of await openApprovals(exchange, outcome))
    await decide(exchange.caller, id, responses.get(id) ?? {});
  return {};
}

export async function cancelTask(exchange: Exchange): Promise<JsonObject> {
  const { outcome, entry } = await find(exchange);
  const ended = () => invalidParams("The task has already ended.");
  if (outcome.status !== "pending" && !exchange.stateless) throw ended();
  const after = await exchange.caller.agent.cancel(outcome.id);
  if (exchange.stateless) return {};
  if (after.status === "ok") throw ended();
  return { ...toTask(exchange, after, entry), status: "cancelled" };
}

/** Waits for the task to end. Cancelling this request ends only the wait. */
export async function taskResult(exchange: Exchange): Promise<JsonObject> {
  const { caller, signal, gone, link, onProgress } = exchange;
  let { outcome, entry } = await find(exchange);
  const related = { [RELATED_TASK_KEY]: { taskId: entry.id } };
  const asked = new Set<string>();
  while (outcome.status === "pending") {
    if (signal.aborted || gone.aborted || link.stopping.aborted) {
      throw new RpcError(INTERNAL_ERROR, "The wait was broken off, but the task goes on. Ask for its result again.");
    }
    const approval = (await openApprovals(exchange, outcome)).find(({ id }) => !asked.has(id));
    if (approval) {
      asked.add(approval.id);
      const form = { ...approvalForm(approval), _meta: related };
      await decide(caller, approval.id, await exchange.request("elicitation/create", form).catch(() => ({})));
    }
    outcome = await caller.agent.status(entry.id, { waitMs: LOOK_AGAIN_MS, onProgress, cut: true });
  }
  const result = await resultOf(exchange, outcome, entry);
  return { ...result, _meta: { ...(result._meta as JsonObject), ...related } };
}
