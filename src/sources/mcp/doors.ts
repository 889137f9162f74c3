// A server's resources and its prompts, each as one operator, so that they are granted, limited and journaled like
// any tool. Only the fields that a method takes go upstream, and neither door opens what the other one guards.

import { Failure, toFailure } from "../../core/failure.ts";
import type { JsonObject } from "../../core/json.ts";
import { METHOD_NOT_FOUND } from "../../core/mcp-words.ts";
import type { Operator, RunContext } from "../../core/operator.ts";
import type { Link } from "./link.ts";
import { allPages } from "./paging.ts";
import { metaOf } from "./result.ts";
import type { Session } from "./session.ts";
import type { LinkFor } from "./tools.ts";

const text = { type: "string" };
const texts = { type: "object", additionalProperties: text };
const object = (properties: JsonObject, ...required: string[]) => ({ type: "object", properties, required });

const completion = (type: string, by: string) => ({
  ref: object({ type: { const: type }, [by]: text }, "type", by),
  argument: object({ name: text, value: text }, "name", "value"),
  context: object({ arguments: texts }),
});

/** For each method, the field that holds its list, or else the params that it needs. */
const METHODS: Record<string, string | string[]> = {
  "resources/list": "resources",
  "resources/templates/list": "resourceTemplates",
  "resources/read": ["uri"],
  "resources/subscribe": ["uri"],
  "resources/unsubscribe": ["uri"],
  "prompts/list": "prompts",
  "prompts/get": ["name"],
  "completion/complete": ["ref", "argument"],
};

const DOORS = {
  resources: {
    description: "Lists, reads and watches this server's resources.",
    fields: { uri: text, ...completion("ref/resource", "uri") },
  },
  prompts: {
    description: "Lists this server's prompts, and fills one in.",
    fields: { name: text, arguments: texts, ...completion("ref/prompt", "name") },
  },
};
export type Door = keyof typeof DOORS;

async function list(session: Session, method: string, field: string, caller: RunContext, limit: number) {
  try {
    return { [field]: await allPages(field, limit, (params) => session.call(method, params, caller)) };
  } catch (thrown) {
    // Many servers that have resources know nothing of templates.
    if (toFailure(thrown).details?.code === METHOD_NOT_FOUND) return { [field]: [] };
    throw thrown;
  }
}

async function request(link: Link, session: Session, method: string, params: JsonObject, caller: RunContext) {
  if (method === "resources/subscribe") return link.watch.subscribe(session, params.uri as string, caller);
  if (method === "resources/unsubscribe") return link.watch.unsubscribe(session, params.uri as string, caller);
  const { resultType: _, ...result } = await session.call(method, params, caller);
  const meta = metaOf(result);
  if (meta) result._meta = meta;
  else delete result._meta;
  return result;
}

export function doorOperator(door: Door, limit: number, linkFor: LinkFor): Operator {
  const { description, fields } = DOORS[door];
  const methods = Object.keys(METHODS).filter((method) => method.startsWith(door) || method === "completion/complete");
  return {
    name: door,
    kind: door,
    contract: {
      description,
      input: object({ method: { enum: methods }, params: object(fields) }, "method"),
      hints: { readOnlyHint: true },
    },
    async run(input, caller) {
      const { method, params: given = {} } = input as { method: string; params?: JsonObject };
      const needs = METHODS[method] ?? [];
      const link = linkFor(caller);
      if (typeof needs === "string") {
        return { data: await link.use(caller, (session) => list(session, method, needs, caller, limit)) };
      }
      const missing = needs.find((name) => given[name] === undefined);
      if (missing)
        throw new Failure(`${method} needs params.${missing}.`, { code: "invalid_input", delivery: "unsent" });
      const params = Object.fromEntries(Object.entries(given).filter(([name]) => Object.hasOwn(fields, name)));
      return { data: await link.use(caller, (session) => request(link, session, method, params, caller)) };
    },
  };
}
