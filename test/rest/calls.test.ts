import { expect, test } from "vitest";
import { shopApi } from "../support/rest.ts";
import { official } from "../support/servers.ts";
import { TOKENS } from "../support/shop.ts";

const call = (name, query = "") => `POST /v1/operators/${name}/call${query}`;
const names = ({ json }) => json.results.map(({ name }) => name);

test("an agent lists, searches and reads only its own operators, and an admin reads them all", async () => {
  const { support, intern, ops } = await shopApi();
  expect(names(await intern("GET /v1/operators"))).toContain("shop_echo");
  expect(names(await intern("GET /v1/operators"))).not.toContain("shop_refund");
  expect(names(await intern("GET /v1/operators?q=pay+money+back"))).not.toContain("shop_refund");
  expect(names(await support("GET /v1/operators?q=pay+money+back&limit=1"))).toEqual(["shop_refund"]);

  const hidden = await intern("GET /v1/operators/shop_refunt");
  expect(hidden.status).toBe(404);
  expect(hidden.text).not.toContain("shop_refund");
  expect((await support("GET /v1/operators/shop_refunt")).text).toContain("Did you mean shop_refund?");
  expect((await support("GET /v1/operators/shop_refund")).json).not.toHaveProperty("settings");
  expect((await ops("GET /v1/operators/shop_refund")).json.settings.cost).toEqual({ usd: "input.amount" });
  expect(names(await ops("GET /v1/operators?agent=intern"))).toEqual(names(await intern("GET /v1/operators")));

  const paged = [];
  for (let cursor = "0"; cursor; ) {
    const page = await ops(`GET /v1/operators?limit=3&cursor=${cursor}`);
    paged.push(...names(page));
    cursor = page.json.next;
  }
  expect(paged).toEqual(names(await ops("GET /v1/operators")));
  expect(paged).toContain("shop_wipe");
});

test("each kind of outcome has its HTTP status", async () => {
  const { support, effects } = await shopApi();
  const answers = [
    await support(call("shop_echo")),
    await support(call("shop_refund"), { amount: 101 }),
    await support(call("shop_refund"), { amount: "1" }),
    await support(call("shop_wipe")),
    await support(call("shop_refund"), { amount: 1, fault: "reported" }),
    await support(call("shop_refund"), { amount: 2, fault: "lost" }),
    await support(call("shop_slowRead", "?timeout=50ms")),
  ];
  expect(answers.map(({ status, json }) => `${status} ${json.status}`)).toEqual([
    "200 ok",
    "202 pending",
    "400 refused",
    "403 refused",
    "422 failed",
    "502 unknown",
    expect.stringMatching(/^504 /),
  ]);
  expect(answers[1].headers.get("location")).toBe(`/v1/calls/${answers[1].json.id}`);
  expect(effects()).not.toContain("wipe");

  await support(call("shop_scarce"));
  const limited = await support(call("shop_scarce"));
  expect(limited.status).toBe(429);
  expect(Number(limited.headers.get("retry-after"))).toBe(Math.ceil(limited.json.error.retryAfterMs / 1000));
});

test("an MCP tool's text comes once, as data, and an image keeps its block", async () => {
  const everything = official("everything");
  const agents = { support: { token: TOKENS.support, allow: ["everything_*"] } };
  const { support } = await shopApi({ sources: { everything }, agents, chains: {} });
  const { json } = await support(call("everything_echo"), { message: "hello" });
  expect([json.data, json.content]).toEqual(["Echo: hello", undefined]);
  const { content } = (await support(call("everything_get-tiny-image"))).json;
  expect(content).toContainEqual(expect.objectContaining({ type: "image", mimeType: "image/png" }));
});

test("integers past 2^53 keep every digit, in and out", async () => {
  const { support } = await shopApi();
  const input = '{"id":9007199254740993,"more":[-123456789012345678901234567890]}';
  expect((await support(call("shop_echo"), input)).text).toContain(`"data":${input}`);
});

test("a bad request is refused with its cause, and the server goes on", async () => {
  const { support, ops, effects } = await shopApi();
  const stream = ReadableStream.from(Array(40).fill(Buffer.alloc(10_000, " ")));
  const refund = call("shop_refund");
  for (const [answer, status, cause] of [
    [await support(refund, '{"amount": 1,'), 400, "not valid JSON"],
    [await support(refund, Buffer.from('{"amount":1,"note":"caf\xe9"}', "latin1")), 400, "utf-8"],
    [await support(refund, { amount: 1, note: "x".repeat(110_000) }), 413, "100 kB"],
    [await support(refund, { amount: 1, note: "x".repeat(2_000_000) }), 413, "limits.input"],
    [await support(refund, stream), 413, "limits.input"],
    [await support(refund, "[".repeat(40_000) + "]".repeat(40_000)), 400, "limits.depth"],
    [await support(refund, "[]"), 400, "object"],
    [await support(refund, { amount: 1 }, { "idempotency-key": "" }), 400, "Idempotency-Key is empty"],
    [await support(`${refund}?priorty=low`, { amount: 1 }), 400, "priorty"],
    [await support(`${refund}?version=1&version=2`, { amount: 1 }), 400, "version is given twice"],
    [await support("GET /v1/operators?limit=1001"), 400, "1 to 1000"],
    [await ops("GET /v1/calls?since=01/02/2026"), 400, "since: expected"],
    [await support("GET /v1/operators/shop_echo/call"), 405, "takes POST"],
    [await support("GET /v1/nothing"), 404, "/openapi.json"],
    [await support("POST /", {}), 405, "MCP is at /mcp"],
  ]) {
    expect([answer.status, answer.json.error.message]).toEqual([status, expect.stringContaining(cause)]);
  }
  expect(effects()).toEqual([]);
  expect((await support(call("shop_echo"), '\uFEFF{"a":1}')).json.data).toEqual({ a: 1 });
});

test("respond-async makes a job, whose progress and result can be read, and which can be cancelled", async () => {
  const { support, effects, openGate } = await shopApi();
  const begin = async () => (await support(call("shop_slowRead"), {}, { prefer: "respond-async" })).json.id;
  const cancelled = await begin();
  await expect.poll(effects).toEqual(["began"]);
  expect((await support(`POST /v1/calls/${cancelled}/cancel`)).status).toBe(200);
  await expect.poll(effects).toEqual(["began", "cancelled"]);

  const id = await begin();
  await expect.poll(async () => (await support(`GET /v1/calls/${id}`)).json.progress?.message).toBe("halfway");
  const waiting = support(`GET /v1/calls/${id}`, undefined, { prefer: "wait=50" });
  openGate();
  expect((await waiting).json).toMatchObject({ status: "ok", data: { done: true } });
  expect((await support(call("shop_slowRead"), {}, { prefer: "respond-async, wait=50" })).status).toBe(200);
});

test.each([
  ["shop_slowRead", "cancelled"],
  ["shop_slowWrite", "ended"],
])("when the caller of %s hangs up, the work is %s", async (name, fate) => {
  const { support, effects, openGate } = await shopApi();
  const caller = new AbortController();
  const answer = support(call(name), {}, {}, caller.signal).catch(() => {});
  await expect.poll(effects).toEqual(["began"]);
  caller.abort();
  await answer;
  await support(call("shop_echo"));
  if (fate === "ended") openGate();
  await expect.poll(effects).toEqual(["began", fate]);
});

test("a result past the limit is cut, and only its caller can page it", async () => {
  const { support, intern } = await shopApi();
  const { json, text } = await support(call("shop_say"), { text: "0123456789", times: 10_000 });
  expect(text.length).toBeLessThan(21_000);
  let whole = "";
  for (let page = 1; page <= json.cut.pages; page++)
    whole += (await support(`GET /v1/calls/${json.id}/pages/${page}`)).json.text;
  expect(whole).toContain("0123456789".repeat(10_000));
  expect((await intern(`GET /v1/calls/${json.id}/pages/1`)).status).toBe(404);
});

test("calls that are marked with one turn stop at its limit", async () => {
  const { support } = await shopApi({ turns: { limit: 2, bulkLimit: 3 } });
  const statuses = async (query) => {
    const seen = [];
    for (let made = 0; made < 4; made++) seen.push((await support(call("shop_echo", query))).status);
    return seen;
  };
  expect(await statuses("?turn=a")).toEqual([200, 200, 429, 429]);
  expect(await statuses("?turn=b&bulk=true")).toEqual([200, 200, 200, 429]);
});

test("an admin tries an operator as a chosen agent, under that agent's rules and the admin's name", async () => {
  const { ops } = await shopApi();
  expect((await ops(call("shop_echo"))).json.error.message).toContain("?agent=NAME");
  expect((await ops(call("shop_refund", "?agent=intern"), { amount: 1 })).json.status).toBe("refused");
  const explained = await ops("POST /v1/operators/shop_refund/explain?agent=support", { amount: 101 });
  expect(explained.json.verdict).toBe("ask");
  const { id } = (await ops(call("shop_echo", "?agent=intern"))).json;
  expect((await ops(`GET /v1/calls/${id}/entry`)).json).toMatchObject({ agent: "intern", conversation: "admin:ops" });
});

test("an admin filters, pages and follows the journal, and sees a run with its steps", async () => {
  const { support, intern, ops } = await shopApi();
  const { cursor } = (await ops("GET /v1/changes")).json;
  const ids = [];
  for (let made = 0; made < 3; made++) ids.push((await intern(call("shop_echo", "?conversation=c1"))).json.id);
  const run = (await support(call("echo_twice", "?version=1"), { a: 1 })).json;

  const first = (await ops("GET /v1/calls?conversation=c1&since=1h&limit=2")).json;
  const second = (await ops(`GET /v1/calls?conversation=c1&limit=2&cursor=${first.next}`)).json;
  expect([...first.results, ...second.results].map(({ id }) => id)).toEqual(ids.toReversed());
  expect((await ops(`GET /v1/changes?cursor=${cursor}`)).json.results.map(({ id }) => id)).toEqual(
    expect.arrayContaining(ids),
  );
  const { children } = (await ops(`GET /v1/calls/${run.id}/entry`)).json;
  expect(children.map(({ operator }) => operator)).toEqual(["shop_echo", "shop_echo"]);

  expect((await ops("GET /v1/sources")).json.results).toContainEqual(
    expect.objectContaining({ name: "shop", health: { state: "up" } }),
  );
  expect(names(await ops("GET /v1/agents")).sort()).toEqual(["intern", "support"]);
  const usage = async () => (await ops("GET /v1/usage")).json.results.find(({ name }) => name === "shop_echo")?.calls;
  await expect.poll(usage).toBe(5);
});
