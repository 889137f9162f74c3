import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { commands } from "../../src/faces/cli/commands.ts";
import { run, start } from "../support/command-line.ts";
import { available, root, scratch } from "../support/paths.ts";
import { shopConfig, shopProject } from "../support/shop.ts";

const ESCAPE = "\u001b";

test("--help lists every command, and each has its own", async () => {
  const { stdout } = await run(["--help"]);
  for (const [name] of Object.values(commands).flat()) expect(stdout).toContain(`  ${name} `);
  expect(await run(["help", "call"])).toMatchObject({ code: 0, stdout: expect.stringContaining("--key") });
});

test("mistakes get their cause and an exit code, and under --json they are the one value printed", async () => {
  const { run, folder } = shopProject();
  writeFileSync(join(folder, "bad.yaml"), "agents:\n  a:\n    alow: []\n");
  for (const [args, exit, code, cause] of [
    [["lst"], 2, "usage", "Did you mean list"],
    [["log", "--limit", "many"], 2, "usage", "--limit: expected a whole number"],
    [["call", "shop_echo", "{a:1}", "-a", "intern"], 2, "usage", "not valid JSON"],
    [["call", "shop_echo"], 1, "invalid_input", "support"],
    [["show", "shop_ecko"], 1, "not_found", "Did you mean shop_echo"],
    [["approve", "call_0"], 1, "not_found", "call_0"],
    [["log", "--config", "bad.yaml"], 1, "config", "bad.yaml:3"],
    [["log", "--config", "none.yaml"], 1, "config", "none.yaml"],
  ]) {
    const answer = await run([...args, "--json"]);
    expect([answer.code, answer.json.error]).toMatchObject([exit, { code, message: expect.stringContaining(cause) }]);
  }
  expect(await run(["lst"])).toMatchObject({ stdout: "", stderr: expect.stringMatching(/^error: /) });
});

test("list shows operators, source health and each agent's catalog size; show and search find one", async () => {
  const { run, json } = shopProject({ sources: { ...shopConfig().sources, gone: { command: "./no-such-program" } } });
  const { stdout } = await run(["list"]);
  for (const shown of [
    /shop_refund +write, medium +Pays/,
    /gone +0 +degraded: .*no-such-program/,
    /intern +\d+ +about [\d,]+ tokens/,
  ]) {
    expect(stdout).toMatch(shown);
  }
  expect((await json("list", "--agent", "intern")).filter(({ source }) => source === "shop")).toMatchObject([
    { name: "shop_echo" },
  ]);
  expect(await json("show", "shop_refund")).toMatchObject({ agents: ["support"], input: { required: ["amount"] } });
  expect(await json("search", "pay", "money", "back", "--limit", "1")).toMatchObject([{ name: "shop_refund" }]);
});

test("a command starts only the sources that it needs", async () => {
  const other = { command: process.execPath, args: ["-e", "fs.writeFileSync('started', '')"] };
  const { run, folder } = shopProject({ sources: { ...shopConfig().sources, other } });
  for (const args of [["log"], ["approvals"], ["call", "echo_twice", "-a", "support"]])
    expect((await run(args)).code).toBe(0);
  expect(existsSync(join(folder, "started"))).toBe(false);
  await run(["list"]);
  expect(existsSync(join(folder, "started"))).toBe(true);
});

test("what a module prints stays off standard output", async () => {
  const { run, folder, configure } = shopProject();
  writeFileSync(
    join(folder, "loud.mjs"),
    `console.log("loading"); export { default } from ${JSON.stringify(join(root, "test/fixtures/shop.js"))};`,
  );
  configure({ sources: { shop: { module: "./loud.mjs" } } });
  expect(await run(["call", "shop_echo", "-a", "intern", "--json"])).toMatchObject({
    json: { status: "ok" },
    stderr: "loading\n",
  });
});

test("--space acts on that Space alone", async () => {
  const file = join(scratch(), "toolkernel.yaml");
  writeFileSync(file, JSON.stringify(shopConfig({})));
  const { json } = shopProject({ spaces: { acme: file } });
  const { id } = await json("call", "shop_echo", "-a", "intern", "--space", "acme");
  expect(await json("--space", "acme", "log")).toMatchObject([{ id }]);
  expect(await json("log")).toEqual([]);
  expect((await json("log", id)).error.code).toBe("not_found");
});

test("control characters in a tool's text are dropped, and in arguments to approve they are spelled out", async () => {
  const { run } = shopProject();
  const text = `a${ESCAPE}[31mb\u009b2J\r\u0007\u202ec`;
  expect((await run(["call", "shop_say", JSON.stringify({ text }), "-a", "support"])).stdout).toBe("abc\n");
  expect((await run(["call", "shop_say", JSON.stringify({ text }), "-a", "support", "--json"])).json.data).toBe(text);
  expect((await run(["show", "shop_say"])).stdout).toContain("Repeats a text aloud.");
  await run(["call", "shop_refund", JSON.stringify({ amount: 200, note: text }), "-a", "support"]);
  expect((await run(["approvals"])).stdout).toContain(String.raw`"a\u001b[31mb\u009b2J\r\u0007\u202ec"`);
});

test("the demo shows real outcomes, and leaves nothing behind", async () => {
  const home = scratch();
  const env = { HOME: home, XDG_CONFIG_HOME: home, TMPDIR: home, TOOLKERNEL_KEY: undefined };
  const { scenes, budgets, journal } = (await run(["demo", "--json"], { cwd: home, env })).json;
  const kinds = ({ outcomes }) =>
    [...new Set(outcomes.map(({ status, error }) => error?.code ?? status))].sort().join();
  expect(scenes.map(kinds)).toEqual(["ok", "invalid_input", "denied", "ok", "ok,pending", "ok,over_budget"]);
  expect(scenes.map(({ refundsMade }) => refundsMade)).toEqual([0, 0, 0, 1, 1, 2]);
  expect(budgets).toMatchObject([{ used: "490" }]);
  expect(journal).toHaveLength(32);
  expect((await run(["demo"], { cwd: home, env })).stdout).toMatch(/19 × ok \(.*replayed\)/);
  expect(readdirSync(home)).toEqual([]);
});

describe.runIf(available("util-linux's script", spawnSync("script", ["--version"]).status === 0))(
  "on a terminal",
  () => {
    test("there is colour, unless NO_COLOR is set", async () => {
      const { run } = shopProject();
      expect((await run(["budgets"], { terminal: true })).stdout).toContain(`${ESCAPE}[32m`);
      expect((await run(["budgets"], { terminal: true, env: { NO_COLOR: "1" } })).stdout).not.toContain(ESCAPE);
      expect((await run(["budgets"])).stdout).not.toContain(ESCAPE);
    });

    test("the demo goes on to serve the console, until Ctrl-C", async () => {
      const home = scratch();
      const demo = start(["demo"], { terminal: true, env: { TMPDIR: home } });
      await expect.poll(() => demo.stdout, { timeout: 90_000 }).toMatch(/#token=[\w-]{32}/);
      const [, url, token] = /(http:\S+)\/#token=([\w-]+)/.exec(demo.stdout);
      const me = await fetch(`${url}/v1/me`, { headers: { authorization: `Bearer ${token}` } });
      expect(await me.json()).toMatchObject({ role: "admin" });
      demo.child.stdin.write("\x03");
      expect((await demo.ended).code).toBe(0);
      expect(readdirSync(home)).toEqual([]);
    });

    test("a call shows a progress bar", async () => {
      const { start, openGate } = shopProject();
      const running = start(["call", "shop_slowRead", "-a", "support"], { terminal: true });
      await expect.poll(() => running.stdout).toMatch(/█+░+ 50% halfway/);
      openGate();
      expect((await running.ended).code).toBe(0);
    });
  },
);
