// The kinds of source. Each is known by one key in its settings, and its code is loaded only when one is started.

import { resolve } from "node:path";
import * as z from "zod";
import type { Source, SourceHost } from "../../core/source.ts";
import { datasetSettings } from "../../sources/dataset/settings.ts";
import { remoteSettings, stdioSettings } from "../../sources/mcp/settings.ts";
import { importGraph } from "../../sources/module/imports.ts";
import { moduleSettings } from "../../sources/module/settings.ts";
import { documentFile, openApiSettings } from "../../sources/openapi/settings.ts";

const naming = { prefix: z.boolean().optional().describe("false keeps its tools' own names, without the source's.") };

export const KIND_KEYS = ["command", "url", "openapi", "module", "dataset"];

export const anySourceSettings = z.union([
  stdioSettings.extend(naming),
  remoteSettings.extend(naming),
  openApiSettings.extend(naming),
  moduleSettings.extend(naming),
  datasetSettings.extend(naming),
]);
export type AnySourceSettings = z.output<typeof anySourceSettings>;

/** Whether its operators are the user's own, and so are not pinned and fail apart from one another. */
export const isOwn = (settings: AnySourceSettings) => "module" in settings || "dataset" in settings;

/** The files that say what its operators do, as far as they are known before it starts. A dataset watches its own. */
export function filesOf(settings: AnySourceSettings, folder: string): string[] {
  if ("module" in settings) {
    const module = resolve(folder, settings.module);
    return [...new Set([module, ...importGraph(module).keys()])];
  }
  const document = "openapi" in settings && documentFile(settings, folder);
  return document ? [document] : [];
}

export async function openSource(settings: AnySourceSettings, host: SourceHost): Promise<Source> {
  if ("module" in settings) return (await import("../../sources/module/source.ts")).openModuleSource(settings, host);
  if ("dataset" in settings) return (await import("../../sources/dataset/source.ts")).openDatasetSource(settings, host);
  if ("openapi" in settings) return (await import("../../sources/openapi/source.ts")).openOpenApiSource(settings, host);
  return (await import("../../sources/mcp/source.ts")).openMcpSource(settings, host);
}
