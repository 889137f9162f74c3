import * as z from "zod";
import { duration, size } from "../../core/units.ts";
import { apiSettings } from "../../network/openai-api.ts";

const text = z.string().min(1);

export const modelSettings = z
  .strictObject({
    ...apiSettings,
    name: text.describe("The model, as that API names it."),
    params: z
      .record(z.string(), z.unknown())
      .default({})
      .describe("More fields for each request, such as temperature."),
    instructions: text.optional().describe("Added to the built-in agent's system message."),
    timeout: duration.prefault("5m").describe("For each answer of the model."),
    history: size.prefault("300kB").describe("Past this, a conversation's oldest turns are dropped."),
  })
  .describe("The built-in agent's model.");
export type ModelSettings = z.output<typeof modelSettings>;
