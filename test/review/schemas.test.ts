// Odd and broken schemas, from a real MCP server through to a caller.

import { expect, onTestFinished, test } from "vitest";
import { createKernel } from "../../src/app/kernel.ts";
import { scratch } from "../support/paths.ts";
import { scripted } from "../support/servers.ts";

test("each tool is checked by its own draft, and one that is broken costs only itself", async () => {
  const union = {
    type: "object",
    oneOf: [{ $ref: "#/$defs/byId" }, { $ref: "#/$defs/byEmail" }],
    $defs: { byId: { required: ["id"] }, byEmail: { required: ["email"] } },
  };
  const count = { minimum: 0, exclusiveMinimum: true };
  const tools = [
    { name: "union", inputSchema: union, annotations: null },
    { name: "old", inputSchema: { $schema: "http://json-schema.org/draft-04/schema#", properties: { count } } },
    { name: "broken", inputSchema: { $ref: "#/$defs/gone" } },
  ];
  const kernel = await createKernel(
    { sources: { s: scripted({ tools }) }, agents: { a: { allow: ["*"], confirm: "never" } } },
    { folder: scratch(), log() {}, startMs: 60_000 },
  );
  onTestFinished(() => kernel.close());
  const agent = kernel.agent();

  expect(agent.describe("s_union").contract.input).toEqual(union);
  expect((await agent.call("s_union", { email: "a@b" })).status).toBe("ok");
  expect((await agent.call("s_union", {})).error.message).toContain("(id: required) or (email: required)");
  expect((await agent.call("s_old", { count: 0 })).error.message).toContain("count: expected more than 0");
  expect(kernel.sources()[0].withheld).toEqual([{ name: "broken", reason: expect.stringContaining("#/$defs/gone") }]);
});
