import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { describe, expect, onTestFinished, test } from "vitest";
import { parseJson, stringifyJson } from "../../src/core/json.ts";
import { cli, root, scratch } from "../support/paths.ts";
import { clientAnswering, isRunning, withSources } from "../support/sources.ts";

const module = join(root, "test/fixtures/operators.js");
const DEFINE = `import { defineOperator } from "${join(root, "dist/core/define.js")}";`;
const operator = (name, run = "() => 1") => `defineOperator({ name: "${name}", description: "d", run: ${run} })`;

function written(name, text) {
  const path = join(scratch(), name);
  writeFileSync(path, text);
  return path;
}

describe.each(["inline", "worker", "process"])("isolation: %s", (isolation) => {
  const start = (settings, config) => withSources({ m: { module, isolation, ...settings } }, config);

  test("schemas check, fill in and convert, on both sides of the call", async () => {
    const { ada, data, kernel } = await start({ strict: true });
    expect(kernel.catalog.get("m_total")).toMatchObject({
      effect: "read",
      contract: { input: { required: ["prices"] } },
    });
    expect(await data("m_total", { prices: [1, 3] })).toEqual({ total: 6 });
    expect(await ada.call("m_total", { prices: [] })).toMatchObject({
      status: "refused",
      error: { code: "invalid_input", message: expect.stringContaining("needs a price") },
    });
    expect((await ada.call("m_total", { prices: [-1] })).error.code).toBe("invalid_output");
    expect(await data("m_converted", { day: "2030-05-01", link: "https://shop.example/a" })).toEqual([
      2030,
      "shop.example",
    ]);
    for (const name of ["m_total", "m_plain"])
      expect((await ada.call(name, { extra: 1 })).error.message).toContain("extra");
    expect(stringifyJson(await data("m_plain", parseJson('{"id":9007199254740993}')))).toBe('{"id":9007199254740993}');
  });

  test("a rejection frees its key, and a failure keeps its key and its partial result", async () => {
    const { ada } = await start();
    const twice = async (name) => [await ada.call(name, {}, { key: "k" }), await ada.call(name, {}, { key: "k" })];
    const [rejected, again] = await twice("m_reject");
    expect(rejected.error).toMatchObject({ message: expect.stringContaining("closed"), details: { account: 7 } });
    expect(again.replayed).toBeUndefined();
    expect(await twice("m_fail")).toMatchObject([{ status: "failed", partial: { sent: 1 } }, { replayed: true }]);
    expect((await ada.call("m_throw")).error.message).toContain("x is not a function");
  });

  test("the context reports progress, asks the client, and calls as the same agent", async () => {
    const { bob, data } = await start();
    const updates = [];
    await data("m_count", { to: 3 }, { onProgress: ({ progress }) => updates.push(progress) });
    expect(updates).toEqual([1, 2, 3]);
    expect(await data("m_ask", {}, { client: clientAnswering({ action: "decline" }) })).toEqual({ action: "decline" });
    expect((await bob.call("m_nested", { name: "m_where", input: {} })).data).toMatchObject({
      status: "ok",
      data: { agent: "bob" },
    });
  });

  test("a cancellation reaches the code", async () => {
    const { ada, data } = await start(isolation === "inline" ? {} : { isolates: 1 });
    const stop = new AbortController();
    const outcome = await ada.call("m_wait", { ms: 60_000 }, { signal: stop.signal, onProgress: () => stop.abort() });
    expect(outcome).toMatchObject({ status: "unknown", error: { code: "cancelled" } });
    await expect.poll(async () => (await data("m_where")).lastReason).toMatch(/cancel/i);
  });

  test("TypeScript loads, from a folder where toolkernel is not installed", async () => {
    const text = `import { defineOperator } from "toolkernel";\nenum Size { Large = 2 }\nexport default ${operator("size", "(): number => Size.Large")};`;
    expect(await (await start({ module: written("ops.ts", text) })).data("m_size")).toBe(2);
  });

  test("a bad definition is withheld with its reason, and the others load", async () => {
    const text = `${DEFINE} export const a = ${operator("a")}, b = ${operator("b", "5")}, other = { name: "c" };`;
    const { names, status } = await start({ module: written("ops.mjs", text) });
    expect(names()).toEqual(["m_a"]);
    expect(status().withheld).toMatchObject([{ reason: expect.stringContaining("must be a function") }]);
  });

  test("a file that is missing, does not parse or exports no operators is a load error", async () => {
    await expect(start({ module: "missing.js" })).rejects.toThrow(/there is no file/);
    await expect(start({ module: written("ops.ts", "export const = 1") })).rejects.toThrow(/cannot be loaded/);
    await expect(start({ module: written("ops.mjs", "export const a = 1") })).rejects.toThrow(/exports no operators/);
  });

  test("a file that throws while it loads is degraded, and is tried again", async () => {
    const flag = written("down", "");
    const text = `${DEFINE} import fs from "node:fs"; if (fs.existsSync("${flag}")) throw new Error("no database"); export default ${operator("a")};`;
    const { status, until, data } = await start({ module: written("ops.mjs", text) });
    expect(status().health.reason).toContain("no database");
    rmSync(flag);
    await until("up");
    expect(await data("m_a")).toBe(1);
  });

  describe.skipIf(isolation === "inline")("apart from the gateway", () => {
    test("a busy loop, an exit, a stray error and running out of memory each cost one call", async () => {
      const { ada, data, folder, status } = await start(
        { memory: "64MB" },
        { operators: { m_until: { timeout: "2m" } } },
      );
      const file = join(folder, "over");
      let bystander;
      await new Promise((onProgress) => {
        bystander = ada.call("m_until", { file }, { onProgress });
      });
      const stop = new AbortController();
      expect((await ada.call("m_spin", {}, { signal: stop.signal, onProgress: () => stop.abort() })).status).toBe(
        "unknown",
      );
      const crash = async (name, input, why) =>
        expect(await ada.call(name, input)).toMatchObject({
          status: "unknown",
          error: { code: "crashed", message: expect.stringMatching(why) },
        });
      await crash("m_exit", {}, /exited with code 7/);
      await crash("m_stray", {}, /nothing caught|exited with code 1/);
      for (const what of ["numbers", "arrays", "buffers"])
        await crash("m_hoard", { what }, /ran out of memory \(its cap is 64 MB\)/);
      expect(await data("m_total", { prices: [2] })).toEqual({ total: 3 });
      writeFileSync(file, "");
      expect((await bystander).data).toBe("survived");
      expect(status()).toMatchObject({ health: { state: "up" }, breaker: "closed" });
    }, 150_000);

    test("garbage does not count toward the memory cap", async () => {
      expect(await (await start({ memory: "64MB" })).data("m_churn")).toBe(2);
    });

    test("a busy loop gives its place in the pool back", async () => {
      const { ada, data } = await start({ isolates: 1 });
      expect((await ada.call("m_spin", {}, { timeoutMs: 500 })).error.code).toBe("timeout");
      expect(await data("m_total", { prices: [2] })).toEqual({ total: 3 });
    });

    test("with one isolate, a call can call its own module, and one that gets no turn is known to be unsent", async () => {
      const { ada, data } = await start({ isolates: 1 });
      let waiting;
      const stop = new AbortController();
      await new Promise((onProgress) => {
        waiting = ada.call("m_wait", { ms: 60_000 }, { onProgress, signal: stop.signal });
      });
      expect((await ada.call("m_where", {}, { timeoutMs: 300 })).status).toBe("refused");
      stop.abort();
      await waiting;
      expect((await data("m_nested", { name: "m_where", input: {} })).status).toBe("ok");
    });

    test("a context that is kept past its call cannot act as the next caller", async () => {
      const { bob, data } = await start({ isolates: 1 });
      await data("m_keep");
      expect((await bob.call("m_reuse")).data).toMatchObject({
        status: "refused",
        error: { message: expect.stringContaining("has ended") },
      });
    });

    test("it sees only its own environment, gets a rotated secret, and prints to the log", async () => {
      const { kernel, data, logged, until } = await start({ env: { REGION: "eu", TOKEN: "${secret:token}" } });
      await kernel.secrets.set("token", "first-value-of-the-token");
      await until("up");
      const before = await data("m_where");
      expect(before.env.REGION).toBe("eu");
      expect(before.env.TOOLKERNEL_KEY).toBeUndefined();
      await kernel.secrets.set("token", "second-value-of-the-token");
      expect(await data("m_where")).not.toMatchObject({ pid: before.pid, threadId: before.threadId });
      await data("m_print");
      await expect.poll(() => logged.map(({ message }) => message).join()).toContain("printed by the module");
    });

    test("a flood of progress is thinned and ends with its last update, and a huge result is refused", async () => {
      const { ada, data } = await start({}, { limits: { reply: "100kB" } });
      const updates = [];
      await data("m_count", { to: 200_000 }, { onProgress: ({ progress }) => updates.push(progress) });
      expect(updates.at(-1)).toBe(200_000);
      expect(updates.length).toBeLessThan(50_000);
      expect((await ada.call("m_big", { bytes: 1e6 })).error.code).toBe("too_large");
    });

    test("an isolate that starts after an edit brings the new operators, and runs no old one by mistake", async () => {
      const path = written(
        "ops.mjs",
        `${DEFINE} export default [${operator("a", "() => 'a'")}, ${operator("quit", "() => process.exit()")}]`,
      );
      const { ada, data, names } = await start({ module: path });
      writeFileSync(path, `${DEFINE} export default [${operator("b", "() => 'b'")}, ${operator("a", "() => 'a'")}]`);
      await ada.call("m_quit");
      expect((await ada.call("m_a")).data).not.toBe("b");
      expect(names()).toContain("m_b");
      expect(await data("m_a")).toBe("a");
    });
  });
});

test("memory, isolates and env are load errors without isolation", async () => {
  await expect(withSources({ m: { module, memory: "64MB" } })).rejects.toThrow(/memory.*needs isolation/);
});

test.each(["inline", "worker", "process"])(
  "what a module prints (%s) stays off the stdout of serve --stdio",
  async (isolation) => {
    const noisy = 'console.log("a line"), process.stdout.write("no newline")';
    const path = written("ops.mjs", `${DEFINE} ${noisy}; export default ${operator("a", `() => (${noisy}, "done")`)}`);
    const config = { sources: { m: { module: path, isolation } }, agents: { ada: { allow: ["m_a"] } } };
    const args = [cli, "serve", "--stdio", "--config", written("toolkernel.yaml", JSON.stringify(config))];
    const client = new Client({ name: "test", version: "1" });
    const errors = [];
    client.onerror = (error) => errors.push(error);
    onTestFinished(() => client.close());
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args, env: process.env, stderr: "ignore" }),
    );
    await expect.poll(async () => (await client.listTools()).tools.map(({ name }) => name)).toContain("m_a");
    expect(JSON.stringify((await client.callTool({ name: "m_a" })).content)).toContain("done");
    expect(errors).toEqual([]);
  },
);

test("a module's process ends when the gateway gets SIGKILL, even in a busy loop", async () => {
  const text = `${DEFINE} export default ${operator("spin", "() => { setTimeout(() => { const end = Date.now() + 60000; while (Date.now() < end); }, 20); return process.pid; }")}`;
  const sources = { m: { module: written("ops.mjs", text), isolation: "process" } };
  const brief = JSON.stringify({ sources, calls: [["m_spin", {}]], folder: scratch() });
  const gateway = spawn(process.execPath, [join(root, "test/fixtures/killed-gateway.js"), brief]);
  onTestFinished(() => void gateway.kill("SIGKILL"));
  const [pid] = JSON.parse((await once(gateway.stdout, "data"))[0]);
  await new Promise((spinning) => setTimeout(spinning, 200));
  expect(isRunning(pid)).toBe(true);
  gateway.kill("SIGKILL");
  await expect.poll(() => isRunning(pid)).toBe(false);
});
