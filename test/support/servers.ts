// Settings for the MCP servers that tests run.

import { once } from "node:events";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { root } from "./paths.ts";

/** The scripted server; its file says what a script can hold, and what its tools do. */
export const scripted = (script = {}, settings = {}) => ({
  command: process.execPath,
  args: [join(root, "test/fixtures/scripted-server.js"), typeof script === "string" ? script : JSON.stringify(script)],
  ...settings,
});

/** The official `everything`, `filesystem` or `memory` server. */
export const official = (name, ...args) => ({
  command: process.execPath,
  args: [join(root, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});

/** Serves on loopback until the running test ends, and resolves to the URL of its /mcp. */
export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/mcp`;
}
