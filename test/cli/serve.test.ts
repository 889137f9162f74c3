import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { restClient, shopApi } from "../support/rest.ts";
import { shopConfig, shopProject, TOKENS } from "../support/shop.ts";

const SAY = ["POST /v1/operators/shop_say/call", { text: "hello" }];

function granting(...allow) {
  const config = shopConfig();
  config.agents.intern.allow = allow;
  return config;
}

test("--watch takes up a saved config, and a bad one leaves the old one serving", async () => {
  const { serve, configure, folder } = shopProject();
  const server = await serve("--watch");
  const intern = (await restClient(server.url)).as(TOKENS.intern);
  const says = async () => (await intern(...SAY)).json.status;
  expect(await says()).toBe("refused");

  writeFileSync(join(folder, "draft"), JSON.stringify(granting("shop_say")));
  renameSync(join(folder, "draft"), join(folder, "toolkernel.yaml"));
  await expect.poll(says).toBe("ok");

  configure({ agnets: {} });
  await expect.poll(() => server.stderr).toMatch(/not reloaded.*agnets/);
  expect(await says()).toBe("ok");
  configure({});
  await expect.poll(says).toBe("refused");
});

test("SIGHUP reloads the config", async () => {
  const { server, intern, configure } = await shopApi();
  configure(granting("shop_say"));
  server.child.kill("SIGHUP");
  await expect.poll(async () => (await intern(...SAY)).json.status).toBe("ok");
});

test("SIGTERM lets a write in flight end and be answered", async () => {
  const { server, support, effects, openGate } = await shopApi();
  const answer = support("POST /v1/operators/shop_slowWrite/call");
  await expect.poll(effects).toEqual(["began"]);
  server.child.kill("SIGTERM");
  await expect.poll(() => server.stderr).toContain("Stopping");
  openGate();
  expect((await answer).json.status).toBe("ok");
  expect((await server.ended).code).toBe(0);
});

test("an approval and a stop from the command line reach a running gateway", async () => {
  const { support, run, effects } = await shopApi();
  const { id } = (await support("POST /v1/operators/shop_refund/call", { amount: 250 })).json;
  await run(["approve", id]);
  await expect.poll(effects).toEqual(["refund 250"]);
  await run(["stop", "agent:support"]);
  await expect.poll(async () => (await support(...SAY)).json.status).toBe("refused");
});

test("a port that is taken is named", async () => {
  const { server, run } = await shopApi();
  const { port } = new URL(server.url);
  expect(await run(["serve", "--port", port])).toMatchObject({ code: 1, stderr: expect.stringContaining(port) });
});
