// The client scenarios that each revision of MCP requires, from the official conformance suite. They run one at a
// time, because the suite's own way of starting them all at once starves each of them on a small machine.

import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { available, root, scratch } from "../support/paths.ts";
import { conformanceSuite, modernNode } from "../support/tools.ts";

const [node, suite] = [modernNode(), conformanceSuite()];
const present = available("The MCP conformance suite, with Node 22", node && suite);
const required = (revision) =>
  present ? parse(readFileSync(join(suite, `../../requirements/${revision}.yaml`), "utf8")).client : ["every scenario"];

describe.skipIf(!present).each(["2025-11-25", "2026-07-28"])("as a client of MCP %s", (revision) => {
  test.each(required(revision))("toolkernel passes %s", { timeout: 150_000 }, async (scenario) => {
    const results = scratch();
    const command = `${process.execPath} test/fixtures/conformance-client.js`;
    const options = { command, scenario, "spec-version": revision, timeout: 120_000, "output-dir": results };
    const args = Object.entries(options).map(([name, value]) => `--${name}=${value}`);
    const { stderr } = await promisify(execFile)(node, [suite, "client", ...args], { cwd: root }).catch(
      (failed) => failed,
    );
    const file = readdirSync(results, { recursive: true }).find((path) => basename(path) === "checks.json");
    const checks = JSON.parse(readFileSync(join(results, file), "utf8"));
    const faults = checks.filter(({ status }) => status === "FAILURE" || status === "WARNING");
    expect(faults, stderr.slice(-3000)).toEqual([]);
    expect(checks.some(({ status }) => status === "SUCCESS")).toBe(true);
  });
});
