import * as z from "zod";
import { RequestError } from "../../../core/failure.ts";
import { operatorStatus } from "../../../core/settings.ts";
import { adminView, operatorView } from "../../operator-view.ts";
import { callParameters } from "../../parameters.ts";
import { findOperator, listOperators } from "../../space-view.ts";
import { listOf, pageOf, paging } from "../paging.ts";
import { route } from "../route.ts";
import { decision, effect, named, object, risk, text } from "../schemas.ts";

const operator = named(
  "Operator",
  z.object({
    name: text,
    description: text,
    source: text,
    kind: text,
    effect,
    risk,
    status: operatorStatus,
    replacedBy: text.optional(),
    version: z.int().optional(),
    held: text.optional().describe("Why it cannot be called at present."),
    input: object.describe("A JSON Schema."),
    output: object.optional().describe("A JSON Schema."),
    hints: object.optional(),
    tool: text.optional().describe("For admins: the source's own name for it."),
    uses: z.array(text).readonly().optional().describe("For admins: the operators that it calls."),
    settings: object.optional().describe("For admins."),
  }),
);

export const operatorRoutes = [
  route({
    id: "listOperators",
    method: "GET",
    path: "/v1/operators",
    role: "any",
    summary: "List the operators that this caller may use",
    query: paging.extend({
      q: text.max(2000).optional().describe("A task: gives the best `limit` operators for it (10), best first."),
    }),
    answer: listOf(operator),
    async handle({ space, agent, by, query: { q, ...query } }) {
      const found = q?.trim()
        ? await (agent ?? space).search(q, { limit: query.limit ?? 10 })
        : listOperators(space, agent);
      const page = pageOf(found, query);
      return { ...page, results: page.results.map(by === undefined ? operatorView : adminView) };
    },
  }),
  route({
    id: "getOperator",
    method: "GET",
    path: "/v1/operators/{name}",
    role: "any",
    summary: "Show one operator and its contract",
    answer: operator,
    handle({ space, agent, by, params }) {
      return (by === undefined ? operatorView : adminView)(findOperator(space, agent, params.name));
    },
  }),
  route({
    id: "listSteps",
    method: "GET",
    path: "/v1/operators/{name}/steps",
    role: "admin",
    summary: "List a skill's steps, each with those that it waits for",
    query: callParameters.pick({ version: true }),
    answer: listOf(z.object({ id: text, call: text, after: z.array(text) })),
    handle({ space, params, query }) {
      const { name } = findOperator(space, undefined, params.name);
      const steps = space.skills.inspect(space.catalog).outline(name, query.version);
      if (!steps) throw new RequestError("not_found", `${name} is not a skill, or has no such version.`);
      return { results: steps, total: steps.length };
    },
  }),
  route({
    id: "setOperatorStatus",
    method: "PATCH",
    path: "/v1/operators/{name}",
    role: "admin",
    summary: "Deprecate, disable or restore an operator",
    body: decision.extend({
      status: operatorStatus.nullable().describe("null goes back to the config's."),
      replacedBy: text.optional(),
    }),
    answer: operator,
    async handle({ space, by, params, body: { status, ...more } }) {
      return adminView(await space.setStatus(params.name, status, { ...more, by }));
    },
  }),
];
