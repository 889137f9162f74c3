// The prompts of all sources, as one list, named like tools: `<source>_<prompt>`.

import type { JsonObject } from "../../core/json.ts";
import type { Listing } from "../../core/operator.ts";
import { doorsOf } from "./caller.ts";
import { callDoor, completeThrough, doorResult, doorsBy, gather, type Offer } from "./doors.ts";
import type { Exchange, Line } from "./exchange.ts";
import { invalidParams, objectParam, textParam, UNCACHED } from "./protocol.ts";
import { converse } from "./rounds.ts";

const PROMPTS = { method: "prompts/list", field: "prompts" };

function prefixOf({ caller }: Exchange, { source }: Listing): string {
  const settings: object | undefined = caller.space.config.sources[source];
  return settings && "prefix" in settings && settings.prefix === false ? "" : `${source}_`;
}

const nameOf = (exchange: Exchange, { door, item }: Offer) => prefixOf(exchange, door) + item.name;

function clash(name: unknown, doors: Iterable<Listing>): string {
  const sources = Array.from(doors, (door) => door.source).join(" and ");
  return `The prompt ${name} is offered by ${sources}, so it is withheld. Give those sources their prefixes.`;
}

export async function listPrompts(exchange: Exchange): Promise<JsonObject> {
  const { agent, space } = exchange.caller;
  const offers = await gather(exchange, doorsOf(agent, "prompts"), PROMPTS);
  const owners = doorsBy(offers, (offer) => nameOf(exchange, offer));
  for (const [name, doors] of owners) if (doors.size > 1) space.log.warn(clash(name, doors));
  const prompts = offers
    .map((offer) => ({ ...offer.item, name: nameOf(exchange, offer) }))
    .filter(({ name }) => owners.get(name)?.size === 1);
  return { prompts, ...(exchange.stateless && UNCACHED) };
}

async function locate(exchange: Exchange, name: string): Promise<{ door: Listing; name: string }> {
  let doors = doorsOf(exchange.caller.agent, "prompts").filter((door) => name.startsWith(prefixOf(exchange, door)));
  if (doors.length > 1) {
    const offers = await gather(exchange, doors, PROMPTS);
    doors = [...(doorsBy(offers, (offer) => nameOf(exchange, offer)).get(name) ?? [])];
  }
  const [door] = doors;
  if (!door) throw invalidParams(`This agent has no prompt named ${name.slice(0, 200)}.`);
  if (doors.length > 1) throw invalidParams(clash(name, doors));
  return { door, name: name.slice(prefixOf(exchange, door).length) };
}

export async function getPrompt(exchange: Exchange): Promise<JsonObject> {
  const { params } = exchange;
  const { door, name } = await locate(exchange, textParam(params, "name"));
  const get = (line: Line) =>
    callDoor(exchange, line, door, "prompts/get", { name, arguments: objectParam(params, "arguments") });
  return converse(exchange, get, (outcome) => doorResult(exchange, outcome));
}

export async function completePrompt(exchange: Exchange): Promise<JsonObject> {
  const ref = objectParam(exchange.params, "ref");
  const { door, name } = await locate(exchange, textParam(ref, "name"));
  return completeThrough(exchange, door, { ...ref, name });
}
