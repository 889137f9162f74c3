// Operators as the tool definitions that model APIs accept. Those refuse a whole request for one schema that they do
// not like, so each is put in the form that they have in common. Calls are still checked against the real contract.

import { draftOf, isPointer, mapSubschemas, propertiesOf, typesOf } from "../../core/contract/schema.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import type { Listing } from "../../core/operator.ts";
import type { Agent } from "../../kernel/api.ts";
import { descriptionOf } from "../operator-view.ts";

export interface ToolDefinition {
  name: string;
  description: string;
  schema: { type: "object"; properties: Record<string, JsonObject>; [keyword: string]: unknown };
}

const NOT_AT_ROOT = ["oneOf", "anyOf", "allOf", "enum", "const", "not", "$ref"];
const PORTABLE_FIELD = /^[A-Za-z0-9_.-]{1,64}$/;
const HOISTED = /^#\/(\$defs|definitions)\//;

const definitionsByList = new WeakMap<readonly Listing[], ToolDefinition[]>();

/** An input that cannot be a tool's arguments as it stands is taken as the one argument `input`. */
const isNested = (schema: JsonObject) =>
  !(schema.type === undefined || typesOf(schema).includes("object")) ||
  NOT_AT_ROOT.some((keyword) => keyword in schema) ||
  Object.keys(propertiesOf(schema)).some((field) => !PORTABLE_FIELD.test(field));

/** In draft 2020-12, with `items` on every array. */
function portable(root: JsonObject, nested: boolean): JsonObject {
  const visit = (given: JsonObject): JsonObject => {
    const { $schema: _, ...node } = mapSubschemas(given, visit);
    if (Array.isArray(node.items)) {
      const { items, additionalItems = {} } = node;
      Object.assign(node, { prefixItems: items, items: additionalItems });
      delete node.additionalItems;
    }
    if (typesOf(node).includes("array")) node.items ??= {};
    for (const [exclusive, bound] of [
      ["exclusiveMinimum", "minimum"],
      ["exclusiveMaximum", "maximum"],
    ] as const) {
      if (typeof node[exclusive] !== "boolean") continue;
      if (node[exclusive] && bound in node) node[exclusive] = node[bound];
      delete node[node[exclusive] === node[bound] ? bound : exclusive];
    }
    if (draftOf(root) === 4) delete node.id;
    if (nested && typeof node.$ref === "string" && isPointer(node.$ref) && !HOISTED.test(node.$ref))
      node.$ref = `#/properties/input${node.$ref.slice(1)}`;
    return node;
  };
  const { $id: _, ...schema } = visit(root);
  return schema;
}

function schemaOf(input: JsonObject): ToolDefinition["schema"] {
  const nested = isNested(input);
  const schema = portable(input, nested);
  if (!nested) return { ...schema, type: "object", properties: propertiesOf(schema) as Record<string, JsonObject> };
  const { $defs, definitions, ...inner } = schema;
  const shared = { ...(isObject($defs) && { $defs }), ...(isObject(definitions) && { definitions }) };
  return { type: "object", properties: { input: inner }, required: ["input"], ...shared };
}

/** MCP Apps lets a tool be for its widget alone. */
function isForModels({ contract }: Listing): boolean {
  const { ui } = (contract.extras?._meta ?? {}) as { ui?: { visibility?: unknown } };
  return !Array.isArray(ui?.visibility) || ui.visibility.includes("model");
}

/** The same array until the agent's tools change. */
export function definitionsOf(agent: Agent): ToolDefinition[] {
  const listings = agent.tools();
  const definitions =
    definitionsByList.get(listings) ??
    listings.filter(isForModels).map((listing) => ({
      name: listing.name,
      description: descriptionOf(listing),
      schema: schemaOf(listing.contract.input),
    }));
  definitionsByList.set(listings, definitions);
  return definitions;
}

/** The operator's input, from the arguments that a model gave for its definition. */
export const inputOf = (listing: Listing | undefined, given: unknown): unknown =>
  listing && isObject(given) && "input" in given && isNested(listing.contract.input) ? given.input : given;

export const openAiTool = ({ name, description, schema }: ToolDefinition) => ({
  type: "function" as const,
  function: { name, description, parameters: schema },
});
