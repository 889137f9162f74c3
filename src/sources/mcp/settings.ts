import * as z from "zod";
import { connectionSettings } from "../../core/connection.ts";
import { sourceSettings } from "../../core/settings.ts";
import { duration } from "../../core/units.ts";
import { environment, word } from "../process/settings.ts";

const shared = {
  ...sourceSettings,
  protocol: z
    .enum(["auto", "2025-11-25", "2026-07-28"])
    .default("auto")
    .describe("The newest revision of MCP to use. With auto, it is found out from the server."),
  relay: z
    .array(z.enum(["elicitation", "sampling", "logging", "roots"]))
    .default(["elicitation", "sampling", "logging"])
    .describe("What the server may ask of, or tell, the caller's client."),
  startTimeout: duration
    .prefault("15s")
    .describe("How long the server may stay silent, at its start or to a ping, before it counts as degraded."),
};

export const stdioSettings = z.strictObject({
  command: z.string().min(1).describe("The program that is an MCP server. No shell reads it."),
  args: z.array(word).default([]),
  env: environment,
  cwd: z.string().min(1).optional().describe("Its working folder. By default, the config's."),
  trusted: z
    .boolean()
    .optional()
    .describe("Lets its arguments name a folder that holds the config, the store, the key or a module."),
  ...shared,
});
export type StdioSettings = z.output<typeof stdioSettings>;

export const remoteSettings = z.strictObject({
  url: z.string().regex(/^(https?:\/\/\S|\$\{secret:)/i, "expected a URL that starts with http:// or https://"),
  transport: z
    .enum(["auto", "http", "sse"])
    .default("auto")
    .describe("auto tries Streamable HTTP, and then the older SSE transport."),
  ...connectionSettings,
  ...shared,
});
export type RemoteSettings = z.output<typeof remoteSettings>;

export type McpSettings = StdioSettings | RemoteSettings;
