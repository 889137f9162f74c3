// The tools of real MCP servers, from the public test data.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { publicData } from "./paths.ts";

/** Each server's `tools/list` answer; undefined when the data is absent. */
export function mcpCatalogs() {
  const folder = publicData("mcp-catalogs");
  return (folder ? readdirSync(folder) : undefined)?.map((file) => ({
    server: file.replace(/\.json$/, ""),
    path: join(folder, file),
    tools: JSON.parse(readFileSync(join(folder, file), "utf8")).tools,
  }));
}
