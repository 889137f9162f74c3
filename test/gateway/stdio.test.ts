import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { specTypeSchemas } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { defineOperator } from "../../src/core/define.ts";
import { serveStdio } from "../../src/faces/mcp/stdio.ts";
import { fixtureServer, openSession, send, startGateway, textOf } from "../support/gateway.ts";
import { testOperators } from "../support/operators.ts";
import { cli, scratch } from "../support/paths.ts";

const line = (id, method, params) => `${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`;

function pipes(kernel) {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const server = serveStdio(kernel, kernel.agent("main"), { input, output });
  onTestFinished(server.close);
  const messages = [];
  createInterface({ input: output }).on("line", (text) => messages.push(JSON.parse(text)));
  const answerTo = async (id) => {
    await expect.poll(() => messages.some((message) => message.id === id)).toBe(true);
    return messages.find((message) => message.id === id);
  };
  return { input, messages, answerTo, closed: server.closed };
}

test("stdio and HTTP answer alike, and as the SDK's own schemas say", async () => {
  const { kernel, url } = await startGateway({
    operators: testOperators().operators,
    sources: { up: fixtureServer() },
  });
  const { input, answerTo } = pipes(kernel);
  const { post } = await openSession(url);
  const requests = [
    ["ListToolsResult", "tools/list"],
    ["CallToolResult", "tools/call", { name: "up_test_multiple_content_types" }],
    ["CallToolResult", "tools/call", { name: "up_test_error_handling" }],
    ["CallToolResult", "tools/call", { name: "refund", arguments: {} }],
    ["CallToolResult", "tools/call", { name: "absent" }],
    ["ListResourcesResult", "resources/list"],
    ["ReadResourceResult", "resources/read", { uri: "test://static-binary" }],
    ["ListPromptsResult", "prompts/list"],
    ["GetPromptResult", "prompts/get", { name: "up_test_prompt_with_image" }],
  ];
  const withoutIds = (result) => JSON.stringify(result).replace(/call_[\w-]+/g, "");
  for (const [id, [type, method, params]] of requests.entries()) {
    input.write(line(id, method, params));
    const { result } = await answerTo(id);
    expect(withoutIds(result)).toBe(withoutIds((await post(method, params)).json.result));
    expect(specTypeSchemas[type]["~standard"].validate(result).issues).toBeUndefined();
  }
});

test("long text in any script arrives whole over stdio, and over HTTP as JSON, in a stream and in a batch", async () => {
  const text = 'naïve "日本" 😀\n'.repeat(8000);
  const run = (_, { progress }) => progress({ progress: 1 }) ?? text;
  const { kernel, url } = await startGateway({
    operators: [defineOperator({ name: "long", description: "Long.", effect: "read", run })],
  });
  const { input, answerTo } = pipes(kernel);
  const { headers } = await openSession(url);
  const request = (_meta) => ({ jsonrpc: "2.0", id: "é日", method: "tools/call", params: { name: "long", _meta } });
  input.write(`${JSON.stringify(request())}\n`);
  const streamed = await send(url, { headers, body: request({ progressToken: 1 }) });
  expect(streamed.headers["content-type"]).toBe("text/event-stream");
  const batch = await send(url, { headers, body: [request(), { jsonrpc: "2.0", id: "日", method: "ping" }] });
  expect(batch.json[1].id).toBe("日");
  const answers = [
    await answerTo("é日"),
    (await send(url, { headers, body: request() })).json,
    streamed.json,
    batch.json[0],
  ];
  for (const { id, result } of answers) expect([id, textOf(result) === text]).toEqual(["é日", true]);
});

test("a line that is broken or too long is refused under its own id, and the next is served", async () => {
  const { kernel } = await startGateway({ operators: testOperators().operators, limits: { input: "10kB" } });
  const { input, answerTo, messages } = pipes(kernel);
  const params = { name: "echo", arguments: { id: 9, text: "x".repeat(300_000) } };
  const idLast = `${JSON.stringify({ method: "tools/call", params, jsonrpc: "2.0", id: 2 })}\n`;
  const good = line(3, "tools/call", { name: "echo", arguments: { text: "日本" } }).replace("\n", "\r\n");
  const bytes = Buffer.from(`\n${line(1, "tools/call", params)}${idLast}not json\n${good}`);
  for (let at = 0; at < bytes.length; ) {
    const size = bytes.length - at > 2000 ? 1500 : 1;
    input.write(bytes.subarray(at, at + size));
    at += size;
  }
  expect(textOf((await answerTo(3)).result)).toBe('{"text":"日本"}');
  expect(messages.slice(0, -1).map(({ id, error }) => [id, error.code])).toEqual([
    [1, -32600],
    [2, -32600],
    [null, -32700],
  ]);
});

test("when the input ends, a call in flight is still answered, and a cancelled one is not", async () => {
  const { operators, seen, release } = testOperators();
  const { input, messages, closed } = pipes((await startGateway({ operators })).kernel);
  input.write(line(1, "tools/call", { name: "wait" }) + line(2, "tools/call", { name: "wait" }));
  await expect.poll(() => seen.waiting).toBe(2);
  input.end(line(undefined, "notifications/cancelled", { requestId: 1 }).trim());
  await expect.poll(() => seen.aborted).toBe(1);
  release();
  await closed;
  await expect.poll(() => messages.map(({ id }) => id)).toEqual([2]);
});

test("what an operator prints stays out of the protocol's stream", () => {
  const folder = scratch();
  const entry = new URL("../../dist/index.js", import.meta.url);
  const operator = `{ name: "say", description: "Says.", effect: "read", run() { console.log("running"); return "said"; } }`;
  const script = `import { defineOperator } from "${entry}"; console.log("loading"); export const say = defineOperator(${operator});`;
  writeFileSync(join(folder, "operators.mjs"), script);
  const config = {
    sources: { local: { module: "./operators.mjs", isolation: "inline" } },
    agents: { main: { allow: ["*"] } },
  };
  writeFileSync(join(folder, "toolkernel.yaml"), JSON.stringify(config));
  const options = {
    cwd: folder,
    input: line(1, "tools/call", { name: "local_say" }),
    encoding: "utf8",
    timeout: 50_000,
  };
  const { stdout, stderr, status } = spawnSync(process.execPath, [cli, "serve", "--stdio"], options);
  expect(textOf(JSON.parse(stdout).result)).toBe("said");
  expect([status, stderr]).toEqual([0, expect.stringMatching(/loading.*running/s)]);
});
