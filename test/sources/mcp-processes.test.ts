import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { root, scratch } from "../support/paths.ts";
import { scripted } from "../support/servers.ts";
import { isRunning, withSources } from "../support/sources.ts";

const held = (data, count) => expect.poll(async () => (await data("s_about")).held).toBe(count);

describe("no orphans", () => {
  // As under npx, the server is not the gateway's own child. It and its children ignore stdin's end and SIGTERM.
  const { command, args } = scripted({ stubborn: true });
  const wrapped = { command: "sh", args: ["-c", '"$@"; true', "sh", command, ...args] };
  const calls = [
    ["s_about", {}],
    ["s_fork", {}],
    ["s_fork", { detached: process.platform === "linux" }],
  ];

  test("the whole tree ends when the gateway gets SIGKILL", async () => {
    const brief = JSON.stringify({ sources: { s: wrapped }, calls, folder: scratch() });
    const gateway = spawn(process.execPath, [join(root, "test/fixtures/killed-gateway.js"), brief]);
    onTestFinished(() => void gateway.kill("SIGKILL"));
    const pids = JSON.parse((await once(gateway.stdout, "data"))[0]).map(({ pid }) => pid);
    expect(pids.filter(isRunning)).toHaveLength(3);
    gateway.kill("SIGKILL");
    await expect.poll(() => pids.filter(isRunning)).toEqual([]);
  });

  test("the whole tree ends when the kernel closes", async () => {
    const { kernel, data } = await withSources({ s: wrapped });
    const pids = await Promise.all(calls.map(async ([name, input]) => (await data(name, input)).pid));
    await kernel.close();
    await expect.poll(() => pids.filter(isRunning)).toEqual([]);
  });

  test("what a child started ends when the child crashes", async () => {
    const { ada, data } = await withSources({ s: scripted() });
    const { pid } = await data("s_fork");
    expect((await ada.call("s_exit")).error.code).toBe("crashed");
    await expect.poll(() => isRunning(pid)).toBe(false);
  });
});

describe("restarts", () => {
  test("a child that dies in mid-call leaves a write unknown, and health tells the truth until it is back", async () => {
    const flag = join(scratch(), "down");
    const { ada, data, status, until } = await withSources({ s: scripted({ failWhile: flag }, { breaker: "off" }) });
    const before = await data("s_about");
    writeFileSync(flag, "");
    expect(await ada.call("s_exit")).toMatchObject({
      status: "unknown",
      error: { code: "crashed", message: expect.stringContaining("exited with code 3") },
    });
    expect(status().health.state).toBe("degraded");
    expect(await ada.call("s_release")).toMatchObject({
      status: "refused",
      error: { code: "unavailable", retryable: true },
    });
    rmSync(flag);
    await until("up");
    expect((await data("s_about")).pid).not.toBe(before.pid);
  });

  test("a call that comes just after a crash waits for the restart", async () => {
    const { ada, data } = await withSources({ s: scripted() });
    await ada.call("s_exit");
    expect(await data("s_release")).toEqual({ released: 0 });
  });

  test("the wait between restarts grows", async () => {
    const { ada, kernel } = await withSources({ s: scripted({}, { breaker: "off" }) });
    const crash = async () => (await ada.call("s_exit")).error.retryAfterMs ?? 0;
    await expect.poll(crash, { timeout: 50_000 }).toBeGreaterThan(1000);
    expect((await kernel.calls({ status: "unknown" })).total).toBeGreaterThanOrEqual(5);
  });

  test("a child that hangs is replaced", async () => {
    const { ada, data, until } = await withSources({ s: scripted({}, { startTimeout: "300ms" }) });
    await until("up");
    const { pid } = await data("s_about");
    expect((await ada.call("s_freeze", {}, { timeoutMs: 500 })).status).toBe("unknown");
    await expect.poll(() => isRunning(pid)).toBe(false);
    await until("up");
    expect((await data("s_about")).pid).not.toBe(pid);
  });

  test("a child that hangs is replaced even while calls keep coming", async () => {
    const { ada, data, until } = await withSources({
      s: scripted({}, { startTimeout: "300ms", timeout: "2s", breaker: "off" }),
    });
    await until("up");
    const { pid } = await data("s_about");
    void ada.call("s_freeze");
    const isThere = () => {
      void ada.call("s_echo");
      return isRunning(pid);
    };
    await expect.poll(isThere, { interval: 200 }).toBe(false);
  });

  test("a rotated secret restarts the child, once its calls have finished", async () => {
    const { kernel, ada, data, status, until } = await withSources({
      s: scripted({}, { env: { TOKEN: "${secret:token}" } }),
    });
    expect(status().health.reason).toContain("token");
    await kernel.secrets.set("token", "first-value-of-the-token");
    await until("up");
    const { pid } = await data("s_about");
    await kernel.secrets.set("unrelated", "another-secret-value");
    const inFlight = ada.call("s_slow", { ms: 1000 });
    await expect.poll(async () => JSON.stringify((await data("s_about")).received)).toContain("slow");
    await kernel.secrets.set("token", "second-value-of-the-token");
    expect(await inFlight).toMatchObject({ status: "ok", data: { pid } });
    await expect.poll(async () => (await data("s_about")).pid).not.toBe(pid);
    expect(await data("s_measure", { variable: "TOKEN" })).toEqual({ length: "second-value-of-the-token".length });
    expect(isRunning(pid)).toBe(false);
  });
});

describe("output", () => {
  test.each([
    "Server ready\n",
    "Listening... ",
    '{"level":"info"}',
    "\u001b[32m{ok}\u001b[0m",
    "\uFEFF",
    "ready\r\n\r\n",
  ])("replies arrive after the banner %j", async (banner) => {
    const { data } = await withSources({ s: scripted({ banner }) });
    expect(await data("s_echo", { id: 1, jsonrpc: "2.0" })).toEqual({ id: 1, jsonrpc: "2.0" });
  });

  test("a server that prints each request that it gets is not taken to be asking or answering", async () => {
    const { data } = await withSources({ s: scripted({ chatty: true }) });
    expect(await data("s_slow", { ms: 100 })).toHaveProperty("pid");
    expect((await data("s_about")).answers).toEqual([]);
  });

  test("an answer that is not JSON fails its call at once", async () => {
    const { ada } = await withSources({ s: scripted() });
    const outcome = await ada.call("s_raw", { line: '{"jsonrpc": "2.0", "id": ID, "result": {"mean": NaN}}' });
    expect(outcome).toMatchObject({ status: "unknown", error: { code: "invalid_output" } });
  });

  test("a secret on stderr is scrubbed in the log, and in health", async () => {
    const { kernel, ada, data, logged, until } = await withSources({
      s: scripted({}, { env: { KEY: "${secret:key}" } }),
    });
    await kernel.secrets.set("key", "sk-first-half-0123456789\nsecond-half-abcdefghijkl");
    await until("up");
    await data("s_print", { stream: "stderr", variable: "KEY" });
    await data("s_print", { stream: "stderr", line: "the end" });
    await expect.poll(() => logged.map(({ message }) => message).join()).toContain("the end");
    await ada.call("s_exit");
    expect(JSON.stringify(kernel.sources())).toContain("the end");
    expect(JSON.stringify([logged, kernel.sources()])).not.toMatch(/first-half|second-half/);
  });

  test.each(["stdout", "stderr"])("a flood on %s reaches the log only in part, and calls go on", async (stream) => {
    const { data, logged } = await withSources({ s: scripted() });
    await data("s_print", { stream, line: "noise", times: 60_000 });
    await data("s_print", { stream, line: "y".repeat(1e6) });
    expect(await data("s_echo", { n: 1 })).toEqual({ n: 1 });
    await expect.poll(() => logged.some(({ message }) => message.includes("left out"))).toBe(true);
    expect(logged.length).toBeLessThan(6000);
    expect(JSON.stringify(logged)).not.toContain("yyyy");
  });

  test("a reply past the limit fails its own call, wherever its id is, and no other", async () => {
    const { ada, data } = await withSources({ s: scripted() }, { limits: { reply: "100kB" } });
    const waiting = ada.call("s_hold");
    await held(data, 1);
    expect(await ada.call("s_big", { bytes: 1e6 })).toMatchObject({ status: "failed", error: { code: "too_large" } });
    const line = `{"result":{"content":[{"id":1,"type":"text","text":"${"x".repeat(2e5)}"}]},"jsonrpc":"2.0","id":ID}`;
    expect(await ada.call("s_raw", { line })).toMatchObject({ status: "unknown", error: { code: "too_large" } });
    await data("s_release");
    expect((await waiting).status).toBe("ok");
  });
});

test("a child sees what its source declares and a minimal environment, in the folder that it names", async () => {
  vi.stubEnv("GATEWAY_ONLY", "not for children");
  vi.stubEnv("REQUESTS_CA_BUNDLE", "/etc/company.pem");
  onTestFinished(() => void vi.unstubAllEnvs());
  const folder = scratch();
  mkdirSync(join(folder, "work"));
  const { data } = await withSources({ s: scripted({}, { env: { PORT: 8080 }, cwd: "work" }) }, { folder });
  const { env, cwd } = await data("s_about");
  expect(env).toMatchObject({ PORT: "8080", PATH: process.env.PATH, REQUESTS_CA_BUNDLE: "/etc/company.pem" });
  const allowed =
    /^(PORT|HOME|LANG|LC_ALL|LOGNAME|PATH|SHELL|TERM|TMPDIR|TZ|USER|TOOLKERNEL_CHILD|\w+_CA_\w+|SSL_CERT_\w+|__CF_\w+)$/;
  expect(Object.keys(env).filter((name) => !allowed.test(name))).toEqual([]);
  expect(cwd).toBe(join(folder, "work"));
});
