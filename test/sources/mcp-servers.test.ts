// Real servers, through the kernel.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { describe, expect, onTestFinished, test } from "vitest";
import { modernServer } from "../fixtures/modern-server.js";
import { root, scratch } from "../support/paths.ts";
import { hasPython, python } from "../support/python.ts";
import { listen, official } from "../support/servers.ts";
import { clientAnswering, withSources } from "../support/sources.ts";

/** The everything server over HTTP. It has no setting for its address, so it is given one from outside. */
async function everythingOver(transport, port = 0) {
  const { command, args } = official("everything", transport);
  const preload = join(root, "test/fixtures/announce-port.cjs");
  const child = spawn(command, ["-r", preload, ...args], {
    env: { PORT: port },
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const stop = () => child.kill("SIGKILL") && once(child, "exit");
  onTestFinished(async () => void (await stop()));
  const [bound] = await once(child, "message");
  return { url: `http://127.0.0.1:${bound}/${transport === "sse" ? "sse" : "mcp"}`, port: bound, stop };
}

test("the filesystem server reads and writes its folder, and a caller's roots do not widen it", async () => {
  const files = scratch();
  const { ada, data, kernel } = await withSources({ files: official("filesystem", files) });
  const path = join(files, "note.txt");
  await data("files_write_file", { path, content: "héllo" });
  expect(readFileSync(path, "utf8")).toBe("héllo");
  expect(await data("files_read_text_file", { path })).toEqual({ content: "héllo" });
  expect(kernel.catalog.get("files_read_text_file").effect).toBe("read");
  const client = clientAnswering({ roots: [{ uri: `file://${root}` }] });
  const outside = await ada.call("files_read_text_file", { path: join(root, "LICENSE") }, { client });
  expect(outside).toMatchObject({ status: "failed", error: { message: expect.stringContaining("Access denied") } });
});

test("the memory server keeps what it is told", async () => {
  const env = { MEMORY_FILE_PATH: join(scratch(), "memory.jsonl") };
  const { data } = await withSources({ memory: { ...official("memory"), env } });
  const entities = [{ name: "toolkernel", entityType: "project", observations: ["has tests"] }];
  await data("memory_create_entities", { entities });
  expect(await data("memory_search_nodes", { query: "tests" })).toEqual({ entities, relations: [] });
});

describe.skipIf(!hasPython())("a Python server", () => {
  test.each(["auto", "2026-07-28"])("converts a time, with protocol %s", async (protocol) => {
    const { ada, data } = await withSources({ time: { command: python, args: ["-m", "mcp_server_time"], protocol } });
    const input = { source_timezone: "UTC", time: "12:00", target_timezone: "Asia/Tokyo" };
    expect((await data("time_convert_time", input)).target.datetime).toContain("T21:00:00+09:00");
    expect((await ada.call("time_get_current_time", { timezone: "Nowhere" })).error.message).toContain("Nowhere");
  });
});

describe.each(["stdio", "streamableHttp", "sse"])("the everything server over %s", (transport) => {
  test("serves tools, images, progress, questions, resources and prompts", async () => {
    const all = transport === "stdio" ? official("everything") : { url: (await everythingOver(transport)).url };
    const { ada, data, status } = await withSources({ all });
    expect(status()).toMatchObject({ health: { state: "up" }, withheld: [] });
    expect(await data("all_echo", { message: "hi" })).toBe("Echo: hi");
    expect((await ada.call("all_get-tiny-image")).content).toContainEqual(
      expect.objectContaining({ type: "image", mimeType: "image/png" }),
    );

    const steps = [];
    await data(
      "all_trigger-long-running-operation",
      { duration: 0.1, steps: 2 },
      { onProgress: ({ progress }) => steps.push(progress) },
    );
    expect(steps).toEqual([1, 2]);

    const person = clientAnswering({ action: "accept", content: { name: "a given name" } });
    expect(await data("all_trigger-elicitation-request", {}, { client: person })).toContain("a given name");
    const model = clientAnswering({ role: "assistant", model: "m", content: { type: "text", text: "a sampled line" } });
    expect(await data("all_trigger-sampling-request", { prompt: "p" }, { client: model })).toContain("a sampled line");

    const [{ uri }] = (await data("all_resources", { method: "resources/list" })).resources;
    expect((await data("all_resources", { method: "resources/read", params: { uri } })).contents[0].uri).toBe(uri);
    expect((await data("all_resources", { method: "resources/templates/list" })).resourceTemplates).not.toEqual([]);
    const heard = [];
    ada.onAnnouncement(({ params }) => heard.push(params.uri));
    await data("all_resources", { method: "resources/subscribe", params: { uri } });
    await data("all_toggle-subscriber-updates");
    await expect.poll(() => heard).toContain(uri);

    const prompt = await data("all_prompts", {
      method: "prompts/get",
      params: { name: "args-prompt", arguments: { city: "Oslo" } },
    });
    expect(prompt.messages[0].content.text).toContain("Oslo");
    const params = {
      ref: { type: "ref/prompt", name: "completable-prompt" },
      argument: { name: "department", value: "Eng" },
    };
    expect((await data("all_prompts", { method: "completion/complete", params })).completion.values).toEqual([
      "Engineering",
    ]);
  });

  test.skipIf(transport === "stdio")("is degraded while it is down, and is used again when it is back", async () => {
    const { url, port, stop } = await everythingOver(transport);
    const { ada, data, until } = await withSources({ all: { url, breaker: "off" } });
    await stop();
    await until("degraded");
    expect(await ada.call("all_toggle-simulated-logging")).toMatchObject({
      status: "refused",
      error: { code: "unavailable" },
    });
    await everythingOver(transport, port);
    await until("up");
    expect(await data("all_echo", { message: "again" })).toBe("Echo: again");
  });
});

test("a tool that runs only as a task gives the task's result", async () => {
  const { data } = await withSources({ all: official("everything") });
  expect(await data("all_simulate-research-query", { topic: "tides" })).toContain("Research Report: tides");
});

describe.each(["stdio", "http"])("a server that speaks only 2026-07-28, over %s", (transport) => {
  async function start() {
    if (transport === "stdio") {
      return withSources({ s: { command: process.execPath, args: [join(root, "test/fixtures/modern-server.js")] } });
    }
    const state = {};
    const handler = createMcpHandler(() => modernServer(state), { legacy: "reject" });
    state.notify = handler.notify;
    return withSources({ s: { url: await listen(createServer(toNodeHandler(handler))) } });
  }

  test("takes calls, and each caller is asked its own question", async () => {
    const { ada, bob, data } = await start();
    expect(await data("s_locate", { region: " Zürich " })).toBe("in  Zürich ");
    const greet = (agent) =>
      agent.call("s_greet", {}, { client: clientAnswering({ action: "accept", content: { name: agent.name } }) });
    expect((await Promise.all([ada, bob].map(greet))).map(({ data }) => data)).toEqual(["Hello, ada", "Hello, bob"]);
    expect((await ada.call("s_greet")).error.details.code).toBe(-32021);
  });

  test("reports progress, logs, and hears of a cancellation", async () => {
    const { ada, data } = await start();
    const stop = new AbortController();
    const client = clientAnswering();
    const outcome = await ada.call("s_work", {}, { client, signal: stop.signal, onProgress: () => stop.abort() });
    expect(outcome).toMatchObject({ status: "unknown", error: { code: "cancelled" } });
    expect(client.told).toMatchObject([{ params: { data: "working" } }]);
    await expect.poll(() => data("s_cancelled")).toBe("true");
  });

  test("tells of changes to its tools and its resources", async () => {
    const { ada, data, names } = await start();
    const params = { uri: "note://today" };
    const heard = [];
    ada.onAnnouncement((announcement) => heard.push(announcement));
    expect((await data("s_resources", { method: "resources/read", params })).contents).toMatchObject([
      { text: "sunny" },
    ]);
    await data("s_resources", { method: "resources/subscribe", params });
    await data("s_change");
    await expect.poll(names).toContain("s_added");
    await expect.poll(() => heard).toContainEqual({ source: "s", method: "notifications/resources/updated", params });
  });
});
