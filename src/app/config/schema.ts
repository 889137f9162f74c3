// toolkernel.yaml. Each part owns the schema of its own settings, and this puts them together.

import * as z from "zod";
import { operatorSettings } from "../../core/settings.ts";
import { embedderSettings } from "../../embedders/settings.ts";
import { kernelSettings } from "../../kernel/settings.ts";
import { planSettings } from "../../plans/settings.ts";
import { reviewSettings } from "../../review/settings.ts";
import { jwtSettings } from "../../secrets/jwt/settings.ts";
import { chainSettings, skillSettings } from "../../skills/settings.ts";
import { httpSettings } from "./http.ts";
import { modelSettings } from "./model.ts";
import { anySourceSettings } from "./source-kinds.ts";

export const spaceSchema = z.strictObject({
  $schema: z.string().optional(),
  sources: z.record(z.string(), anySourceSettings).default({}),
  operators: z
    .record(z.string(), operatorSettings)
    .default({})
    .describe("Settings by operator name or pattern. An exact name wins, then the most literal pattern."),
  ...kernelSettings,
  skills: skillSettings.optional(),
  chains: chainSettings.optional(),
  plans: planSettings.optional(),
  model: modelSettings.optional(),
  embedder: embedderSettings.optional(),
  jwt: jwtSettings.optional(),
  review: reviewSettings,
});

export const rootSchema = spaceSchema.extend({
  store: z
    .string()
    .min(1)
    .default(".toolkernel/state.db")
    .describe("The SQLite file, or the postgres:// URL, that holds the journal and all state."),
  http: httpSettings,
  spaces: z
    .record(z.string(), z.union([z.string().min(1), z.record(z.string(), z.unknown())]))
    .default({})
    .describe("Other tenants, each with a config file of its own."),
});

export type SpaceConfig = z.output<typeof spaceSchema>;
export type RootConfig = z.output<typeof rootSchema>;

/** For editors. */
export const configJsonSchema = (schema: z.ZodType = rootSchema) =>
  z.toJSONSchema(schema, { io: "input", unrepresentable: "any", target: "draft-7" });
