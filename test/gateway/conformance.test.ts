import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { fixtureServer, startGateway, TOKEN } from "../support/gateway.ts";
import { available, scratch } from "../support/paths.ts";
import { conformanceSuite, modernNode } from "../support/tools.ts";

/** The suite cannot send a token, so this adds one, and passes everything else on as it is. */
async function withToken(url) {
  const relay = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${TOKEN}` };
    const forward = request(url, { method: incoming.method, headers }, (answer) => {
      outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.pipe(outgoing);
    });
    forward.on("error", () => outgoing.destroy());
    outgoing.on("close", () => outgoing.writableEnded || forward.destroy());
    incoming.pipe(forward);
  }).listen(0, "127.0.0.1");
  await once(relay, "listening");
  onTestFinished(() => relay.close().closeAllConnections());
  return `http://127.0.0.1:${relay.address().port}/mcp`;
}

/** Scenarios that the suite runs without requiring them, and that are held to as well. */
const OPTIONAL = {
  "2025-11-25": ["server-session-lifecycle", "json-schema-2020-12"],
  "2026-07-28": [
    "json-schema-2020-12",
    "http-header-validation",
    "http-custom-header-server-validation",
    "tasks-capability-negotiation",
    "tasks-dispatch-and-envelope",
    "tasks-request-headers",
    "tasks-request-state-removal",
    "tasks-wire-fields",
  ],
};

const ready = available("Node 22 with the MCP conformance suite", modernNode() && conformanceSuite());

describe.runIf(ready)("through the gateway", () => {
  test.each([
    ["2025-11-25", "2025-11-25"],
    ["2025-11-25", "2026-07-28"],
    ["2026-07-28", "2026-07-28"],
  ])(
    "every required server scenario of %s passes, in front of a %s server",
    async (revision, upstream) => {
      const { url } = await startGateway({
        sources: { fixture: { ...fixtureServer(upstream), prefix: false } },
        operators: { slow_compute: { timeout: "5m" }, failing_job: { timeout: "5m" } },
      });
      const folder = scratch();
      const args = ["server", "--url", await withToken(url), "--requirements", revision, "--output-dir", folder];
      const run = execFile(modernNode(), [conformanceSuite(), ...args], { cwd: folder, maxBuffer: 1e8 });
      onTestFinished(() => run.kill());
      const [exitCode] = await once(run, "close");

      const required = parse(
        readFileSync(join(conformanceSuite(), `../../requirements/${revision}.yaml`), "utf8"),
      ).server;
      const faults = [...required, ...OPTIONAL[revision]].flatMap((scenario) => {
        const saved = readdirSync(folder).find((name) => new RegExp(`^server-${scenario}-\\d{4}-`).test(name));
        const checks = JSON.parse(readFileSync(join(folder, saved, "checks.json"), "utf8"));
        const bad = checks.filter(({ status }) => status === "FAILURE");
        return bad.map(({ id, errorMessage }) => `${scenario}: ${id}: ${errorMessage}`);
      });
      expect(required.length).toBeGreaterThanOrEqual(30);
      expect(faults).toEqual([]);
      expect(exitCode).toBe(0);
    },
    180_000,
  );
});
