import { expect, test } from "vitest";
import { restClient, shopApi } from "../support/rest.ts";
import { TOKENS } from "../support/shop.ts";

const REFUND = "POST /v1/operators/shop_refund/call";
const key = (value) => ({ "idempotency-key": value });
const times = (copies, make) => Promise.all(Array.from({ length: copies }, (_, at) => make(at)));

test("twenty copies of a keyed refund make one, and the key cannot be used for another", async () => {
  const { support, ops, effects } = await shopApi();
  const answers = await times(20, (at) => support(REFUND, { amount: 5 }, key(at % 2 ? "k" : '"k"')));
  expect(answers.map(({ json }) => json.data)).toEqual(Array(20).fill({ id: "re_5" }));
  expect(answers.filter(({ json }) => json.replayed)).toHaveLength(19);
  const other = await support(REFUND, { amount: 6 }, key("k"));
  expect([other.status, other.json.error.code]).toEqual([409, "key_conflict"]);
  expect(effects()).toEqual(["refund 5"]);
  expect((await ops("GET /v1/calls?resource=re_5")).json.total).toBeGreaterThan(0);
});

test("eight refunds of 100 at once, against a cap of 500, make five", async () => {
  const { support, ops, effects } = await shopApi();
  const answers = await times(8, (at) => support(REFUND, { amount: 100, note: `${at}` }));
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, 200, 200, 200, 402, 402, 402]);
  expect(effects()).toHaveLength(5);
  expect((await support("GET /v1/budgets")).json.results).toMatchObject([{ unit: "usd", used: "500" }]);
  await expect.poll(async () => (await ops("GET /v1/alerts")).json.results.map(({ type }) => type)).toContain("budget");
});

test("an approval survives a restart, cannot be given by its agent, and runs once though given three times", async () => {
  const first = await shopApi();
  const { id } = (await first.support(REFUND, { amount: 250 })).json;
  expect((await first.support(`POST /v1/calls/${id}/approve`)).status).toBe(403);
  first.server.child.kill();
  await first.server.ended;

  const { as } = await restClient((await first.serve()).url);
  const [support, ops] = [as(TOKENS.support), as(TOKENS.ops)];
  expect((await ops("GET /v1/approvals")).json.results).toEqual([(await ops(`GET /v1/approvals/${id}`)).json]);
  expect((await ops(`GET /v1/approvals/${id}`)).json).toMatchObject({
    agent: "support",
    input: { amount: 250 },
    cost: { usd: "250" },
  });
  expect(first.effects()).toEqual([]);

  const decisions = await times(3, () => ops(`POST /v1/calls/${id}/approve`, { reason: "checked" }));
  expect(decisions.map(({ status }) => status)).toContain(200);
  expect((await support(`GET /v1/calls/${id}`, undefined, { prefer: "wait=50" })).json.data).toEqual({ id: "re_250" });
  expect(first.effects()).toEqual(["refund 250"]);
  expect((await ops(`GET /v1/calls/${id}/entry`)).json.events).toContainEqual(expect.objectContaining({ by: "ops" }));
});

test("approvals come in pages, oldest first, and the total counts all that wait", async () => {
  const { support, ops } = await shopApi();
  for (const amount of [201, 202, 203]) await support(REFUND, { amount });
  const page = async (query) => {
    const { results, ...rest } = (await ops(`GET /v1/approvals?${query}`)).json;
    return [results.map(({ input }) => input.amount), rest];
  };
  expect(await page("limit=2")).toEqual([[201, 202], { total: 3, next: "2" }]);
  expect(await page("limit=2&cursor=2")).toEqual([[203], { total: 3 }]);
});

test("a rejection's reason reaches the agent that waits", async () => {
  const { support, ops, effects } = await shopApi();
  const waiting = support(REFUND, { amount: 250 }, { prefer: "wait=50" });
  await expect.poll(async () => (await ops("GET /v1/approvals")).json.total).toBe(1);
  const [{ id }] = (await ops("GET /v1/approvals")).json.results;
  expect((await ops(`POST /v1/calls/${id}/reject`, { reason: "Wrong customer" })).status).toBe(200);
  expect(await waiting).toMatchObject({ status: 403, text: expect.stringContaining("Wrong customer") });
  expect((await ops(`POST /v1/calls/${id}/approve`)).status).toBe(409);
  expect(effects()).toEqual([]);
});

test("an unknown write is not sent again, and once resolved its repeats get the admin's result", async () => {
  const { support, ops, effects } = await shopApi();
  const send = () => support(REFUND, { amount: 5, fault: "lost" }, key("k"));
  const { id } = (await send()).json;
  expect((await send()).json.status).toBe("unknown");
  await ops(`POST /v1/calls/${id}/resolve`, '{"as":"ok","data":{"id":9007199254740993}}');
  expect(await send()).toMatchObject({ status: 200, text: expect.stringContaining('"id":9007199254740993') });
  expect(effects()).toHaveLength(1);
});

test("a failed write keeps its key and its reservation until it is released", async () => {
  const { support, ops, effects } = await shopApi();
  const send = () => support(REFUND, { amount: 5, fault: "reported" }, key("k"));
  const used = async () => (await ops("GET /v1/budgets")).json.results[0].used;
  const { id } = (await send()).json;
  await send();
  expect([effects().length, await used()]).toEqual([1, "5"]);
  await ops(`POST /v1/calls/${id}/release`);
  expect(await used()).toBe("0");
  await send();
  expect(effects()).toHaveLength(2);
});

test("the stop switch and an operator's status take hold at once, and can be lifted", async () => {
  const { support, ops } = await shopApi();
  const refunds = async () => (await support(REFUND, { amount: 1 })).json.status;
  for (const target of ["writes", "agent:support", "operator:shop_refund"]) {
    await ops(`PUT /v1/stops/${target}`, { reason: "incident" });
    expect((await ops("GET /v1/stops")).json.results).toMatchObject([{ target, by: "ops", reason: "incident" }]);
    expect(await refunds()).toBe("refused");
    await ops(`DELETE /v1/stops/${target}`);
    expect(await refunds()).toBe("ok");
  }
  expect((await ops("PUT /v1/stops/everything")).status).toBe(400);
  expect((await ops("PUT /v1/stops/agent:suport")).status).toBe(404);

  expect((await ops("PATCH /v1/operators/shop_refund", { status: "disabled" })).json.status).toBe("disabled");
  expect(await refunds()).toBe("refused");
  await ops("PATCH /v1/operators/shop_refund", { status: null });
  expect(await refunds()).toBe("ok");
});

test("a worker's token can do only less than its agent's, and is charged to both", async () => {
  const { support, as } = await shopApi();
  const made = await support("POST /v1/workers", {
    allow: ["shop_refund", "shop_wipe"],
    budgets: [{ unit: "usd", limit: 10 }],
    ttl: "5m",
  });
  expect(made.status).toBe(201);
  expect(made.json.operators.filter((name) => name.startsWith("shop_"))).toEqual(["shop_refund"]);
  const worker = as(made.json.token);
  expect((await worker("GET /v1/me")).json).toMatchObject({ role: "agent", name: "support", worker: made.json.id });
  expect((await worker(REFUND, { amount: 8 })).status).toBe(200);
  expect((await worker(REFUND, { amount: 7 })).status).toBe(402);
  // Naming its own root must not lend a worker the root's grants.
  expect((await worker("POST /v1/operators/shop_echo/call?agent=support")).json.status).toBe("refused");
  expect((await support("GET /v1/budgets")).json.results[0].used).toBe("8");

  const brief = as((await support("POST /v1/workers", { ttl: "50ms" })).json.token);
  await expect.poll(async () => (await brief("GET /v1/me")).status).toBe(401);
});
