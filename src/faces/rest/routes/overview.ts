// How things stand: who is asking, and the Space's agents, sources, budgets, usage and alerts.

import * as z from "zod";
import { agentViews } from "../../space-view.ts";
import { listOf, pageOf, paging } from "../paging.ts";
import { route } from "../route.ts";
import { budget, instant, text } from "../schemas.ts";

const source = z.object({
  name: text,
  health: z.object({ state: z.enum(["starting", "up", "degraded"]), reason: text.optional() }),
  breaker: z.enum(["closed", "open"]),
  operators: z.int(),
  withheld: z.array(z.object({ name: text, reason: text })).readonly(),
});

const usage = z.object({
  name: text,
  calls: z.int(),
  errors: z.int(),
  errorRate: z.number(),
  meanMs: z.number(),
  p50Ms: z.number(),
  p95Ms: z.number(),
  lastCalledAt: instant.optional(),
});

const alert = z.object({
  at: instant,
  type: text,
  message: text,
  call: text.optional(),
  agent: text.optional(),
  operator: text.optional(),
});

const point = z.object({
  at: instant,
  ok: z.int(),
  refused: z.int(),
  failed: z.int(),
  unknown: z.int(),
  spent: z.record(text, z.number()).describe("By unit."),
  p50Ms: z.number().optional(),
  p95Ms: z.number().optional(),
});

const list = { method: "GET", role: "admin", query: paging } as const;

export const overviewRoutes = [
  route({
    id: "getCaller",
    method: "GET",
    path: "/v1/me",
    role: "any",
    summary: "Say whose token this is",
    answer: z.object({ role: z.enum(["agent", "admin"]), name: text, space: text, worker: text.optional() }),
    handle({ principal, space }) {
      const who = principal.role === "admin" ? { name: principal.name, worker: undefined } : principal.agent;
      return { role: principal.role, name: who.name, space: space.name, worker: who.worker };
    },
  }),
  route({
    ...list,
    id: "listBudgets",
    path: "/v1/budgets",
    role: "any",
    summary: "List the budgets that an agent is charged to or, for an admin, all of them",
    answer: listOf(budget),
    handle: async ({ space, agent, query }) => pageOf(await (agent ?? space).budgets(), query),
  }),
  route({
    ...list,
    id: "listAgents",
    path: "/v1/agents",
    summary: "List the agents, each with the size of its catalog",
    answer: listOf(z.object({ name: text, stopped: z.boolean(), operators: z.int(), tokens: z.int() })),
    async handle({ space, query }) {
      const page = pageOf(space.agents(), query);
      return { ...page, results: await agentViews(space, page.results) };
    },
  }),
  route({
    ...list,
    id: "listSources",
    path: "/v1/sources",
    summary: "List the sources, with their health and the tools that are withheld",
    answer: listOf(source),
    handle: ({ space, query }) => pageOf(space.sources(), query),
  }),
  route({
    ...list,
    id: "listUsage",
    path: "/v1/usage",
    summary: "List each operator's calls, errors and latency",
    answer: listOf(usage),
    async handle({ space, query }) {
      const all = Array.from(await space.usage(), ([name, figures]) => ({ name, ...figures }));
      return pageOf(all, query);
    },
  }),
  route({
    ...list,
    id: "listActivity",
    path: "/v1/activity",
    summary: "List the calls, errors, latency and spend of the last ten minutes, hour, day or week, in even steps",
    query: z.strictObject({ span: z.enum(["minutes", "hour", "day", "week"]).default("hour") }),
    answer: listOf(point),
    handle: async ({ space, query }) => pageOf(await space.activity(query.span), {}),
  }),
  route({
    ...list,
    id: "listAlerts",
    path: "/v1/alerts",
    summary: "List the last week's alerts, newest first",
    answer: listOf(alert),
    handle: async ({ space, query }) => pageOf(await space.alerts(), query),
  }),
];
