// What can be said under `skills` and `chains`. Expressions are still text here: they are parsed and checked when
// they meet the contracts of the operators that the steps call.

import * as z from "zod";
import { isStandard } from "../core/contract/standard.ts";
import { isObject } from "../core/json.ts";
import { NAME } from "../core/names.ts";
import { ERROR_CODES } from "../core/outcome.ts";
import { duration } from "../core/units.ts";

const MOST_STEPS = 200;

const text = z.string().min(1);
const name = z.string().regex(NAME, "a name is 1 to 64 letters, digits, _ or -");
const version = z.int().positive();
const id = z.string().regex(/^[A-Za-z_]\w{0,63}$/, "an id is letters, digits and _, so that steps.<id> can name it");
const mapping = z.union([text, z.record(z.string(), z.unknown())]);
const schema = z
  .unknown()
  .refine((value) => isObject(value) || isStandard(value), "expected a JSON Schema")
  .meta({ type: "object" });

const handler = {
  call: text.describe("The operator that hears of the failure."),
  with: mapping.optional().describe("Its input, which may read `error`. By default `step`, `error` and `input`."),
};

const recovery = z
  .strictObject({
    retry: z.int().min(0).max(100).describe("How many times to try again, where that is safe."),
    backoff: duration.describe("The wait before the first retry; it doubles up to 30s. By default 200ms."),
    ...handler,
    next: z.enum(["abort", "skip", "continue"]).describe("`continue` takes the handler's result as the step's."),
  })
  .partial()
  .refine((each) => each.call || (!each.with && each.next !== "continue"), "a handler needs `call`");

const call = {
  call: text.describe("The operator, skill or chain to call."),
  version: version.optional().describe("Which version of a skill to call. By default the latest."),
  expect: text.optional().describe("An expression over `result` that must hold for the step to succeed."),
};

const stepSettings = z.strictObject({
  id,
  ...call,
  with: mapping.optional().describe("The input: JSON with ${{ expressions }} over `input` and `steps`."),
  when: text.optional().describe("An expression. The step is skipped unless it holds."),
  forEach: z
    .union([text, z.array(z.unknown())])
    .optional()
    .describe("A list: one call for each `item` and `index`."),
  concurrency: z.int().min(1).max(256).optional().describe("Items at once. By default 8 for reads, 1 for writes."),
  after: z
    .union([id, z.array(id)])
    .optional()
    .describe("Earlier steps to wait for, beside those that it reads."),
  parallel: z.boolean().optional().describe("Lifts the written order: it waits only for what it reads, and `after`."),
  onError: z.union([z.enum(["abort", "skip", "retry"]), recovery]).optional(),
});
export type StepSettings = z.output<typeof stepSettings>;

const example = z.strictObject({
  name: text,
  input: z.record(z.string(), z.unknown()).default({}),
  stubs: z.record(text, z.unknown()).default({}).describe("The result of each step, by its id."),
  errors: z
    .record(text, z.union([text, z.strictObject({ code: z.enum(ERROR_CODES), message: text })]))
    .default({})
    .describe("The error of each step that is to fail."),
  calls: z.record(text, z.unknown()).default({}).describe("The input that a step must be given; false for no call."),
  returns: z.unknown().optional().describe("The result that the run must give."),
  failsAt: id.optional().describe("The step at which the run must fail."),
});
export type Example = z.output<typeof example>;

const described = {
  version: version.default(1).describe("Raise it for every change to what a version that has run does."),
  description: text,
  tests: z.array(example).default([]).describe("Example cases with stubbed steps, for `toolkernel test`."),
};
const retire = z.array(version).default([]).describe("Older versions that can no longer be called.");

const skillVersion = z.strictObject({
  ...described,
  input: schema.optional().describe("The JSON Schema of its arguments. Left out, it takes none."),
  output: schema.optional().describe("The JSON Schema of its result. Left out, it is inferred."),
  steps: z.array(stepSettings).min(1).max(MOST_STEPS),
  return: z.unknown().optional().describe("Its result: JSON with ${{ expressions }}. By default the last step's."),
});
export type SkillVersion = z.output<typeof skillVersion>;

const skill = skillVersion.extend({
  earlier: z.array(skillVersion).default([]).describe("Older versions, written out in full."),
  retire,
});

const chain = z.strictObject({
  ...described,
  steps: z
    .array(z.union([text, z.strictObject(call)]))
    .min(1)
    .max(MOST_STEPS),
  onError: z
    .union([text, z.strictObject(handler)])
    .optional()
    .describe("Called when a stage fails."),
  retire,
});
export type ChainSettings = z.output<typeof chain>;

/** A program gives a list of what its builders made, each with its `name`. */
function byName(given: unknown, context: z.RefinementCtx): unknown {
  if (!Array.isArray(given) || !given.every(isObject)) return given;
  const named = new Map<unknown, unknown>();
  for (const { name, ...rest } of given) {
    if (typeof name === "string" && !named.has(name)) named.set(name, rest);
    else context.addIssue(name ? `${name} is given twice` : "each needs a `name`, and a builder must be ended");
  }
  return Object.fromEntries(named);
}

export const skillSettings = z.preprocess(byName, z.record(name, skill));
export const chainSettings = z.preprocess(byName, z.record(name, chain));

export type SkillInput = z.input<typeof skill>;
export type ChainInput = z.input<typeof chain>;

export interface SkillsSettings {
  skills?: z.output<typeof skillSettings>;
  chains?: z.output<typeof chainSettings>;
}
