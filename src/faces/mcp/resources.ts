// The resources of all sources, as one list. URIs keep their own form, because results and widgets link to them.
// One that two sources offer is listed once for each, as `toolkernel://<source>/<uri>`, and is refused in its bare form.

import { isObject, type JsonObject } from "../../core/json.ts";
import { INVALID_PARAMS, RESOURCE_NOT_FOUND } from "../../core/mcp-words.ts";
import { matches } from "../../core/names.ts";
import type { Listing } from "../../core/operator.ts";
import type { Outcome } from "../../core/outcome.ts";
import { widgetPage } from "../widgets/page.ts";
import { doorsOf, type Place } from "./caller.ts";
import { callDoor, completeThrough, doorResult, doorsBy, gather, upstreamCode } from "./doors.ts";
import type { Exchange, Line } from "./exchange.ts";
import { invalidParams, objectParam, RpcError, textParam, UNCACHED } from "./protocol.ts";
import { converse } from "./rounds.ts";
import { widgetResources } from "./widgets.ts";

const RESOURCES = { method: "resources/list", field: "resources", key: "uri" };
const TEMPLATES = { method: "resources/templates/list", field: "resourceTemplates", key: "uriTemplate" };
/** How old a list may be, when it is only used to find a URI's source. */
const maxAgeMs = 10_000;

const qualified = (door: Listing, uri: unknown) => `toolkernel://${door.source}/${uri}`;

async function list(
  exchange: Exchange,
  { method, field, key }: typeof RESOURCES,
  own: JsonObject[] = [],
): Promise<JsonObject> {
  const offers = await gather(exchange, doorsOf(exchange.caller.agent, "resources"), { method, field });
  const owners = doorsBy(offers, ({ item }) => item[key]);
  const items = offers.map(({ door, item }) =>
    owners.get(item[key])?.size === 1 ? item : { ...item, [key]: qualified(door, item[key]) },
  );
  return { [field]: [...own, ...items], ...(exchange.stateless && UNCACHED) };
}

export const listResources = (exchange: Exchange) => list(exchange, RESOURCES, widgetResources(exchange.caller.agent));
export const listTemplates = (exchange: Exchange) => list(exchange, TEMPLATES);

function notFound({ stateless }: Exchange, uri: string, why = "No source that this agent may use has it."): RpcError {
  return new RpcError(stateless ? INVALID_PARAMS : RESOURCE_NOT_FOUND, `Resource not found. ${why}`, { data: { uri } });
}

async function claimants(exchange: Exchange, doors: Listing[], uri: string): Promise<Listing[]> {
  const resources = await gather(exchange, doors, { ...RESOURCES, maxAgeMs });
  const listed = resources.filter(({ item }) => item.uri === uri);
  if (listed.length > 0) return listed.map(({ door }) => door);

  const templates = await gather(exchange, doors, { ...TEMPLATES, maxAgeMs });
  const fitting = templates.filter(({ item }) => matches(String(item.uriTemplate).replace(/\{[^{}]*\}/g, "*"), uri));
  if (fitting.length > 0) return fitting.map(({ door }) => door);

  // A source may link to what it does not list, so each is asked.
  const reads = await Promise.all(doors.map((door) => callDoor(exchange, exchange, door, "resources/read", { uri })));
  return doors.filter((_, at) => reads[at]?.status === "ok");
}

export async function locate(exchange: Exchange, uri: string): Promise<Place> {
  const doors = doorsOf(exchange.caller.agent, "resources");
  const named = doors.find((door) => uri.startsWith(qualified(door, "")));
  if (named) return { door: named, uri: uri.slice(qualified(named, "").length) };
  const [door, ...others] = new Set(doors.length > 1 ? await claimants(exchange, doors, uri) : doors);
  if (!door) throw notFound(exchange, uri);
  if (others.length === 0) return { door, uri };
  const choices = [door, ...others].map((each) => qualified(each, uri));
  throw invalidParams(`More than one source has this resource. Ask for ${choices.join(" or ")}.`);
}

export async function readResource(exchange: Exchange): Promise<JsonObject> {
  const asked = textParam(exchange.params, "uri");
  const page = widgetPage(asked);
  if (page) return { contents: [page], ...(exchange.stateless && UNCACHED) };
  const { door, uri } = await locate(exchange, asked);
  const read = (line: Line) => callDoor(exchange, line, door, "resources/read", { uri });
  return converse(exchange, read, (outcome: Outcome) => {
    const code = upstreamCode(outcome);
    if (outcome.status === "failed" && (code === RESOURCE_NOT_FOUND || code === INVALID_PARAMS)) {
      throw notFound(exchange, asked, outcome.error.message);
    }
    const result = doorResult(exchange, outcome);
    if (uri !== asked && Array.isArray(result.contents)) {
      result.contents = result.contents.filter(isObject).map((part) => ({ ...part, uri: qualified(door, part.uri) }));
    }
    return exchange.stateless ? { ...result, ...UNCACHED } : result;
  });
}

export async function completeResource(exchange: Exchange): Promise<JsonObject> {
  const ref = objectParam(exchange.params, "ref");
  const { door, uri } = await locate(exchange, textParam(ref, "uri"));
  return completeThrough(exchange, door, { ...ref, uri });
}
