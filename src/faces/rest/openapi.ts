import { STATUS_CODES } from "node:http";
import * as z from "zod";
import { isObject, type JsonObject } from "../../core/json.ts";
import { version } from "../../core/version.ts";
import type { Role, Route } from "./route.ts";
import { components, problem } from "./schemas.ts";

const WHO: Record<Role, string> = {
  admin: "Needs an admin's token.",
  agent: "Needs an agent's token.",
  caller: "Needs an agent's token, or an admin's with `agent`.",
  any: "Takes an agent's token or an admin's.",
};

/** Read as input, objects stay open, so a client that is generated from them survives a new field. */
function jsonSchema(schema: z.ZodType): JsonObject {
  const { $schema: _, ...converted } = z.toJSONSchema(schema, { io: "input" });
  return converted;
}

const json = (schema: JsonObject) => ({ "application/json": { schema } });
const reference = (id: string) => `#/components/schemas/${id}`;

function parameters({ path, role, query, headers = {} }: Route): JsonObject[] {
  const schema = { type: "string" };
  const inPath = Array.from(path.matchAll(/\{(\w+)\}/g), ([, name]) => ({ name, in: "path", required: true, schema }));
  const agent = { name: "agent", in: "query", description: "For an admin: the agent to act as.", schema };
  const fields = query && jsonSchema(query).properties;
  return [
    ...inPath,
    ...(role === "caller" || role === "any" ? [agent] : []),
    ...Object.entries(isObject(fields) ? fields : {}).map(([name, field]) => ({ name, in: "query", schema: field })),
    ...Object.entries(headers).map(([name, description]) => ({ name, in: "header", description, schema })),
  ];
}

export function openApiDocument(routes: readonly Route[]): JsonObject {
  const registry = z.registry<{ id: string }>();
  const refer = (schema: z.ZodType, fallback: string) => {
    const id = components.get(schema)?.id ?? registry.get(schema)?.id ?? fallback;
    if (!registry.has(schema)) registry.add(schema, { id });
    return { $ref: reference(id) };
  };
  for (const schema of components._idmap.values()) refer(schema as z.ZodType, "");

  const paths: Record<string, JsonObject> = {};
  for (const route of routes) {
    const title = route.id.replace(/^./, (first) => first.toUpperCase());
    const answer = route.media ? { type: "string" } : refer(route.answer, `${title}Answer`);
    const refusal = refer(problem, "Problem");
    const responses = (route.statuses ?? [200]).map((status) => {
      const schema = status < 400 ? answer : { anyOf: [answer, refusal] };
      const content = route.media ? Object.fromEntries(route.media.map((type) => [type, { schema }])) : json(schema);
      return [status, { description: STATUS_CODES[status], content }];
    });
    const operation = {
      operationId: route.id,
      summary: route.summary,
      description: WHO[route.role],
      parameters: parameters(route),
      requestBody: route.body && { content: json(jsonSchema(route.body)) },
      responses: { ...Object.fromEntries(responses), default: { description: "Refused", content: json(refusal) } },
    };
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operation };
  }

  const { schemas } = z.toJSONSchema(registry, { io: "input", uri: reference });
  const bare = Object.entries(schemas).map(([id, { $id: _, $schema: __, ...schema }]) => [id, schema]);
  return {
    openapi: "3.1.0",
    info: { title: "toolkernel", version },
    security: [{ bearer: [] }],
    paths,
    components: { securitySchemes: { bearer: { type: "http", scheme: "bearer" } }, schemas: Object.fromEntries(bare) },
  };
}
