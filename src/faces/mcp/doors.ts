// A source's resources and prompts are reached through its `resources` and `prompts` operators, so that they are
// granted, limited, scrubbed and journaled like any call.

import { isObject, type JsonObject, keepExact } from "../../core/json.ts";
import { INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, RESOURCE_NOT_FOUND } from "../../core/mcp-words.ts";
import type { Listing } from "../../core/operator.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { Agent } from "../../kernel/api.ts";
import { outcomeText } from "../outcome-text.ts";
import type { Exchange, Line } from "./exchange.ts";
import { callOptions } from "./options.ts";
import { RpcError } from "./protocol.ts";
import { outcomeMeta, raiseForClient } from "./results.ts";

/** The last list that each door gave. A source that is down still owns what it offered. */
const lastLists = new WeakMap<Agent, Map<string, { at: number; items: JsonObject[] }>>();

export function callDoor(exchange: Exchange, line: Line, door: Listing, method: string, params: JsonObject) {
  const options = { ...callOptions(exchange, line), cut: false, key: undefined, background: false };
  return exchange.caller.agent.call(door.name, { method, params }, options);
}

/** The JSON-RPC code with which the source itself refused. */
export const upstreamCode = (outcome: Outcome) =>
  outcome.status === "failed" ? outcome.error.details?.code : undefined;

/** The source's result, without what belongs to its own era. Anything else is thrown as an `RpcError`. */
export function doorResult(exchange: Exchange, outcome: Outcome): JsonObject {
  if (outcome.status === "ok" && isObject(outcome.data)) {
    const { resultType: _type, ttlMs: _ttl, cacheScope: _scope, _meta, ...result } = outcome.data;
    return keepExact(outcome.data, { ...result, _meta: { ...(isObject(_meta) && _meta), ...outcomeMeta(outcome) } });
  }
  raiseForClient(outcome, exchange.stateless);
  const code = upstreamCode(outcome);
  const callersFault = code === INVALID_PARAMS || code === RESOURCE_NOT_FOUND;
  throw new RpcError(callersFault ? INVALID_PARAMS : INTERNAL_ERROR, outcomeText(outcome), {
    data: outcomeMeta(outcome),
  });
}

/** A source that offers no completions has none to suggest. */
export async function completeThrough(exchange: Exchange, door: Listing, ref: JsonObject): Promise<JsonObject> {
  const { argument, context } = exchange.params;
  const outcome = await callDoor(exchange, exchange, door, "completion/complete", { ref, argument, context });
  return upstreamCode(outcome) === METHOD_NOT_FOUND ? { completion: { values: [] } } : doorResult(exchange, outcome);
}

export interface Offer {
  door: Listing;
  item: JsonObject;
}

/** All that these doors list under `field`. For one that does not answer, its last list stands. */
export async function gather(
  exchange: Exchange,
  doors: Listing[],
  { method, field, maxAgeMs = 0 }: { method: string; field: string; maxAgeMs?: number },
): Promise<Offer[]> {
  const { agent, space } = exchange.caller;
  const known = lastLists.get(agent) ?? new Map<string, { at: number; items: JsonObject[] }>();
  lastLists.set(agent, known);
  const offers = doors.map(async (door) => {
    const key = `${door.name} ${method}`;
    if (Date.now() - (known.get(key)?.at ?? 0) >= maxAgeMs) {
      const outcome = await callDoor(exchange, exchange, door, method, {});
      const items = outcome.status === "ok" && isObject(outcome.data) && outcome.data[field];
      if (Array.isArray(items)) known.set(key, { items: items.filter(isObject), at: Date.now() });
      else space.log.warn(`${door.name} did not answer ${method}`, { call: outcome.id });
    }
    return (known.get(key)?.items ?? []).map((item) => ({ door, item }));
  });
  return (await Promise.all(offers)).flat();
}

/** For each value of `keyOf`, the doors that offer it. */
export function doorsBy(offers: Offer[], keyOf: (offer: Offer) => unknown): Map<unknown, Set<Listing>> {
  const doors = new Map<unknown, Set<Listing>>();
  for (const offer of offers) doors.set(keyOf(offer), (doors.get(keyOf(offer)) ?? new Set<Listing>()).add(offer.door));
  return doors;
}
