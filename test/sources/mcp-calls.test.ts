import { describe, expect, test } from "vitest";
import { parseJson } from "../../src/core/json.ts";
import { scripted } from "../support/servers.ts";
import { clientAnswering, withSources } from "../support/sources.ts";

const start = (settings) =>
  withSources({ s: scripted({ capabilities: { resources: { subscribe: true }, prompts: {} } }, settings) });
const held = (data, count) => expect.poll(async () => (await data("s_about")).held).toBe(count);
const sent = async (data, method) => (await data("s_about")).received.filter((each) => each.method === method);
const text = (text) => ({ type: "text", text });

describe("results", () => {
  test("data is the structured content, else the text, parsed when it is one object or array", async () => {
    const { ada } = await start();
    const answer = (result) => ada.call("s_reply", { result });
    expect(await answer({ content: [text("two")], structuredContent: { n: 2 }, _meta: { trace: "t" } })).toMatchObject({
      data: { n: 2 },
      structured: true,
      content: [text("two")],
      meta: { trace: "t" },
    });
    expect((await answer({ content: [text(" [1]")] })).data).toEqual([1]);
    expect((await answer({ content: [text("42")] })).data).toBe("42");
    expect((await answer({ content: [text("{}"), text("{}")] })).data).toBe("{}\n{}");
    expect(await answer({ content: [] })).toMatchObject({ status: "ok", empty: true });
  });

  test("image and audio blocks keep their types", async () => {
    const { ada } = await start();
    const content = [
      { type: "image", data: "iVBORw0KGgo=", mimeType: "image/png" },
      { type: "audio", data: "UklGRg==", mimeType: "audio/wav" },
    ];
    expect(await ada.call("s_reply", { result: { content } })).toMatchObject({ status: "ok", empty: false, content });
  });

  test("a long integer loses no digit in either direction", async () => {
    const { data } = await start();
    const line = '{"jsonrpc":"2.0","id":ID,"result":{"content":[],"structuredContent":{"id":9007199254740993}}}';
    expect(await data("s_raw", { line })).toEqual({ id: "9007199254740993" });
    expect(await data("s_line", parseJson('{"id":9007199254740993}'))).toContain('"id":9007199254740993}');
  });

  test("a JSON-RPC error keeps its code, words and data", async () => {
    const { ada } = await start();
    expect(
      await ada.call("s_reply", { error: { code: -32602, message: "No such account", data: { id: 7 } } }),
    ).toMatchObject({
      status: "failed",
      error: {
        code: "tool_error",
        message: expect.stringContaining("No such account"),
        details: { code: -32602, data: { id: 7 } },
      },
    });
  });

  test("an answer with no result leaves a write unknown", async () => {
    const { ada } = await start();
    expect((await ada.call("s_reply", { result: null })).status).toBe("unknown");
  });

  test("calls made at once each get their own answer, in any script", async () => {
    const { data } = await start();
    const inputs = Array.from({ length: 200 }, (_, n) => ({ n, text: "é世😀".repeat(n * 20) }));
    expect(await Promise.all(inputs.map((input) => data("s_echo", input)))).toEqual(inputs);
  });
});

test("the server hears that a caller has cancelled", async () => {
  const { ada, data } = await start();
  const stop = new AbortController();
  const call = ada.call("s_hold", {}, { signal: stop.signal });
  await held(data, 1);
  stop.abort();
  expect(await call).toMatchObject({ status: "unknown", error: { code: "cancelled" } });
  const { id } = (await sent(data, "tools/call")).find(({ params }) => params.name === "hold");
  expect(await sent(data, "notifications/cancelled")).toMatchObject([{ params: { requestId: id } }]);
});

test("progress reaches its own caller", async () => {
  const { ada, bob } = await start();
  const heard = { ada: [], bob: [] };
  const call = (agent) =>
    agent.call("s_progress", { label: agent.name }, { onProgress: (update) => heard[agent.name].push(update) });
  await Promise.all([call(ada), call(bob)]);
  for (const message of ["ada", "bob"])
    expect(heard[message]).toEqual([1, 2].map((progress) => ({ progress, total: 2, message })));
});

describe("a server's questions", () => {
  const question = { method: "elicitation/create", params: { message: "Your card number?" } };
  const accept = { action: "accept", content: { card: "4" } };

  test("a question waits until the other callers' calls have ended, and goes to its own", async () => {
    const { ada, bob, data } = await start();
    const [adas, bobs] = [clientAnswering(accept), clientAnswering(accept)];
    const other = bob.call("s_hold", {}, { client: bobs });
    await held(data, 1);
    const asking = ada.call("s_ask", question, { client: adas });
    await expect.poll(async () => JSON.stringify(await sent(data, "tools/call"))).toContain("card number");
    expect(adas.asked).toEqual([]);
    await data("s_release");
    expect((await asking).data.result).toEqual(accept);
    await other;
    expect([adas.asked, bobs.asked]).toEqual([[question], []]);
  });

  test("a question from a call that was given up does not go to the next caller", async () => {
    const { ada, bob, data } = await start();
    const stop = new AbortController();
    const givenUp = ada.call(
      "s_ask",
      { ...question, later: true },
      { client: clientAnswering(accept), signal: stop.signal },
    );
    await held(data, 1);
    stop.abort();
    await givenUp;
    const bobs = clientAnswering(accept);
    await bob.call("s_release", { thenWaitMs: 200 }, { client: bobs });
    await expect.poll(async () => (await data("s_about")).answers).toMatchObject([{ error: {} }]);
    expect(bobs.asked).toEqual([]);
  });

  test("when two clients are asked at the same moment, one is refused and the other gets its own question", async () => {
    const { ada, bob, data } = await start();
    const clients = { ada: clientAnswering(accept), bob: clientAnswering(accept) };
    const put = (agent) => ({ ...question, params: { message: agent.name }, later: true });
    const calls = [ada, bob].map((agent) => agent.call("s_ask", put(agent), { client: clients[agent.name] }));
    await held(data, 2);
    await data("s_release");
    expect((await Promise.all(calls)).filter(({ data }) => data.result)).toHaveLength(1);
    const asked = Object.entries(clients).flatMap(([name, { asked }]) =>
      asked.map(({ params }) => params.message === name),
    );
    expect(asked).toEqual([true]);
  });

  test("two calls of one client may ask at once", async () => {
    const { ada } = await start();
    const client = clientAnswering(accept);
    const outcomes = await Promise.all([1, 2].map((n) => ada.call("s_ask", { ...question, n }, { client })));
    expect(outcomes.map(({ data }) => data.result)).toEqual([accept, accept]);
  });

  test("the server is refused when the caller has no client, or one that cannot answer", async () => {
    const { data } = await start();
    expect((await data("s_ask", question)).error.message).toContain("does not offer");
    const client = clientAnswering(accept, { sampling: {} });
    expect((await data("s_ask", question, { client })).error.message).toContain("does not offer");
    expect(client.asked).toEqual([]);
  });

  test("a caller's roots reach the server only where the source says so", async () => {
    const client = clientAnswering({ roots: [{ uri: "file:///" }] });
    const roots = async (settings) => (await start(settings)).data("s_ask", { method: "roots/list" }, { client });
    expect((await roots()).error.code).toBe(-32601);
    expect((await roots({ relay: ["roots"] })).result.roots).toHaveLength(1);
  });

  test("a log message goes to a caller only when it can be nobody else's", async () => {
    const { bob, data } = await start();
    const [adas, bobs] = [clientAnswering(), clientAnswering()];
    const message = { method: "notifications/message", params: { level: "info", data: "working" } };
    await data("s_notify", message, { client: adas });
    const other = bob.call("s_hold", {}, { client: bobs });
    await held(data, 1);
    await data("s_notify", message, { client: adas });
    await data("s_release");
    await other;
    expect([adas.told, bobs.told]).toEqual([[message], []]);
  });
});

describe("resources and prompts", () => {
  const params = { uri: "note://today" };

  test("a subscription lasts until its last agent leaves, and through a restart", async () => {
    const { ada, bob, data } = await start();
    const heard = [];
    bob.onAnnouncement((announcement) => heard.push(announcement));
    for (const agent of [ada, bob]) await agent.call("s_resources", { method: "resources/subscribe", params });
    await data("s_resources", { method: "resources/unsubscribe", params });
    expect(await sent(data, "resources/unsubscribe")).toEqual([]);
    await ada.call("s_exit");
    expect(await sent(data, "resources/subscribe")).toMatchObject([{ params }]);
    await data("s_notify", { method: "notifications/resources/updated", params });
    expect(heard).toContainEqual({ source: "s", method: "notifications/resources/updated", params });
    await bob.call("s_resources", { method: "resources/unsubscribe", params });
    expect(await sent(data, "resources/unsubscribe")).toHaveLength(1);
  });

  test("neither operator opens what the other one guards, or any tool", async () => {
    const { ada } = await start();
    const complete = { ref: { type: "ref/resource", ...params }, argument: { name: "a", value: "" } };
    for (const input of [
      { method: "resources/read", params },
      { method: "tools/call", params: { name: "exit" } },
      { method: "completion/complete", params: complete },
      { method: "prompts/get" },
    ]) {
      expect(await ada.call("s_prompts", input)).toMatchObject({ status: "refused", error: { code: "invalid_input" } });
    }
  });
});
