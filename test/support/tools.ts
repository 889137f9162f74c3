// Programs that CI installs in .ci/tools, apart from the package's own dependencies.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { root } from "./paths.ts";

function installed(path) {
  const found = join(root, ".ci/tools/node_modules", path);
  return existsSync(found) ? found : undefined;
}

/** The path of a Node 22 or later, or undefined. */
export function modernNode() {
  if (process.env.TOOLKERNEL_TEST_NODE) return process.env.TOOLKERNEL_TEST_NODE;
  if (Number.parseInt(process.versions.node, 10) >= 22) return process.execPath;
  return installed(`node-${process.platform}-${process.arch}/bin/node`);
}

/** The script of the MCP conformance suite, which needs `modernNode`; or undefined. */
export const conformanceSuite = () => installed("@modelcontextprotocol/conformance/dist/index.js");
