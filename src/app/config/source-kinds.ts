// The kinds of source. Each is known by one key in its settings, and its code is loaded only when one is started.

import { statSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod";
import type { Source, SourceHost } from "../../core/source.ts";
import { datasetSettings } from "../../sources/dataset/settings.ts";
import { remoteSettings, stdioSettings } from "../../sources/mcp/settings.ts";
import { moduleSettings } from "../../sources/module/settings.ts";
import { openApiSettings } from "../../sources/openapi/settings.ts";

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

/** Changes when the file that it reads once, at its start, is edited. A dataset watches its own. */
export function editionOf(settings: AnySourceSettings, folder: string): string | undefined {
  const file = "module" in settings ? settings.module : "openapi" in settings ? settings.openapi : undefined;
  try {
    const found = file === undefined ? undefined : statSync(resolve(folder, file));
    return found && `${found.mtimeMs} ${found.size}`;
  } catch {
    // It is a URL, or the source will say what is wrong with it.
    return undefined;
  }
}

export async function openSource(settings: AnySourceSettings, host: SourceHost): Promise<Source> {
  if ("module" in settings) return (await import("../../sources/module/source.ts")).openModuleSource(settings, host);
  if ("dataset" in settings) return (await import("../../sources/dataset/source.ts")).openDatasetSource(settings, host);
  if ("openapi" in settings) return (await import("../../sources/openapi/source.ts")).openOpenApiSource(settings, host);
  return (await import("../../sources/mcp/source.ts")).openMcpSource(settings, host);
}
