// What can be said about an operator, in code or under `operators`. Expressions are still text here: they are
// compiled and checked when they meet the operator's contract.

import * as z from "zod";
import { ERROR_CODES } from "./outcome.ts";
import { duration, rate } from "./units.ts";

export type Effect = "read" | "write";
export type Risk = "low" | "medium" | "high";
export const operatorStatus = z.enum(["active", "deprecated", "disabled"]);
export type OperatorStatus = z.output<typeof operatorStatus>;
export const priority = z.enum(["critical", "normal", "low"]);
export type Priority = z.output<typeof priority>;

export const WIDGETS = ["checklist", "confirmation", "picker", "table"] as const;

export const DEFAULT_TIMEOUT_MS = 30_000;

const text = z.string().min(1);
const amount = z.union([z.number().nonnegative(), text]);
/** `false` is how YAML 1.1 tools write `off`. */
const off = z.literal(["off", false]);

/** Limits that an operator, a source and an agent can each have. */
export const limits = {
  rateLimit: rate.optional().describe("Most calls in any window, across all processes: 20/s, 100/m."),
  concurrency: z.int().positive().optional().describe("Most calls running at once, across all processes."),
};

/** Settings that every source takes, beside those of its kind. */
export const sourceSettings = {
  ...limits,
  timeout: duration.optional().describe("The timeout of each of its operators that sets none."),
  strict: z.boolean().optional().describe("Whether a result that departs from its schema is an error."),
  idempotency: off.optional().describe("off lifts the guard against repeats of writes that have no key."),
  breaker: z
    .union([off, z.strictObject({ failures: z.int().positive().default(5), cooldown: duration.prefault("5s") })])
    .optional()
    .describe("After this many failures in a row, calls are refused until the cooldown has passed."),
};
export type SourceSettings = z.output<z.ZodObject<typeof sourceSettings>>;

export const operatorSettings = z
  .strictObject({
    description: text.describe("Replaces the tool's own description."),
    effect: z.enum(["read", "write"]),
    risk: z.enum(["low", "medium", "high"]),
    status: operatorStatus,
    replacedBy: text.describe("The operator that callers of this deprecated one should use."),
    requires: z.array(text).describe("Capabilities that the agent must hold."),
    timeout: duration.describe("For each attempt. By default 30s."),
    retry: z
      .union([
        off,
        z.int().min(0).max(20),
        z.strictObject({ attempts: z.int().min(1).max(21), backoff: duration, maxBackoff: duration }).partial(),
      ])
      .describe("How many times to try again after a transient failure (2), or attempts in all with their backoff."),
    ...limits,
    priority,
    cost: z
      .record(text, z.union([amount, z.strictObject({ estimate: amount, actual: text })]))
      .describe("For each unit, a number or an expression; `actual` reads the result."),
    fallback: z.union([text, z.strictObject({ call: text, on: z.array(z.enum(ERROR_CODES)).min(1).optional() })]),
    cheaper: text.describe("The operator to use when this one is over a budget or a rate limit."),
    batch: z
      .strictObject({
        call: text,
        with: text.describe("An expression over `inputs` that gives the batch operator's input."),
        results: text.describe("An expression over `result` that gives one result for each input, in order."),
        size: z.int().min(2).default(50),
      })
      .describe("A read operator that answers many of these calls at once."),
    strict: z.boolean().describe("Whether a result that departs from its schema is an error."),
    mask: z.array(text).describe("Fields kept out of the journal."),
    omit: z.array(text).describe("Fields kept from the caller."),
    empty: text.describe("An expression over `result` that says when it is empty."),
    idempotent: z.boolean().describe("Sending the same write twice has the effect of sending it once."),
    idempotency: z.union([off, z.strictObject({ key: text, resource: text, ttl: duration, header: text }).partial()]),
    rejectedWhen: text.describe("An expression over `error` that says when the tool definitely did nothing."),
    reconcile: z
      .strictObject({
        call: text,
        with: z.union([text, z.record(z.string(), z.unknown())]),
        found: text.describe("An expression over the lookup's `result`: the write happened."),
        absent: text.optional().describe("An expression over the lookup's `result`: it did not, and never will."),
        result: text.optional().describe("An expression that gives the write's result from the lookup's."),
      })
      .describe("A read operator that finds out whether an unknown write happened."),
    widget: z
      .union([z.enum(WIDGETS), z.string().startsWith("ui://", `expected ${WIDGETS.join(", ")} or a ui:// resource.`)])
      .describe("The widget that is shown beside each result: a built-in one, or a resource of the source's."),
  })
  .partial();

export type OperatorSettings = z.output<typeof operatorSettings>;
export type OperatorSettingsInput = z.input<typeof operatorSettings>;

/** The operators that may be called on behalf of one with these settings, each with the setting that names it. */
export function standInsOf({ fallback, cheaper, batch, reconcile }: OperatorSettings) {
  const named = [
    ["fallback", typeof fallback === "object" ? fallback.call : fallback],
    ["cheaper", cheaper],
    ["batch", batch?.call],
    ["reconcile", reconcile?.call],
  ] as const;
  return named.flatMap(([field, name]) => (name === undefined ? [] : [[field, name] as const]));
}

export const keyingOf = ({ idempotency }: OperatorSettings) => (typeof idempotency === "object" ? idempotency : {});

/** Whether a write may be sent again when its answer was lost. */
export const isRepeatable = (settings: OperatorSettings) =>
  settings.idempotent === true || keyingOf(settings).header !== undefined;
