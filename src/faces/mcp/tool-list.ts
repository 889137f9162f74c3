// Operators as MCP tools. A list is turned into bytes once, and served from them until the agent's tools change.
// Clients refuse a whole list for one schema that they do not like, so each is put in the form that all of them take.

import { propertiesOf } from "../../core/contract/schema.ts";
import { isObject, type JsonObject, stringifyJson } from "../../core/json.ts";
import { SERVER_INFO_KEY, STATELESS_VERSION } from "../../core/mcp-words.ts";
import type { Listing } from "../../core/operator.ts";
import { mapPaced } from "../../core/pace.ts";
import { descriptionOf } from "../operator-view.ts";
import type { Exchange } from "./exchange.ts";
import { serverInfo, UNCACHED } from "./protocol.ts";
import { toolMeta } from "./widgets.ts";

const bytesByList = new WeakMap<readonly Listing[], Map<string, Promise<Buffer>>>();

/** MCP's arguments are always an object, so any other input is taken as the argument `input`. */
export function isWrapped({ type = "object" }: JsonObject): boolean {
  return type !== "object" && !(Array.isArray(type) && type.includes("object"));
}

/** `true` and `false` are schemas, but 2025 clients want an object for each property. */
function withObjectProperties(schema: JsonObject): JsonObject {
  const properties = Object.entries(propertiesOf(schema));
  if (properties.every(([, property]) => isObject(property))) return schema;
  const spelt = properties.map(([name, each]) => [name, isObject(each) ? each : each ? {} : { not: {} }]);
  return { ...schema, properties: Object.fromEntries(spelt) };
}

function inputSchema(schema: JsonObject): JsonObject {
  if (!isWrapped(schema))
    return withObjectProperties(schema.type === "object" ? schema : { ...schema, type: "object" });
  const { $schema, $defs, definitions, ...input } = schema;
  return { $schema, type: "object", properties: { input }, required: ["input"], $defs, definitions };
}

/** Clients hold results to this, so it is left out where the kernel does not, or the era cannot express it. */
export function outputSchema({ contract, settings }: Listing, version: string): JsonObject | undefined {
  if (settings.strict === false || !contract.output) return undefined;
  return version === STATELESS_VERSION || contract.output.type === "object" ? contract.output : undefined;
}

function toTool(listing: Listing, version: string): JsonObject {
  const { name, contract, effect } = listing;
  const output = outputSchema(listing, version);
  return {
    name,
    ...contract.extras,
    _meta: toolMeta(listing),
    description: descriptionOf(listing),
    inputSchema: inputSchema(contract.input),
    outputSchema: output && withObjectProperties(output),
    annotations: { ...contract.hints, readOnlyHint: effect === "read" },
    execution: version === "2025-11-25" ? { taskSupport: "optional" } : undefined,
  };
}

/** An OpenAPI operator's schemas are converted when they are first read, which is often here. */
async function encodeList(listings: readonly Listing[], version: string, stateless: boolean): Promise<Buffer> {
  const tools = await mapPaced(listings, (listing) => stringifyJson(toTool(listing, version)));
  const more = stateless && { ...UNCACHED, resultType: "complete", _meta: { [SERVER_INFO_KEY]: serverInfo } };
  return Buffer.from(`{"tools":[${tools.join()}]${more ? `,${stringifyJson(more).slice(1)}` : "}"}`);
}

export function listTools({ caller, version, stateless }: Exchange): Promise<Buffer> {
  const listings = caller.agent.tools();
  const byVersion = bytesByList.get(listings) ?? new Map<string, Promise<Buffer>>();
  const bytes = byVersion.get(version) ?? encodeList(listings, version, stateless);
  bytesByList.set(listings, byVersion.set(version, bytes));
  return bytes;
}
