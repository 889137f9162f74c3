import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { describe, expect, test } from "vitest";
import { CLIENTS, connect, outcomeOf, startGateway, TOKEN, textOf } from "../support/gateway.ts";
import { cli, root, scratch } from "../support/paths.ts";
import { hasPython, python } from "../support/python.ts";
import { official } from "../support/servers.ts";

const withPython = hasPython();

function realServers() {
  const data = scratch();
  const sources = {
    files: official("filesystem", data),
    memory: { ...official("memory"), env: { MEMORY_FILE_PATH: join(data, "memory.jsonl") } },
    everything: official("everything"),
    ...(withPython && { time: { command: python, args: ["-m", "mcp_server_time"] } }),
  };
  return { data, sources };
}

const elicit = () => ({ action: "accept", content: { name: "Ada" } });

async function useEverything(client, data, name) {
  const { tools } = await client.listTools();
  expect(tools.map((tool) => tool.name)).toEqual(expect.arrayContaining(["files_write_file", "memory_read_graph"]));

  const path = join(data, `${name}.txt`);
  expect(outcomeOf(await client.call("files_write_file", { path, content: "naïve 日本" })).status).toBe("ok");
  expect(readFileSync(path, "utf8")).toBe("naïve 日本");
  expect((await client.call("files_read_text_file", { path })).structuredContent).toEqual({ content: "naïve 日本" });
  const missing = await client.call("files_read_text_file", { path: join(data, "absent.txt") });
  expect([missing.isError, outcomeOf(missing).error.code]).toEqual([true, "tool_error"]);
  expect(textOf(missing)).toContain("ENOENT");

  const entities = [{ name, entityType: "client", observations: [] }];
  await client.call("memory_create_entities", { entities });
  expect((await client.call("memory_open_nodes", { names: [name] })).structuredContent.entities).toEqual(entities);

  const progress = [];
  const onprogress = (update) => progress.push(update.progress);
  await client.call("everything_trigger-long-running-operation", { duration: 0.3, steps: 3 }, {}, { onprogress });
  expect(progress[0]).toBe(1);
  const { content } = await client.call("everything_get-tiny-image");
  expect(content).toContainEqual(expect.objectContaining({ type: "image", mimeType: "image/png" }));
  expect(textOf(await client.call("everything_trigger-elicitation-request"))).toContain("Ada");

  const { resources } = await client.listResources();
  const { uri } = resources.find((resource) => resource.uri.startsWith("demo://"));
  expect((await client.readResource({ uri })).contents[0].uri).toBe(uri);
  const dynamic = await client.readResource({ uri: "demo://resource/dynamic/text/7" });
  expect(dynamic.contents[0].text).toContain("Resource 7");
  const prompt = await client.getPrompt({ name: "everything_args-prompt", arguments: { city: "Lyon" } });
  expect(prompt.messages[0].content.text).toContain("Lyon");
  const ref = { type: "ref/prompt", name: "everything_completable-prompt" };
  const { completion } = await client.complete({ ref, argument: { name: "department", value: "En" } });
  expect(completion.values).toEqual(["Engineering"]);

  if (withPython)
    expect(textOf(await client.call("time_get_current_time", { timezone: "Asia/Tokyo" }))).toContain("+09:00");
}

describe("the real filesystem, memory, everything and time servers", () => {
  test("serve each official TypeScript client over HTTP, and every call is journaled", async () => {
    const { data, sources } = realServers();
    const { url, kernel } = await startGateway({ sources });
    for (const kind of CLIENTS) await useEverything(await connect(url, kind, { elicit }), data, kind);
    expect((await kernel.calls({ operator: "files_write_file" })).total).toBe(CLIENTS.length);
    expect((await kernel.calls({ operator: "everything_prompts" })).total).toBe(2 * CLIENTS.length);
  }, 120_000);

  test.each(["v1", "v2 in 2026"])(
    "serve the %s client over stdio",
    async (kind) => {
      const { data, sources } = realServers();
      const config = join(scratch(), "toolkernel.yaml");
      writeFileSync(config, JSON.stringify({ sources, agents: { main: { allow: ["*"], confirm: "never" } } }));
      const transport = new (kind === "v1" ? StdioV1 : StdioClientTransport)({
        command: process.execPath,
        args: [cli, "serve", "--stdio", "--config", config],
        env: { TOOLKERNEL_KEY: process.env.TOOLKERNEL_KEY },
        stderr: "ignore",
      });
      await useEverything(await connect(undefined, kind, { elicit, transport }), data, kind);
    },
    120_000,
  );

  test.runIf(withPython)(
    "serve the official Python client in both eras",
    async () => {
      const { data, sources } = realServers();
      const { url } = await startGateway({ sources });
      for (const [mode, version] of Object.entries({ legacy: "2025-11-25", auto: "2026-07-28" })) {
        const { stdout } = await promisify(execFile)(python, [
          join(root, "test/python/client.py"),
          url,
          TOKEN,
          mode,
          data,
        ]);
        expect(JSON.parse(stdout)).toMatchObject({
          version,
          tools: expect.arrayContaining(["files_write_file", "time_get_current_time"]),
          read: { content: "naïve 日本" },
          graph: { entities: [{ name: mode }] },
          progress: expect.arrayContaining([1]),
          blocks: expect.arrayContaining(["image"]),
          asked: expect.stringContaining("Ada"),
          time: { timezone: "Asia/Tokyo" },
          refused: [true, "invalid_input"],
          resource: true,
          prompt: expect.stringContaining("Lyon"),
        });
      }
    },
    120_000,
  );
});
