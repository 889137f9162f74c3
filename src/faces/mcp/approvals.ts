// `approvals: client`: the person at the agent's own client decides, through a form that the model never sees.
// What a 2026 client carries between rounds is sealed, so any process that has the key can take up the answer.

import { isObject, type JsonObject, stringifyJson } from "../../core/json.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { Approval } from "../../kernel/api.ts";
import { approvalsFor, LOOK_AGAIN_MS, unlessDecided } from "../approvals.ts";
import { visibleJson } from "../visible.ts";
import type { Caller } from "./caller.ts";
import type { Exchange } from "./exchange.ts";
import { capabilityLacking } from "./protocol.ts";
import { bindingOf, inputResponses, STATE_LIFE_MS, staleState } from "./rounds.ts";

type Finish = (outcome: Outcome) => JsonObject | Promise<JsonObject>;

const STATE_PREFIX = "approval.";
/** Nobody should approve what they have not been shown, so longer arguments are left to an admin. */
const LONGEST_ARGUMENTS = 20_000;
/** An approved call is waited for until just short of the minute that most clients allow a request. */
const RESULT_WAIT_MS = 50_000;

const requestedSchema = {
  type: "object",
  properties: {
    approve: { type: "boolean", title: "Approve this call", default: false },
    reason: { type: "string", title: "Reason (optional)" },
  },
  required: ["approve"],
};

/** A client's form may draw any character that has no glyph as nothing, so all of them are spelt out. */
const shown = (input: unknown) => visibleJson(stringifyJson(input, 2), /[\p{Cf}\p{Zl}\p{Zp}\u007f-\u009f]/gu);

export function approvalForm({ agent, operator, risk, input, rule, cost, budgets }: Approval): JsonObject {
  const lines = [
    `${agent} asks to call ${operator} (${risk} risk) with:`,
    shown(input),
    `Paused by: ${rule}`,
    ...Object.entries(cost).map(([unit, amount]) => `Cost: ${amount} ${unit}`),
    ...budgets.map(({ used, limit, unit, per }) => `Spent: ${used} of ${limit} ${unit} (${per})`),
  ];
  return { message: lines.join("\n"), requestedSchema };
}

/** What this client's person could decide for one of its calls: the call itself, or steps of it. */
export async function openApprovals({ caller, capabilities }: Exchange, outcome: Outcome): Promise<Approval[]> {
  const { space, agent } = caller;
  if (agent.approvals !== "client" || capabilityLacking(capabilities, "elicitation/create", {})) return [];
  if (outcome.status !== "pending" || (outcome.reason !== "approval" && outcome.reason !== "paused")) return [];
  return (await approvalsFor(space, outcome.id)).filter(({ input }) => shown(input).length <= LONGEST_ARGUMENTS);
}

/** Records the person's answer, and returns whether it was one. A form that was closed leaves the call to an admin. */
export async function decide({ space }: Caller, approval: string, { action, content }: JsonObject): Promise<boolean> {
  const { approve, reason } = isObject(content) ? content : ({} as JsonObject);
  if (action !== "decline" && (action !== "accept" || typeof approve !== "boolean")) return false;
  const decision = { by: "client", reason: typeof reason === "string" && reason ? reason.slice(0, 1000) : undefined };
  const decided = action === "accept" && approve ? space.approve(approval, decision) : space.reject(approval, decision);
  await decided.catch(unlessDecided);
  return true;
}

/** Waits for a call that has just been decided on to end, or to need the person again. */
async function afterDecision(exchange: Exchange, id: string): Promise<Outcome> {
  const { caller, signal, onProgress, gone, link } = exchange;
  for (const deadline = Date.now() + RESULT_WAIT_MS; ; ) {
    if (signal.aborted) return caller.agent.cancel(id);
    const outcome = await caller.agent.status(id, { waitMs: LOOK_AGAIN_MS, onProgress, cut: true });
    if (outcome.status !== "pending" || gone.aborted || link.stopping.aborted || Date.now() > deadline) return outcome;
    if ((await openApprovals(exchange, outcome)).length > 0) return outcome;
  }
}

/** Puts each approval that a pending call waits for to the person, where that is allowed and possible. */
export async function askPerson(exchange: Exchange, outcome: Outcome, finish: Finish): Promise<JsonObject> {
  const [approval] = await openApprovals(exchange, outcome);
  if (!approval) return finish(outcome);
  const params = approvalForm(approval);
  if (exchange.stateless) {
    const state = [STATE_PREFIX, bindingOf(exchange), outcome.id, approval.id, Date.now() + STATE_LIFE_MS];
    return {
      resultType: "input_required",
      inputRequests: { approval: { method: "elicitation/create", params } },
      requestState: STATE_PREFIX + exchange.caller.space.vault.seal(JSON.stringify(state)),
    };
  }
  const response = await exchange.request("elicitation/create", params).catch(() => ({}));
  return proceed(exchange, outcome.id, approval.id, response, finish);
}

async function proceed(exchange: Exchange, call: string, approval: string, response: JsonObject, finish: Finish) {
  const { caller, signal } = exchange;
  if (signal.aborted) return finish(await caller.agent.cancel(call));
  if (!(await decide(caller, approval, response))) return finish(await caller.agent.status(call, { cut: true }));
  return askPerson(exchange, await afterDecision(exchange, call), finish);
}

export function isApprovalState({ stateless, params }: Exchange): boolean {
  return stateless && typeof params.requestState === "string" && params.requestState.startsWith(STATE_PREFIX);
}

function openState(exchange: Exchange): { call: string; approval: string } {
  try {
    const sealed = String(exchange.params.requestState).slice(STATE_PREFIX.length);
    const [purpose, binding, call, approval, expiresAt] = JSON.parse(exchange.caller.space.vault.open(sealed));
    if (purpose === STATE_PREFIX && binding === bindingOf(exchange) && Date.now() < expiresAt)
      return { call, approval };
  } catch {
    // Whatever is wrong with it, the answer is the same.
  }
  throw staleState();
}

/** Takes a 2026 client's answer to `askPerson`. */
export async function resumeApproval(exchange: Exchange, finish: Finish): Promise<JsonObject> {
  const { call, approval } = openState(exchange);
  const { agent } = exchange.caller;
  const response = inputResponses(exchange).get("approval");
  if (response && agent.approvals === "client") return proceed(exchange, call, approval, response, finish);
  return askPerson(exchange, await agent.status(call, { cut: true }), finish);
}
