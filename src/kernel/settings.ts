// The kernel's own settings: who may call, what they may spend, and how long things are kept.

import * as z from "zod";
import { limits } from "../core/settings.ts";
import { duration, size } from "../core/units.ts";

const text = z.string().min(1);
const pattern = z.string().regex(/^[A-Za-z0-9_*-]+$/, "expected an operator's name, in which * stands for any text");

const rule = z
  .union([pattern, z.strictObject({ match: pattern, when: text.optional() })])
  .transform((value): Rule => (typeof value === "string" ? { match: value } : value));

export interface Rule {
  match: string;
  when?: string | undefined;
}

const budget = z.strictObject({
  unit: text,
  limit: z.union([z.number().nonnegative(), z.string().regex(/^\d+(\.\d+)?$/, "expected a number")]),
  per: z.enum(["minute", "hour", "day", "week", "month", "lifetime"]).default("lifetime"),
});
export type Budget = z.output<typeof budget>;

const token = z.string().regex(/^\S+$/, "a token cannot be empty or hold spaces");

const grants = {
  ask: z.array(rule).default([]).describe("Granted calls that go to a person first."),
  deny: z.array(rule).default([]).describe("Takes away from what `allow` grants."),
  budgets: z.array(budget).default([]),
};

export const agentSettings = z.strictObject({
  token: token.optional().describe("Its bearer token. With none, it has no HTTP access."),
  allow: z.array(rule).default([]).describe("What it may call. Nothing else is listed or run."),
  ...grants,
  capabilities: z.array(text).default([]),
  confirm: z.enum(["auto", "writes", "never"]).default("auto").describe("What else goes to a person."),
  approvals: z.enum(["admins", "client"]).default("admins"),
  catalog: z
    .enum(["full", "search"])
    .default("full")
    .describe("search shows a few built-in tools in place of the full list."),
  ...limits,
});
export type AgentSettings = z.output<typeof agentSettings>;

export const spawnOptions = z.strictObject({
  task: text.optional(),
  /** With `task`: how many of the best-fitting operators it gets. */
  limit: z.int().positive().default(10),
  allow: z.array(rule).max(1000).optional(),
  ...grants,
  capabilities: z.array(text).optional(),
  confirm: z.enum(["auto", "writes", "never"]).default("never"),
  ttl: duration.prefault("1h"),
});
export type SpawnOptions = z.input<typeof spawnOptions>;

export const kernelSettings = {
  agents: z.record(z.string(), agentSettings).default({}),
  admins: z.record(z.string(), z.strictObject({ token: token.optional() })).default({}),
  budgets: z.array(budget).default([]).describe("Budgets that all agents of the Space share."),
  approvals: z
    .strictObject({
      expires: duration.prefault("24h"),
      limit: z
        .int()
        .positive()
        .default(10_000)
        .describe("How many of one agent's calls may wait for a person at once."),
      webhook: text.optional().describe("A URL that is told of each request."),
    })
    .prefault({}),
  alerts: z.strictObject({ webhook: text.optional().describe("A URL that is told of each alert.") }).prefault({}),
  journal: z
    .strictObject({
      retention: duration.prefault("30d"),
      payloads: duration.prefault("7d").describe("How long whole results are kept for replay."),
    })
    .prefault({}),
  limits: z
    .strictObject({
      input: size.prefault("4MB").describe("The largest input of a call."),
      depth: z.int().min(4).max(512).default(64).describe("How deep an input may nest."),
      result: size.prefault("1MB").describe("A larger result is cut, and can be read in pages."),
      reply: size.prefault("64MB").describe("The largest reply that is taken from a tool."),
    })
    .prefault({}),
  turns: z
    .strictObject({ limit: z.int().positive().default(20), bulkLimit: z.int().positive().default(150) })
    .prefault({}),
};
export type KernelSettings = z.output<z.ZodObject<typeof kernelSettings>>;
