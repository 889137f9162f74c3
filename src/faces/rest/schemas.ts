// The shapes that several routes share. They describe answers for /openapi.json; the compiler holds each handler to them.

import * as z from "zod";
import { ERROR_CODES } from "../../core/outcome.ts";

/** The schemas that get a name of their own in /openapi.json. */
export const components = z.registry<{ id: string }>();

export function named<Schema extends z.ZodType>(id: string, schema: Schema): Schema {
  components.add(schema, { id });
  return schema;
}

export const text = z.string();
export const object = z.record(text, z.unknown());
export const instant = z.number().describe("Milliseconds since the epoch.");
export const flag = z.literal(true).optional();
export const amounts = z.record(text, text).describe("By unit, as decimal text.");
export const effect = z.enum(["read", "write"]);
export const risk = z.enum(["low", "medium", "high"]);
export const waitReason = z.enum(["approval", "running", "deferred", "paused"]);
export const errorCode = z.enum(ERROR_CODES);

export const decision = z.strictObject({ reason: text.max(2000).optional() });

export const problem = named(
  "Problem",
  z.object({
    status: z.literal("refused").optional(),
    error: z.object({ code: text, message: text, retryable: z.boolean() }),
  }),
);

export const callError = named(
  "CallError",
  z.object({
    code: errorCode,
    message: text,
    retryable: z.boolean(),
    retryAfterMs: z.number().optional(),
    details: object.optional(),
  }),
);

const content = z.array(z.looseObject({ type: text })).optional();
const answered = z.object({ id: text, replayed: flag, servedBy: text.optional(), warnings: z.array(text).optional() });

export const outcome = named(
  "Outcome",
  z.discriminatedUnion("status", [
    answered.extend({
      status: z.literal("ok"),
      data: z.unknown().optional(),
      empty: z.boolean(),
      durationMs: z.number(),
      content,
      structured: flag,
      meta: object.optional(),
      resource: text.optional(),
      cut: z.object({ bytes: z.int(), pages: z.int() }).optional(),
    }),
    answered.extend({
      status: z.literal("pending"),
      reason: waitReason,
      message: text,
      progress: z.object({ progress: z.number(), total: z.number().optional(), message: text.optional() }).optional(),
    }),
    answered.extend({ status: z.literal("refused"), error: callError, partial: z.unknown().optional() }),
    answered.extend({ status: z.literal("failed"), error: callError, partial: z.unknown().optional(), content }),
    answered.extend({ status: z.literal("unknown"), error: callError }),
  ]),
);

export const budget = named(
  "Budget",
  z.object({
    owner: text,
    unit: text,
    per: z.enum(["minute", "hour", "day", "week", "month", "lifetime"]),
    limit: text,
    used: text,
    resetsAt: instant.optional(),
  }),
);
