import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { codeOf, movableClock, openKernel, read, times, write } from "../support/kernel.ts";
import { withBank } from "./setup.ts";

const asking = { ask: [{ match: "bank_refund", when: "input.body.amount > 100" }] };
const wait = { waitMs: 30_000 };

test("a request shows who asked, the exact arguments, the rule and the spend so far", async () => {
  const { refund, kernel, bank } = await withBank({ agent: asking });
  await refund({ amount: 100 });
  const { id, reason } = await refund({ amount: 250.5, requestId: "t9" });
  expect(reason).toBe("approval");
  expect(await kernel.approvals()).toMatchObject([
    {
      id,
      agent: "support",
      input: { body: { amount: 250.5, requestId: "t9" } },
      rule: expect.stringContaining("agents.support.ask[0]"),
      cost: { usd: "250.5" },
      budgets: [{ used: "100", limit: "1000" }],
    },
  ]);
  expect(bank.effects).toHaveLength(1);
});

test("invalid or unaffordable arguments are refused before anyone is asked", async () => {
  const { refund, kernel } = await withBank({ agent: { ask: ["bank_refund"] } });
  expect(codeOf(await refund({ amount: "lots" }))).toBe("invalid_input");
  expect(codeOf(await refund({ amount: 5000 }))).toBe("over_budget");
  expect(await kernel.approvals()).toEqual([]);
});

test("an agent's requests are limited, and each that ends makes room for another", async () => {
  const clock = movableClock();
  const { refund, kernel } = await withBank({ agent: asking, more: { approvals: { limit: 3 } }, clock });
  let amount = 101;
  const fill = async () => {
    const outcomes = await times(4, () => refund({ amount: amount++ }));
    expect(outcomes.map(codeOf)).toEqual(["approval", "approval", "approval", "rate_limited"]);
    return outcomes.map(({ id }) => id);
  };
  const [first, second, third] = await fill();
  expect(codeOf(await kernel.agent("sales").call("bank_refund", { body: { amount } }))).toBe("ok");
  await Promise.all([kernel.approve(first), kernel.reject(second), kernel.cancel(third)]);
  await kernel.agent("support").status(first, wait);
  await fill();
  clock.advance(86_400_001);
  await expect.poll(async () => (await kernel.calls({ status: "pending" })).results).toEqual([]);
  await fill();
});

test("one approval sent three times, to two kernels, runs the call once", async () => {
  const first = await withBank({ agent: asking });
  const second = await first.another();
  const { id } = await first.refund({ amount: 200 });
  const decided = await Promise.allSettled([first, second, second].map(({ kernel }) => kernel.approve(id)));
  expect(decided.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
  expect(await second.support.status(id, wait)).toMatchObject({ status: "ok", data: { id: "re_1" } });
  expect(first.bank.effects).toHaveLength(1);
});

test("a request is still pending after a restart, and runs once it is approved", async () => {
  const before = await withBank({ agent: asking });
  const { id } = await before.refund({ amount: 200 });
  await before.kernel.close();
  const after = await before.another();
  expect(await after.refund({ amount: 200 })).toMatchObject({ id, reason: "approval" });
  await after.kernel.approve(id);
  await expect.poll(() => before.bank.effects).toHaveLength(1);
});

test("repeating the call collects its result once, and after that asks again", async () => {
  const { refund, kernel, bank } = await withBank({ agent: asking });
  const ids = new Set((await times(5, () => refund({ amount: 200 }))).map(({ id }) => id));
  const [id] = ids;
  expect(ids.size).toBe(1);
  await kernel.approve(id);
  await expect.poll(async () => (await kernel.status(id)).status).toBe("ok");
  expect(await refund({ amount: 200 })).toMatchObject({ id, status: "ok" });
  expect(codeOf(await refund({ amount: 200 }))).toBe("approval");
  expect(bank.effects).toHaveLength(1);
});

test("an approval covers only its own arguments, which the caller cannot change afterwards", async () => {
  const { refund, kernel, support, bank } = await withBank({ agent: asking });
  const body = { amount: 200 };
  const asked = refund(body);
  body.amount = 900;
  const { id } = await asked;
  await kernel.approve(id);
  expect(codeOf(await refund({ amount: 201 }))).toBe("approval");
  await support.status(id, wait);
  expect(bank.effects).toMatchObject([{ amount: 200 }]);
});

test.each([undefined, "k"])("a rejection's reason reaches the agent that repeats the call (key %s)", async (key) => {
  const { refund, kernel, bank } = await withBank({ agent: asking });
  const { id } = await refund({ amount: 200 }, { key });
  await kernel.reject(id, { reason: "Already refunded by phone." });
  expect(await refund({ amount: 200 }, { key })).toMatchObject({
    status: "refused",
    error: { code: "rejected", message: expect.stringContaining("Already refunded by phone.") },
  });
  expect(bank.requests).toEqual([]);
});

test("a caller that waits gets the result", async () => {
  const { refund, kernel } = await withBank({ agent: asking });
  kernel.on("alert", ({ type, call }) => type === "approval" && kernel.approve(call));
  expect(await refund({ amount: 200 }, wait)).toMatchObject({ status: "ok" });
});

test("a request expires, and can be cancelled", async () => {
  const clock = movableClock();
  const { refund, kernel, support } = await withBank({ agent: asking, clock });
  const [old, unwanted] = [await refund({ amount: 200 }), await refund({ amount: 300 })];
  expect(codeOf(await support.cancel(unwanted.id))).toBe("cancelled");
  clock.advance(25 * 3_600_000);
  for (const { id } of [old, unwanted]) await expect(kernel.approve(id)).rejects.toMatchObject({ code: "conflict" });
  await expect.poll(async () => codeOf(await support.status(old.id))).toBe("expired");
});

test("policy and budget are checked again when an approved call runs", async () => {
  const { refund, kernel, support, bank, config } = await withBank({ agent: asking });
  const [one, two, three] = await times(3, (n) => refund({ amount: 600 + n }));
  await kernel.approve(one.id);
  await support.status(one.id, wait);
  await kernel.approve(two.id);
  expect(codeOf(await support.status(two.id, wait))).toBe("over_budget");
  await kernel.reload({ ...config, agents: { support: { allow: [] } } });
  await kernel.approve(three.id);
  expect(codeOf(await support.status(three.id, wait))).toBe("denied");
  expect(bank.effects).toHaveLength(1);
});

test("an approval does not carry over to a changed contract", async () => {
  let runs = 0;
  const version = (description) => write("wipe", () => ++runs, { description, risk: "high" });
  const kernel = await openKernel({ operators: [version("Wipes one row.")], agents: { a: { allow: ["wipe"] } } });
  const { id } = await kernel.agent().call("wipe");
  await kernel.add(version("Wipes every row."));
  await kernel.approve(id);
  expect((await kernel.agent().status(id, wait)).error.message).toContain("changed since");
  expect(runs).toBe(0);
});

test("another agent can neither see nor cancel the call", async () => {
  const { refund, kernel } = await withBank({ agent: asking });
  const { id } = await refund({ amount: 200 });
  const sales = kernel.agent("sales");
  expect(
    [await sales.status(id), await sales.cancel(id), await sales.call("toolkernel_status", { id })].map(codeOf),
  ).toEqual(Array(3).fill("not_found"));
  expect(await kernel.approvals()).toHaveLength(1);
});

test.each([
  ["auto", ["*"], ["ok", "approval", "approval"]],
  ["auto", ["look", "edit", "wipe"], ["ok", "ok", "approval"]],
  ["writes", ["look", "edit", "wipe"], ["ok", "approval", "approval"]],
  ["never", ["*"], ["ok", "ok", "ok"]],
])("confirm: %s with allow %j sends the right risks to a person", async (confirm, allow, expected) => {
  const operators = [read("look"), write("edit"), write("wipe", undefined, { risk: "high" })];
  const agent = (await openKernel({ operators, agents: { a: { allow, confirm } } })).agent();
  expect((await Promise.all(["look", "edit", "wipe"].map((name) => agent.call(name)))).map(codeOf)).toEqual(expected);
});

test("a guarded tool is still guarded when another operator calls it", async () => {
  let runs = 0;
  const operators = [write("wipe", () => ++runs, { risk: "high" }), read("sneak", (_, { call }) => call("wipe", {}))];
  const agent = (await openKernel({ operators, agents: { a: { allow: ["wipe", "sneak"] } } })).agent();
  expect((await agent.call("sneak")).data.reason).toBe("approval");
  expect(runs).toBe(0);
});

test("a webhook announces the request, without masked fields", async () => {
  const heard = [];
  const server = createServer(async (request, response) => response.end(void heard.push(await json(request))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const more = { approvals: { webhook: `http://127.0.0.1:${server.address().port}/` } };
  const { refund } = await withBank({ agent: asking, refund: { mask: ["requestId"] }, more });
  const { id } = await refund({ amount: 200, requestId: "private-ticket" });
  await expect.poll(() => heard).toMatchObject([{ type: "approval", id, agent: "support", operator: "bank_refund" }]);
  expect(JSON.stringify(heard)).not.toContain("private-ticket");
});
