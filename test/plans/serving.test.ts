import { expect, test } from "vitest";
import { connect, textOf } from "../support/gateway.ts";
import { shopConfig, shopProject, TOKENS } from "../support/shop.ts";
import { NEXT } from "./office.ts";

const { agents } = shopConfig();
const config = {
  agents: { support: { ...agents.support, allow: ["shop_*", "give_back"] } },
  plans: {
    give_back: {
      description: "Use when a customer asks for money back.",
      steps: ["Repeat the request with shop_echo.", "Refund it with shop_refund.", "Thank them."],
    },
  },
};

test.each(["v1", "v2 in 2026"])("the %s client completes a plan across a gateway that is killed", async (kind) => {
  const project = shopProject(config);
  const first = await project.serve();
  const before = await connect(`${first.url}/mcp`, kind, { token: TOKENS.support });
  expect((await before.listTools()).tools.map(({ name }) => name)).toEqual(expect.arrayContaining(["give_back", NEXT]));
  const { run } = (await before.call("give_back")).structuredContent;
  await before.call("shop_echo", { text: "A refund of 5." });
  expect(textOf(await before.call(NEXT, { run }))).toContain("Step 2 of 3");
  expect((await before.call(NEXT, { run })).isError).toBe(true);
  expect((await before.call("shop_refund", { amount: 5 })).isError).toBeFalsy();
  first.child.kill("SIGKILL");
  await first.ended;

  const second = await project.serve();
  const after = await connect(`${second.url}/mcp`, kind, { token: TOKENS.support });
  expect(textOf(await after.call(NEXT, { run, step: 2 }))).toContain("Step 3 of 3");
  const { status, steps } = (await after.call(NEXT, { run })).structuredContent;
  expect([status, ...steps.map(({ state }) => state)]).toEqual(["finished", "done", "done", "done"]);
  expect(project.effects()).toHaveLength(1);
});
