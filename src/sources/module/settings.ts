import * as z from "zod";
import { sourceSettings } from "../../core/settings.ts";
import { size } from "../../core/units.ts";
import { environment } from "../process/settings.ts";

export const moduleSettings = z.strictObject({
  module: z.string().min(1).describe("A JavaScript or TypeScript file that exports operators."),
  isolation: z
    .enum(["inline", "worker", "process"])
    .default("inline")
    .describe("Where its code runs. In a worker or a process, a hang or a crash costs one call."),
  memory: size
    .refine((bytes) => bytes >= 32e6, "expected at least 32MB")
    .optional()
    .describe("The most that one worker or process may hold. By default 512MB."),
  isolates: z
    .int()
    .positive()
    .optional()
    .describe("How many workers or processes may run calls at once. By default 8."),
  env: environment,
  ...sourceSettings,
});
export type ModuleSettings = z.output<typeof moduleSettings>;
