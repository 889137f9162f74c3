import { describe, expect, test } from "vitest";
import { Failure } from "../../src/index.ts";
import { codeOf, latch, movableClock, never, openKernel, read, times, write } from "../support/kernel.ts";
import { scratch } from "../support/paths.ts";
import { withBank } from "./setup.ts";

const all = { a: { allow: ["*"], confirm: "never" } };
const wait = { waitMs: 30_000 };
const eventsOf = async (kernel, { id }) => (await kernel.entry(id)).events?.map(({ type }) => type);
const down = () => Promise.reject(new Failure("It is down.", { code: "unavailable", delivery: "unsent" }));

describe("a rate limit", () => {
  test.each([
    ["an operator", { refund: { rateLimit: "3/h" } }],
    ["an agent", { agent: { rateLimit: "3/h" } }],
  ])("of %s holds across kernels, and a refused write keeps nothing", async (_, settings) => {
    const first = await withBank(settings);
    const second = await first.another();
    const outcomes = await times(8, (n) => [first, second][n % 2].refund({ amount: 1 }, { key: `k${n}` }));
    expect(outcomes.map(codeOf).sort()).toEqual(["ok", "ok", "ok", ...Array(5).fill("rate_limited")]);
    expect(outcomes.find(({ error }) => error).error.retryAfterMs).toBeGreaterThan(3_000_000);
    expect([first.bank.effects.length, await first.spent()]).toEqual([3, "3"]);
  });

  test("of a source covers all its operators, in a window that slides", async () => {
    const clock = movableClock();
    const { another, bank } = await withBank({ clock });
    const { refund, support } = await another({ sources: { bank: { ...bank.source, rateLimit: "2/h" } } });
    await refund({ amount: 1 });
    clock.advance(1_800_000);
    await support.call("bank_findRefunds", { requestId: "a" });
    expect(codeOf(await refund({ amount: 2 }))).toBe("rate_limited");
    clock.advance(1_860_000);
    expect([await refund({ amount: 2 }), await refund({ amount: 3 })].map(codeOf)).toEqual(["ok", "rate_limited"]);
  });

  test("opened by Retry-After holds back every kernel until it ends", async () => {
    const clock = movableClock();
    const first = await withBank({ clock });
    first.bank.faults.push("429");
    expect(await first.refund({ amount: 1 })).toMatchObject({ status: "failed", error: { code: "rate_limited" } });
    const second = await first.another();
    expect(await second.refund({ amount: 2 })).toMatchObject({ status: "refused", error: { code: "rate_limited" } });
    expect(first.bank.requests).toHaveLength(1);
    clock.advance(61_000);
    expect((await second.refund({ amount: 2 })).status).toBe("ok");
  });
});

describe("a concurrency limit", () => {
  test("holds across kernels, and calls wait their turn", async () => {
    const seen = { now: 0, most: 0 };
    const slow = read("slow", async () => {
      seen.most = Math.max(seen.most, ++seen.now);
      await new Promise((resolve) => setTimeout(resolve, 15));
      seen.now--;
    });
    const config = { operators: [slow, { slow: { concurrency: 2 } }], agents: all };
    const folder = scratch();
    const kernels = [await openKernel(config, { folder }), await openKernel(config, { folder })];
    const outcomes = await times(16, (n) => kernels[n % 2].agent().call("slow"));
    expect([seen.most, [...new Set(outcomes.map(codeOf))]]).toEqual([2, ["ok"]]);
  });

  test("never sends a write that was cancelled, or stopped, while it waited", async () => {
    const held = latch();
    const { refund, bank, kernel } = await withBank({ refund: { concurrency: 1 }, onEffect: () => held });
    const first = refund({ amount: 1 });
    await expect.poll(() => bank.effects).toHaveLength(1);
    const stop = new AbortController();
    const [cancelled, stopped] = [refund({ amount: 2 }, { signal: stop.signal }), refund({ amount: 3 })];
    await expect.poll(async () => (await kernel.calls({ status: "pending" })).total).toBe(3);
    stop.abort();
    await kernel.stop("writes");
    expect(await cancelled).toMatchObject({ status: "refused", error: { code: "cancelled" } });
    held.open();
    expect([await first, await stopped].map(codeOf)).toEqual(["ok", "denied"]);
    expect(bank.effects).toHaveLength(1);
  });

  test("of an agent does not make an operator wait for its own child", async () => {
    const operators = [read("inner"), read("outer", (_, { call }) => call("inner", {}))];
    const kernel = await openKernel({ operators, agents: { a: { allow: ["*"], concurrency: 1 } } });
    expect((await kernel.agent().call("outer")).data.status).toBe("ok");
  });
});

describe("under pressure", () => {
  const budgets = [{ unit: "usd", limit: 12, per: "hour" }];

  test("the cheaper operator answers, under the same key, but never for a critical call", async () => {
    let cheap = 0;
    const dear = { cost: { usd: 10 }, cheaper: "cheap" };
    const operators = [
      write("dear", () => "dear", dear),
      write("vital", () => "vital", { ...dear, priority: "critical" }),
      write("cheap", () => ++cheap, { cost: { usd: 1 } }),
    ];
    const kernel = await openKernel({ operators, agents: { a: { ...all.a, budgets } } });
    const agent = kernel.agent();
    await agent.call("dear");
    const outcome = await agent.call("dear", {}, { key: "k" });
    expect(outcome).toMatchObject({ status: "ok", data: 1, servedBy: "cheap" });
    expect(await agent.call("dear", {}, { key: "k" })).toMatchObject({ data: 1, servedBy: "cheap", replayed: true });
    expect(await eventsOf(kernel, outcome)).toEqual(["cheaper"]);
    expect(codeOf(await agent.call("vital", {}, { priority: "low" }))).toBe("over_budget");
    expect((await agent.budgets())[0].used).toBe("11");
  });

  test("a call of low priority becomes a job that survives a restart", async () => {
    const clock = movableClock();
    const before = await withBank({ refund: { rateLimit: "1/h" }, clock });
    await before.refund({ amount: 1 });
    const deferred = await before.refund({ amount: 2 }, { priority: "low", key: "k" });
    expect([codeOf(deferred), await before.spent()]).toEqual(["deferred", "1"]);
    await before.kernel.close();
    const after = await before.another();
    expect(await after.refund({ amount: 2 }, { key: "k" })).toMatchObject({ id: deferred.id, reason: "deferred" });
    clock.advance(3_700_000);
    expect(await after.support.status(deferred.id, wait)).toMatchObject({ status: "ok", data: { amount: 2 } });
    expect([await eventsOf(after.kernel, deferred), await after.spent()]).toEqual([
      ["deferred"],
      expect.stringMatching(/^[23]$/),
    ]);
  });

  test("a call of low priority waits for its budget's next period", async () => {
    const clock = movableClock(Date.parse("2027-05-05T10:10:00Z"));
    const operators = [read("report", () => "done", { cost: { usd: 10 }, priority: "low" })];
    const agent = (await openKernel({ operators, agents: { a: { ...all.a, budgets } } }, { clock })).agent();
    await agent.call("report");
    const { id, reason } = await agent.call("report", {}, { priority: "critical" });
    expect(reason).toBe("deferred");
    clock.advance(3_600_000);
    expect((await agent.status(id, wait)).data).toBe("done");
  });

  test("a critical call waits at a rate limit", async () => {
    const operators = [read("vital", undefined, { rateLimit: "1/s", priority: "critical" })];
    const agent = (await openKernel({ operators, agents: all })).agent();
    expect((await times(2, () => agent.call("vital"))).map(codeOf)).toEqual(["ok", "ok"]);
  });

  test("reads are merged into their batch form, and each gets its own result", async () => {
    const batches = [];
    const batch = { call: "many", with: '{"ids": inputs.map(each, each.id)}', results: "result.items", size: 5 };
    const operators = [
      read("one", ({ id }) => ({ id }), { rateLimit: "1/h", batch }),
      read("many", ({ ids }) => ({ items: ids.map((id) => ({ id })), count: batches.push(ids) })),
    ];
    const kernel = await openKernel({ operators, agents: all });
    const outcomes = await times(11, (id) => kernel.agent().call("one", { id }));
    expect(outcomes.map(({ data }) => data.id)).toEqual([...Array(11).keys()]);
    expect(batches.map(({ length }) => length)).toEqual([5, 5]);
    expect([outcomes[10].servedBy, await eventsOf(kernel, outcomes[10])]).toEqual(["many", ["batched"]]);
  });
});

describe("a fallback", () => {
  const quick = { retry: false };

  test("answers when the primary is unavailable, and a run of them raises an alert", async () => {
    const operators = [
      read("live", down, { ...quick, fallback: "copy", omit: ["ssn"] }),
      read("copy", () => ({ name: "A", ssn: "123-45" })),
    ];
    const kernel = await openKernel({ operators, agents: all });
    const [outcome] = await times(5, () => kernel.agent().call("live"));
    expect([outcome.servedBy, outcome.data]).toEqual(["copy", { name: "A" }]);
    expect((await kernel.calls({ parent: outcome.id })).results).toMatchObject([{ operator: "copy" }]);
    expect(await kernel.alerts()).toContainEqual(expect.objectContaining({ type: "fallback", operator: "live" }));
  });

  test("is used only on its stated conditions, and only where it is granted", async () => {
    const broken = () => Promise.reject(new Error("Bad query."));
    const operators = [
      read("plain", broken, { fallback: "copy" }),
      read("eager", broken, { fallback: { call: "copy", on: ["tool_error"] } }),
      read("copy", () => "copy"),
    ];
    const kernel = await openKernel({ operators, agents: { ...all, b: { allow: ["eager"] } } });
    expect([await kernel.agent("a").call("plain"), await kernel.agent("a").call("eager")].map(codeOf)).toEqual([
      "tool_error",
      "ok",
    ]);
    expect((await kernel.agent("b").call("eager")).error.message).toMatch(/Bad query.*not granted/s);
  });

  test("that fails too gives one error with both causes", async () => {
    const operators = [
      read("live", down, { ...quick, fallback: "copy" }),
      read("copy", () => Promise.reject(new Error("Stale."))),
    ];
    const { status, error } = await (await openKernel({ operators, agents: all })).agent().call("live");
    expect([status, error.details.errors.map(({ operator }) => operator)]).toEqual(["failed", ["live", "copy"]]);
    expect(error.message).toMatch(/It is down.*Stale/s);
  });

  test("never follows a write that may have happened", async () => {
    let runs = 0;
    const operators = [
      write("pay", never, { timeout: 20, fallback: "payElsewhere" }),
      write("payElsewhere", () => ++runs),
    ];
    expect((await (await openKernel({ operators, agents: all })).agent().call("pay")).status).toBe("unknown");
    expect(runs).toBe(0);
  });

  test("that is itself unknown keeps the first call's key until it is resolved", async () => {
    let runs = 0;
    const operators = [
      write("pay", down, { ...quick, fallback: "payElsewhere" }),
      write("payElsewhere", () => never(++runs), { timeout: 20 }),
    ];
    const kernel = await openKernel({ operators, agents: all });
    const pay = () => kernel.agent().call("pay", {}, { key: "k" });
    const lost = await pay();
    expect([lost.status, (await pay()).status]).toEqual(["unknown", "unknown"]);
    await kernel.resolve(lost.id, "ok", { data: "paid" });
    await expect.poll(pay).toMatchObject({ status: "ok", data: "paid", servedBy: "payElsewhere" });
    expect(runs).toBe(1);
  });

  test("must fit its primary's contract, and must not lead back to it", async () => {
    const takes = (type) => ({ input: { type: "object", properties: { id: { type } }, required: ["id"] } });
    const load = (...operators) => openKernel({ operators, agents: all });
    await expect(
      load(read("a", down, { ...takes("string"), fallback: "b" }), read("b", down, takes("integer"))),
    ).rejects.toThrow(/id is string.*integer/);
    await expect(load(read("a", down, { fallback: "b" }), read("b", down, { cheaper: "a" }))).rejects.toThrow(
      "a -> b -> a",
    );
    await expect(load(read("a", down, { fallback: "b" }), write("b"))).rejects.toThrow("cannot stand in for a read");
  });
});

test.each(["writes", "agent:support", "operator:bank_refund"])(
  "stopping %s holds in another kernel, and through a restart",
  async (target) => {
    const first = await withBank();
    const second = await first.another();
    await first.kernel.stop(target, { by: "ops", reason: "incident" });
    expect((await first.refund({ amount: 1 })).error).toMatchObject({
      code: "denied",
      message: expect.stringContaining("incident"),
    });
    await expect.poll(() => second.kernel.stops()).toHaveLength(1);
    const third = await first.another();
    expect([await second.refund({ amount: 1 }), await third.refund({ amount: 1 })].map(codeOf)).toEqual([
      "denied",
      "denied",
    ]);
    expect(codeOf(await first.support.call("bank_findRefunds", { requestId: "a" }))).toBe(
      target.startsWith("agent") ? "denied" : "ok",
    );
    await third.kernel.resume(target);
    expect((await third.refund({ amount: 1 })).status).toBe("ok");
  },
);
