// Settings for the MCP servers that tests run.

import { join } from "node:path";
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
