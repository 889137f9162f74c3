import * as z from "zod";
import { apiSettings } from "../network/openai-api.ts";

const text = z.string().min(1);

const prefixes = {
  queryPrefix: z.string().default("").describe('Put before each query, for models that expect it: "query: ".'),
  documentPrefix: z.string().default("").describe('Put before each text that is searched: "passage: ".'),
};

const endpoint = z.strictObject({
  ...apiSettings,
  model: text,
  dimensions: z.int().positive().optional().describe("Asks for shorter vectors, from models that can give them."),
  ...prefixes,
});
export type EndpointSettings = z.output<typeof endpoint>;

const local = z.strictObject({
  local: text.describe("An ONNX model's name on Hugging Face, or its folder. Needs @huggingface/transformers."),
  precision: z.enum(["fp32", "fp16", "q8", "q4"]).default("fp32").describe("Which of the model's files to run."),
  pooling: z.enum(["mean", "cls", "last_token"]).default("mean").describe("As the model's own page says."),
  ...prefixes,
});
export type LocalSettings = z.output<typeof local>;

export const embedderSettings = z.union([endpoint, local]);
export type EmbedderSettings = z.output<typeof embedderSettings>;
