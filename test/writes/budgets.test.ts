import { describe, expect, test } from "vitest";
import { codeOf, movableClock, openKernel, read, times, write } from "../support/kernel.ts";
import { withBank } from "./setup.ts";

const cap = (limit, per) => ({ budgets: [{ unit: "usd", limit, per }] });
const okCount = (outcomes) => outcomes.filter(({ status }) => status === "ok").length;

test("of eight parallel calls of 100 against a cap of 200, from two kernels, two run", async () => {
  const first = await withBank({ agent: cap(200, "day") });
  const second = await first.another();
  const outcomes = await times(8, (n) => [first, second][n % 2].refund({ amount: 100, requestId: `t${n}` }));
  expect(outcomes.map(codeOf).sort()).toEqual(["ok", "ok", ...Array(6).fill("over_budget")]);
  expect(first.bank.effects).toHaveLength(2);
});

test("arithmetic is exact: ten calls of 0.1 fill a cap of 1, and no more fits", async () => {
  const { refund, spent } = await withBank({ agent: cap(1) });
  expect(okCount(await times(11, (n) => refund({ amount: 0.1, requestId: `t${n}` })))).toBe(10);
  expect(await spent()).toBe("1");
  expect(codeOf(await refund({ amount: 1e-15 }))).toBe("over_budget");
});

test("a negative cost is refused, and frees nothing", async () => {
  const { refund, spent, bank } = await withBank();
  expect((await refund({ amount: -50 })).error.message).toContain("negative");
  expect([await spent(), bank.requests]).toEqual(["0", []]);
});

test.each([
  ["day", "2027-03-09T23:00:00Z", "2027-03-10T00:00:00Z"],
  ["week", "2027-03-10T12:00:00Z", "2027-03-15T00:00:00Z"],
  ["month", "2027-12-20T12:00:00Z", "2028-01-01T00:00:00Z"],
])("a budget per %s starts again at its UTC boundary", async (per, now, boundary) => {
  const clock = movableClock(Date.parse(now));
  const { refund } = await withBank({ agent: cap(10, per), clock });
  await refund({ amount: 10 });
  const { error } = await refund({ amount: 1 });
  expect(error.details.budget.resetsAt).toBe(Date.parse(boundary));
  clock.advance(error.retryAfterMs + 5);
  expect((await refund({ amount: 1 })).status).toBe("ok");
});

test("a Space's budget is shared by its agents, and calls is a unit", async () => {
  const agents = { a: { allow: ["*"] }, b: { allow: ["*"] } };
  const kernel = await openKernel({ operators: [read("look")], agents, budgets: [{ unit: "calls", limit: 3 }] });
  expect(okCount(await times(6, (n) => kernel.agent(n % 2 ? "a" : "b").call("look")))).toBe(3);
  expect(await kernel.budgets()).toMatchObject([{ owner: "space", used: "3" }]);
});

describe("an estimate", () => {
  const open = (limit) =>
    openKernel({
      operators: [read("ask", undefined, { cost: { tokens: { estimate: 10, actual: "result.used" } } })],
      agents: { a: { allow: ["ask"], budgets: [{ unit: "tokens", limit }] } },
    });

  test("is settled to the actual cost, and an overrun is recorded and blocks later calls", async () => {
    const kernel = await open(100);
    await kernel.agent().call("ask", { used: 4 });
    expect((await kernel.budgets())[0].used).toBe("4");
    const { id } = await kernel.agent().call("ask", { used: 150 });
    expect(await kernel.entry(id)).toMatchObject({ cost: { tokens: "150" }, events: [{ type: "overrun" }] });
    expect(codeOf(await kernel.agent().call("ask", { used: 1 }))).toBe("over_budget");
    expect(await kernel.alerts()).toMatchObject([{ type: "overrun" }]);
  });

  test("that has drifted from actual costs is warned of", async () => {
    const kernel = await open(10_000);
    await times(10, () => kernel.agent().call("ask", { used: 30 }));
    expect(await kernel.alerts()).toMatchObject([{ type: "drift", message: expect.stringContaining("3 times") }]);
  });
});

test("callers are warned from 80%, and admins once", async () => {
  const { refund, kernel } = await withBank({ agent: cap(100) });
  expect((await refund({ amount: 79 })).warnings).toBeUndefined();
  for (const amount of [1, 2])
    expect((await refund({ amount })).warnings).toEqual([expect.stringContaining("running low")]);
  expect(await kernel.alerts()).toMatchObject([{ type: "budget" }]);
});

describe("a worker", () => {
  const operators = [
    read("lookUpInvoice", undefined, { description: "Looks up an invoice." }),
    read("weather", undefined, { description: "Gives the forecast.", requires: ["outdoors"] }),
    read("oldLookUp", undefined, { description: "Looks up an invoice, the old way.", status: "deprecated" }),
    read("secretReport"),
    write("pay", undefined, { cost: { usd: "input.amount" } }),
  ];
  const root = {
    allow: ["lookUpInvoice", "weather", "oldLookUp", "pay"],
    capabilities: ["outdoors"],
    ask: [{ match: "pay", when: "input.amount > 50" }],
    ...cap(100),
  };
  const names = (agent) => agent.list().map(({ name }) => name);

  test("can only narrow, however it asks, and is offered nothing deprecated", async () => {
    const kernel = await openKernel({ operators, agents: { root } });
    const greedy = await kernel.agent().spawn({ allow: ["*"], confirm: "never", capabilities: ["all"], ...cap(1e6) });
    expect(names(greedy)).toEqual(["lookUpInvoice", "pay"]);
    expect(codeOf(await greedy.call("secretReport"))).toBe("denied");
    expect(codeOf(await greedy.call("pay", { amount: 60 }))).toBe("approval");
    const child = await (await kernel.agent().spawn({ allow: ["weather"] })).spawn({ allow: ["*"] });
    expect(names(child)).toEqual(["weather"]);
  });

  test("is given the operators that fit its task", async () => {
    const kernel = await openKernel({ operators, agents: { root } });
    expect(names(await kernel.agent().spawn({ task: "find this invoice" }))).toEqual(["lookUpInvoice"]);
  });

  test("is charged to every ancestor, and shares its root's keys", async () => {
    const kernel = await openKernel({ operators, agents: { root } });
    const [one, two] = await times(2, () => kernel.agent().spawn(cap(70)));
    await one.call("pay", { amount: 40 }, { key: "k" });
    expect((await two.call("pay", { amount: 40 }, { key: "k" })).replayed).toBe(true);
    expect(codeOf(await one.call("pay", { amount: 31 }))).toBe("over_budget");
    await two.call("pay", { amount: 50 });
    expect((await two.call("pay", { amount: 11 })).error.details.budget.owner).toBe("agent:root");
  });

  test("sees only its own calls, loses what its root loses, and ends at its ttl", async () => {
    const clock = movableClock();
    const kernel = await openKernel({ operators, agents: { root } }, { clock });
    const worker = await kernel.agent().spawn({ ttl: "5m" });
    const [its, roots] = [await worker.call("weather"), await kernel.agent().call("weather")];
    expect([await worker.status(roots.id), await kernel.agent().status(its.id)].map(codeOf)).toEqual([
      "not_found",
      "ok",
    ]);
    await kernel.reload({ operators, agents: { root: { allow: ["pay"] } } });
    expect(codeOf(await worker.call("weather"))).toBe("denied");
    expect((await kernel.authenticate(worker.token)).agent.worker).toBe(worker.worker);
    expect(await kernel.authenticate(worker.token.replace(/.$/, (last) => (last === "A" ? "B" : "A")))).toBeUndefined();
    clock.advance(301_000);
    expect((await worker.call("pay", { amount: 1 })).error.message).toContain("expired");
    expect(await kernel.authenticate(worker.token)).toBeUndefined();
  });
});
