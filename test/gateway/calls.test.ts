import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { defineOperator } from "../../src/core/define.ts";
import {
  CLIENTS,
  connect,
  fixtureServer,
  OTHER_TOKEN,
  openSession,
  outcomeOf,
  send,
  sendModern,
  startGateway,
  textOf,
} from "../support/gateway.ts";
import { testOperators } from "../support/operators.ts";
import { scratch } from "../support/paths.ts";
import { official } from "../support/servers.ts";

describe.each(CLIENTS)("for the %s client", (kind) => {
  test("a repeat with the same key is replayed and says so, and a refusal is an error that names its cause", async () => {
    const { operators, seen } = testOperators();
    const client = await connect((await startGateway({ operators })).url, kind);
    await client.listTools();
    const key = { "toolkernel/idempotencyKey": "ticket-1" };
    const first = await client.call("refund", { amount: 5 }, key);
    const again = await client.call("refund", { amount: 5 }, key);
    expect([first.structuredContent, again.structuredContent]).toEqual([{ refundId: 1 }, { refundId: 1 }]);
    expect(first.content).toEqual([{ type: "text", text: '{"refundId":1}' }]);
    expect(outcomeOf(again)).toMatchObject({ status: "ok", replayed: true });
    expect(textOf(again)).toContain("nothing was run again");

    const wrong = await client.call("refund", { amount: "five" });
    expect(wrong.isError).toBe(true);
    expect(outcomeOf(wrong)).toMatchObject({ status: "refused", error: { code: "invalid_input" } });
    expect(textOf(wrong)).toMatch(/nothing was sent.*amount/s);
    const misspelt = client.call("refund", { amount: 5 }, { "toolkernel/idempotencykey": "ticket-1" });
    await expect(misspelt).rejects.toThrow("Did you mean toolkernel/idempotencyKey");
    await expect(client.call("refund", { amount: 5 }, { "toolkernel/idempotencyKey": 1 })).rejects.toThrow("string");
    expect(seen.refunds).toEqual([5]);
  });

  test("cancelling reaches the running step, and later steps do not run", async () => {
    const { operators, seen } = testOperators();
    const steps = [
      { id: "first", call: "wait", with: {} },
      { id: "second", call: "refund", with: { amount: 1 } },
    ];
    const skills = { both: { version: 1, description: "Waits, then refunds.", input: { type: "object" }, steps } };
    const { url, kernel } = await startGateway({ operators, skills });
    const cancel = new AbortController();
    const call = (await connect(url, kind)).call("both", {}, {}, { signal: cancel.signal });
    await expect.poll(() => seen.waiting).toBe(1);
    cancel.abort();
    await expect(call).rejects.toThrow();
    await expect.poll(() => seen.aborted).toBe(1);
    await expect.poll(async () => (await kernel.calls({ operator: "both" })).results[0]?.error?.code).toBe("cancelled");
    expect(seen.refunds).toEqual([]);
  });

  test("an upstream server hears of a cancellation", async () => {
    const { url } = await startGateway({ sources: { up: fixtureServer() } });
    const client = await connect(url, kind);
    const cancel = new AbortController();
    const call = client.call("up_until_cancelled", {}, {}, { signal: cancel.signal, onprogress: () => cancel.abort() });
    await expect(call).rejects.toThrow();
    await expect.poll(async () => textOf(await client.call("up_count_cancelled"))).toBe("1");
  });

  test("two callers that use the same progress token each hear only their own progress", async () => {
    const { operators, release } = testOperators();
    const { url } = await startGateway({ operators });
    const heard = { a: [], b: [] };
    const calls = Object.keys(heard).map(async (label) => {
      const client = await connect(url, kind);
      return client.call("wait", { label }, {}, { onprogress: ({ message }) => heard[label].push(message) });
    });
    await expect.poll(() => heard).toEqual({ a: ["a"], b: ["b"] });
    release();
    expect((await Promise.all(calls)).map(textOf)).toEqual(["released", "released"]);
  });

  test("schemas that MCP cannot carry as they are still list, and their tools can be called", async () => {
    const read = (name, more) => defineOperator({ name, description: name, effect: "read", ...more });
    const operators = [
      read("numbers", { output: z.array(z.number()), run: () => [1, 2] }),
      read("anything", { input: { type: "object", properties: { value: true } }, run: ({ value }) => value }),
      read("nothing", { run() {} }),
    ];
    const client = await connect((await startGateway({ operators })).url, kind);
    expect((await client.listTools()).tools.map(({ name }) => name)).toContain("anything");
    const numbers = await client.call("numbers");
    expect(textOf(numbers)).toBe("[1,2]");
    expect(numbers.structuredContent).toEqual(kind === "v2 in 2026" ? [1, 2] : undefined);
    expect(textOf(await client.call("anything", { value: "text" }))).toBe("text");
    expect(outcomeOf(await client.call("nothing"))).toMatchObject({ status: "ok", empty: true });
  });

  test("a write that succeeded with a result that departs from its schema is not thrown away", async () => {
    const output = z.object({ id: z.number() });
    const operators = [defineOperator({ name: "make", description: "Makes.", output, run: () => ({ id: "x7" }) })];
    const client = await connect((await startGateway({ operators })).url, kind);
    await client.listTools();
    const result = await client.call("make");
    expect(outcomeOf(result).status).toBe("ok");
    expect(textOf(result)).toMatch(/x7.*succeeded, so do not repeat it/s);
  });

  test("a tool that is disabled leaves the list, and the client is told", async () => {
    const { url, kernel } = await startGateway({ operators: testOperators().operators });
    const client = await connect(url, kind);
    const heard = [];
    client.fallbackNotificationHandler = async ({ method }) => void heard.push(method);
    if (kind === "v2 in 2026") await client.listen({ toolsListChanged: true });
    const names = async () => (await client.listTools()).tools.map(({ name }) => name);
    expect(await names()).toContain("echo");
    await kernel.setStatus("echo", "disabled");
    await expect.poll(() => heard).toEqual(["notifications/tools/list_changed"]);
    expect(await names()).not.toContain("echo");
  });
});

test("ten megabytes of text are cut to the limit, say so, and can be paged by that caller alone", async () => {
  const data = scratch();
  const path = join(data, "large.txt");
  writeFileSync(path, Array.from({ length: 500_000 }, (_, line) => `the "line" is ${line}\n`).join(""));
  const { url } = await startGateway({ sources: { files: official("filesystem", data) } });
  const client = await connect(url, "v1");
  await client.listTools();
  const result = await client.call("files_read_text_file", { path });
  expect(Buffer.byteLength(JSON.stringify(result))).toBeLessThanOrEqual(1_000_000);
  expect(textOf(result)).toContain("toolkernel_page");
  const { id, cut } = outcomeOf(result);
  const last = await client.call("toolkernel_page", { id, page: cut.pages });
  expect(textOf(last)).toContain("499999");
  expect(Buffer.byteLength(JSON.stringify(last))).toBeLessThanOrEqual(1_000_000);
  const other = await connect(url, "v1", { token: OTHER_TOKEN });
  expect((await other.call("toolkernel_page", { id, page: 1 })).isError).toBe(true);
});

test("each agent is listed only what it may call", async () => {
  const { url } = await startGateway({ operators: testOperators().operators, agent: { allow: ["echo"] } });
  const names = async (token) =>
    (await (await connect(url, "v1", { token })).listTools()).tools.map(({ name }) => name);
  expect(await names(OTHER_TOKEN)).toContain("refund");
  expect((await names()).filter((name) => !name.startsWith("toolkernel_"))).toEqual(["echo"]);
});

test("a session is the conversation unless the caller names one, and trace context reaches the tool", async () => {
  const { url } = await startGateway({ operators: testOperators().operators });
  const { post, headers } = await openSession(url);
  const context = async (_meta) =>
    JSON.parse(textOf((await post("tools/call", { name: "context", _meta })).json.result));
  expect((await context()).conversation).toBe(headers["mcp-session-id"]);
  const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
  const named = await context({ "toolkernel/conversation": "chat-7", traceparent });
  expect(named.conversation).toBe("chat-7");
  expect(named.trace.traceparent).toContain("0af7651916cd43dd8448eb211c80319c");
});

test("a 64-bit number passes through with every digit, as an argument and as a request's id", async () => {
  const operators = [
    defineOperator({
      name: "same",
      description: "Same.",
      effect: "read",
      input: { additionalProperties: true },
      run: (input) => input,
    }),
  ];
  const { url } = await startGateway({ operators });
  const { headers } = await openSession(url);
  const params = '{"name":"same","arguments":{"n":9007199254740993}}';
  const body = `{"jsonrpc":"2.0","id":9007199254740995,"method":"tools/call","params":${params}}`;
  const { text } = await send(url, { headers, body });
  expect(text).toContain('"id":9007199254740995,');
  expect(text).toContain(String.raw`{\"n\":9007199254740993}`);
});

test("hanging up cancels a 2026 call, and leaves a 2025 call running", async () => {
  const { operators, seen, release } = testOperators();
  const { url, kernel } = await startGateway({ operators });
  const hangUp = new AbortController();
  const { signal } = hangUp;
  const calls = [
    (await openSession(url)).post("tools/call", { name: "wait" }, { signal }),
    sendModern(url, "tools/call", { name: "wait" }, { signal }),
  ];
  await expect.poll(() => seen.waiting).toBe(2);
  hangUp.abort();
  await Promise.allSettled(calls);
  await expect.poll(() => seen.aborted).toBe(1);
  release();
  const endings = async () => (await kernel.calls()).results.map((call) => call.error?.code ?? call.status).sort();
  await expect.poll(endings).toEqual(["cancelled", "ok"]);
});

describe("an upstream server's question to a 2026 client", () => {
  const capabilities = { elicitation: {} };
  const params = { name: "up_test_input_required_result_elicitation", arguments: {} };
  const inputResponses = { user_name: { action: "accept", content: { name: "Ada" } } };

  test("is one call however many rounds it takes, and its state works once, for that caller and request", async () => {
    const { url, kernel } = await startGateway({ sources: { up: fixtureServer() } });
    const call = async (more, headers) =>
      (await sendModern(url, "tools/call", { ...params, ...more }, { capabilities, headers })).json;
    const { requestState } = (await call()).result;
    const answer = { requestState, inputResponses };
    expect((await call(answer, { authorization: `Bearer ${OTHER_TOKEN}` })).error.code).toBe(-32602);
    expect((await call({ ...answer, arguments: { more: 1 } })).error.code).toBe(-32602);

    const again = (await call({ requestState })).result;
    expect(Object.keys(again.inputRequests)).toEqual(["user_name"]);
    const last = { requestState: again.requestState, inputResponses };
    expect(textOf((await call(last)).result)).toContain("Ada");
    expect((await call(last)).error.code).toBe(-32602);
    expect((await kernel.calls({ operator: params.name })).total).toBe(1);
  });
});
