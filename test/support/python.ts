import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { available, root } from "./paths.ts";

/** An interpreter that has the packages in test/python/requirements.txt. */
export const python = process.env.TOOLKERNEL_TEST_PYTHON ?? join(root, ".venv/bin/python");

const FIND = "from importlib.util import find_spec; assert find_spec('mcp') and find_spec('mcp_server_time')";

export const hasPython = () =>
  available(
    "Python with the MCP packages (python3 -m venv .venv && .venv/bin/pip install -r test/python/requirements.txt)",
    spawnSync(python, ["-c", FIND]).status === 0,
  );
