import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../support/paths.ts";

test("tsc accepts the right connections, and refuses each wrong one", () => {
  const options = "--ignoreConfig --noEmit --strict --skipLibCheck --allowImportingTsExtensions --types node";
  const args = [...options.split(" "), "--module", "nodenext", "--target", "es2024", "test/skills/connections.ts"];
  const { stdout, status } = spawnSync(join(root, "node_modules/.bin/tsc"), args, { cwd: root, encoding: "utf8" });
  expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
});
