// A plan as people write it: in the config, or in a Markdown file that the config names.

import * as z from "zod";
import { NAME } from "../core/names.ts";

const text = z.string().trim().min(1, "this cannot be empty.");
const instruction = text.max(20_000).describe("What to do, in plain language. It uses a tool by naming it.");

const step = z.strictObject({
  name: text.max(200).optional().describe("What people see being ticked off. By default, the step's first words."),
  do: instruction,
  bulk: z.boolean().optional().describe("It works through many items, so its turns have the higher limit."),
});

export const planSchema = z.strictObject({
  description: text.describe("When a model should use this plan."),
  order: z.enum(["strict", "flexible"]).default("strict").describe("flexible lets a step be skipped, with a reason."),
  bulk: z.boolean().default(false).describe("It works through many items, so its turns have the higher limit."),
  verify: z.boolean().default(true).describe("A step completes only when the journal shows calls of its tools."),
  steps: z
    .array(z.union([instruction, step]))
    .min(1, "a plan needs at least one step.")
    .max(200, "a plan has at most 200 steps."),
});

export const planSettings = z.record(
  z.string().regex(NAME, "a plan's name is up to 64 letters, digits, _ and -."),
  z.union([text.describe("A Markdown file."), planSchema]),
);

export type WrittenPlan = z.output<typeof planSchema>;
export type PlanSettings = z.output<typeof planSettings>;

export interface Plan extends Omit<WrittenPlan, "steps" | "bulk"> {
  name: string;
  steps: {
    name: string;
    do: string;
    bulk: boolean;
    /** In a Markdown file: its name and the step's line. */
    at?: string | undefined;
  }[];
}
