// What becomes of a call when something happens to it on its way: a cancellation, a stop, a reload, an adoption.

import { describe, expect, test } from "vitest";
import { Failure } from "../../src/index.ts";
import { codeOf, latch, movableClock, never, openKernel, read, times, write } from "../support/kernel.ts";
import { scratch } from "../support/paths.ts";
import { withBank } from "./setup.ts";

const all = { a: { allow: ["*"], confirm: "never" } };
const wait = { waitMs: 30_000 };
const fail = (delivery, more) => Promise.reject(new Failure("It is down.", { code: "unavailable", delivery, ...more }));
const down = () => fail("unsent");
const skill = (...steps) => ({ description: "A run.", input: { type: "object" }, steps });
const budgeted = (limit) => ({ a: { ...all.a, budgets: [{ unit: "usd", limit }] } });
const spent = async (kernel) => (await kernel.agent().budgets())[0].used;
/** To a kernel with this clock every other's lease has lapsed, as if their processes were frozen. */
const later = () => movableClock(Date.now() + 60_000);
/** It stands for such a process, so it must not take back what is adopted from it. */
const openFrozen = (config, folder) => openKernel(config, { folder, jobs: false });

describe("a call that was sent", () => {
  test.each([
    ["read", "lost", "unsent"],
    ["write", "reported", "unsent"],
    ["write", "reported", "rejected"],
  ])("keeps its reservation, as a %s whose attempts were %s and then %s", async (effect, ...deliveries) => {
    const settings = { idempotent: true, cost: { usd: 1 }, retry: { attempts: 2, backoff: "1ms" } };
    const operators = [{ read, write }[effect]("flaky", () => fail(deliveries.shift()), settings)];
    const kernel = await openKernel({ operators, agents: budgeted(10) });
    expect([(await kernel.agent().call("flaky")).status, await spent(kernel)]).toEqual(["failed", "1"]);
  });

  test("is not refused when the only attempt that arrived was rejected", async () => {
    const deliveries = ["rejected", "unsent"];
    const operators = [read("flaky", () => fail(deliveries.shift()), { retry: { attempts: 2, backoff: "1ms" } })];
    const kernel = await openKernel({ operators, agents: all });
    expect((await kernel.agent().call("flaky")).status).toBe("failed");
  });

  test("is charged even though its fallback answers", async () => {
    const operators = [read("live", never, { timeout: "5ms", cost: { usd: 4 }, fallback: "copy" }), read("copy")];
    const kernel = await openKernel({ operators, agents: budgeted(10) });
    const outcomes = [];
    for (let n = 0; n < 3; n++) outcomes.push(codeOf(await kernel.agent().call("live")));
    expect([outcomes, await spent(kernel)]).toEqual([["ok", "ok", "over_budget"], "8"]);
  });

  test.each([
    [{}, "5"],
    [{ cost: { usd: 2 } }, "3"],
  ])("in a batch of %j is charged for what the batch is not", async (settings, used) => {
    const batch = { call: "many", with: '{"all": inputs}', results: "result.all" };
    const operators = [
      read("one", undefined, { rateLimit: "1/h", cost: { usd: 1 }, batch }),
      read("many", undefined, settings),
    ];
    const kernel = await openKernel({ operators, agents: budgeted(10) });
    await times(5, (id) => kernel.agent().call("one", { id }));
    expect(await spent(kernel)).toBe(used);
  });
});

describe("a fallback", () => {
  test("that is adopted before it was sent gets the caller's input", async () => {
    const folder = scratch();
    const got = [];
    const config = (run) => ({
      operators: [
        write("pay", down, { retry: false, fallback: "payLater" }),
        write("payLater", run, { concurrency: 1 }),
      ],
      agents: all,
    });
    const frozen = await openFrozen(config(never), folder);
    void frozen.agent().call("payLater", { busy: true });
    void frozen.agent().call("pay", { amount: 5 }, { key: "k" });
    await expect.poll(async () => (await frozen.calls({ operator: "payLater" })).total).toBe(2);
    await openKernel(
      config((input) => got.push(input)),
      { folder, clock: later() },
    );
    await expect.poll(() => got, { timeout: 10_000 }).toEqual([{ amount: 5 }]);
  });

  test("that is cancelled into doubt leaves its primary waiting, not spinning", async () => {
    const sent = latch();
    const operators = [
      write("pay", down, { retry: false, fallback: "payLater" }),
      write("payLater", () => never(sent.open())),
    ];
    const kernel = await openKernel({ operators, agents: { a: { ...all.a, ask: ["payLater"] } } });
    const { id } = await kernel.agent().call("pay", {}, { key: "k" });
    const { parent } = await kernel.entry(id);
    await kernel.approve(id);
    await sent;
    await kernel.cancel(parent);
    await expect.poll(async () => (await kernel.entry(parent)).reason).toBe("paused");
    expect((await kernel.status(parent)).status).toBe("unknown");
    await kernel.resolve(id, "ok");
    expect((await kernel.agent().status(parent, wait)).status).toBe("ok");
    expect((await kernel.entry(parent)).events.length).toBeLessThan(20);
  });
});

test.each(["outer", "inner"])("the run %s keeps its key when it is stopped with a step in doubt", async (name) => {
  const folder = scratch();
  const sent = latch();
  let sends = 0;
  const config = {
    operators: [write("pay", () => never(sent.open(++sends)), { idempotency: "off" })],
    skills: { inner: skill({ id: "pay", call: "pay" }), outer: skill({ id: "inner", call: "inner" }) },
    agents: all,
  };
  const frozen = await openFrozen(config, folder);
  void frozen.agent().call(name, {}, { key: "k" });
  await sent;
  await frozen.stop("writes");
  const kernel = await openKernel(config, { folder, clock: later() });
  const [{ id }] = (await kernel.calls({ operator: name })).results;
  expect((await kernel.agent().status(id, wait)).status).toBe("failed");
  await kernel.resume("writes");
  expect(await kernel.agent().call(name, {}, { key: "k", timeoutMs: 2000 })).toMatchObject({ id, replayed: true });
  expect(sends).toBe(1);
});

test("a run with no key that finishes after its caller's process died is not made again by a repeat", async () => {
  const folder = scratch();
  const reading = latch();
  let sends = 0;
  const config = (look) => ({
    operators: [write("pay", () => ++sends), read("look", look)],
    skills: { both: skill({ id: "pay", call: "pay" }, { id: "look", call: "look" }) },
    agents: all,
  });
  const frozen = await openFrozen(
    config(() => never(reading.open())),
    folder,
  );
  void frozen.agent().call("both");
  await reading;
  const kernel = await openKernel(config(), { folder, clock: later() });
  const [{ id }] = (await kernel.calls({ operator: "both" })).results;
  await expect.poll(async () => (await kernel.status(id)).status, { timeout: 10_000 }).toBe("ok");
  expect([codeOf(await kernel.agent().call("both")), sends]).toEqual(["duplicate", 1]);
});

describe("an approval", () => {
  const agent = { ask: ["bank_refund"] };

  test("is not asked for a call that its caller has cancelled", async () => {
    const { refund, kernel } = await withBank({ agent });
    const controller = new AbortController();
    const outcome = refund({ amount: 1 }, { signal: controller.signal });
    controller.abort();
    expect([codeOf(await outcome), await kernel.approvals()]).toEqual(["cancelled", []]);
  });

  test("that nothing took up in time no longer runs", async () => {
    const { refund, kernel, bank, another } = await withBank({ agent });
    const { id } = await refund({ amount: 1 });
    await kernel.close();
    const admin = await another({}, { jobs: false });
    await admin.kernel.approve(id);
    await admin.kernel.close();
    const { support } = await another({}, { clock: movableClock(Date.now() + 21 * 86_400_000) });
    expect([codeOf(await support.status(id, wait)), bank.requests]).toEqual(["expired", []]);
  });

  test.each(["the first call", "a repeat"])("is not collected by %s once its caller has gone", async (who) => {
    const [sent, answered] = [latch(), latch()];
    const onEffect = () => answered.then(sent.open());
    const { refund, kernel, bank } = await withBank({ agent, onEffect });
    const gone = { aborted: false };
    const first = refund({ amount: 1 }, who === "a repeat" ? {} : { ...wait, gone });
    await expect.poll(() => kernel.approvals()).toHaveLength(1);
    const [{ id }] = await kernel.approvals();
    await kernel.approve(id);
    await sent;
    const waiting = who === "a repeat" ? refund({ amount: 1 }, { gone }) : first;
    gone.aborted = true;
    answered.open();
    await waiting;
    expect(await refund({ amount: 1 }, wait)).toMatchObject({ id, status: "ok" });
    expect(bank.effects).toHaveLength(1);
  });
});

describe("what is taken away holds at once", () => {
  test("for a call that waits out a Retry-After", async () => {
    let sends = 0;
    const busy = () => (++sends === 1 ? fail("rejected", { retryAfterMs: 1500 }) : "done");
    const kernel = await openKernel({ operators: [write("pay", busy, { priority: "critical" })], agents: all });
    await kernel.agent().call("pay");
    const waiting = kernel.agent().call("pay");
    await kernel.stop("writes");
    expect([codeOf(await waiting), sends]).toEqual(["denied", 1]);
  });

  test.each([
    ["a disabled operator", (kernel) => kernel.setStatus("pay", "disabled")],
    ["a revoked grant", (kernel, config) => kernel.reload({ ...config, agents: { a: { allow: [] } } })],
  ])("for a call that waits its turn, by %s", async (_, takeAway) => {
    const [sent, done] = [latch(), latch()];
    const config = { operators: [write("pay", () => done.then(sent.open()), { concurrency: 1 })], agents: all };
    const kernel = await openKernel(config);
    const outcomes = times(2, (n) => kernel.agent().call("pay", { n }));
    await sent;
    await takeAway(kernel, config);
    done.open();
    expect((await outcomes).map(codeOf)).toEqual(["ok", "denied"]);
  });

  test.each(["an agent", "a worker"])("for the later steps of a run by %s", async (who) => {
    const [reading, done] = [latch(), latch()];
    let sends = 0;
    const config = {
      operators: [read("look", () => done.then(reading.open())), write("pay", () => ++sends)],
      skills: { both: skill({ id: "look", call: "look" }, { id: "pay", call: "pay" }) },
      agents: all,
    };
    const kernel = await openKernel(config);
    const outcome = (who === "a worker" ? await kernel.agent().spawn() : kernel.agent()).call("both");
    await reading;
    await kernel.reload({ ...config, agents: { a: { ...all.a, deny: ["pay"] } } });
    done.open();
    expect([(await outcome).status, sends]).toEqual(["refused", 0]);
  });
});

test.each([
  ["a read that is running", read, {}],
  ["a write that waits its turn", write, { concurrency: 1 }],
])("a job passes to the next process at a graceful stop, as %s", async (_, define, settings) => {
  const folder = scratch();
  const busy = latch();
  const config = (run) => ({ operators: [define("work", run, settings)], agents: all });
  const before = await openKernel(
    config(() => never(busy.open())),
    { folder },
  );
  void before.agent().call("work");
  await busy;
  const { id } = await before.agent().call("work", { n: 2 }, { background: true });
  await before.close({ graceMs: 0 });
  const after = await openKernel(config(), { folder });
  expect(await after.agent().status(id, wait)).toMatchObject({ status: "ok", data: { n: 2 } });
});

test("an approved call runs, once, when the commit that took it up landed but seemed to fail", async () => {
  const { refund, kernel, support, bank } = await withBank({ agent: { ask: ["bank_refund"] } });
  const { id } = await refund({ amount: 1 });
  const { records } = kernel;
  const transact = records.transact.bind(records);
  let lost = 0;
  records.transact = async (...given) => {
    const value = await transact(...given);
    if (value?.[0] === "taken" && lost++ === 0) throw new Error("The connection broke.");
    return value;
  };
  await kernel.approve(id);
  expect((await support.status(id, { waitMs: 10_000 })).status).toBe("ok");
  expect([lost > 0, bank.effects.length]).toEqual([true, 1]);
});

test.each([read, write])("a run writes nothing that follows from a step whose record was lost (%#)", async (define) => {
  const sent = [];
  let loseNext = false;
  const first = define("first", () => {
    loseNext = sent.push("first") === 1;
    return { n: sent.length };
  });
  const second = write("second", async ({ n }) => {
    const { results } = await kernel.calls({ operator: "first", status: "ok" });
    sent.push(`second after ${n}, with ${results.map(({ output }) => output)} on record`);
  });
  const steps = [
    { id: "first", call: "first" },
    { id: "second", call: "second", with: { n: "${{ steps.first.n }}" } },
  ];
  const kernel = await openKernel({ operators: [first, second], skills: { job: skill(...steps) }, agents: all });
  const transact = kernel.records.transact.bind(kernel.records);
  kernel.records.transact = (...given) => {
    if (!loseNext) return transact(...given);
    loseNext = false;
    return Promise.reject(new Error("The connection broke."));
  };
  const { id } = await kernel.agent().call("job");
  expect((await kernel.agent().status(id, wait)).status).toBe("ok");
  // A read is made again, and a write's ending is offered again.
  const firsts = define === read ? ["first", "first"] : ["first"];
  expect(sent).toEqual([...firsts, `second after ${firsts.length}, with {"n":${firsts.length}} on record`]);
});

test("a write that has only just been sent is in the journal, for another process too", async () => {
  const folder = scratch();
  const other = await openKernel({}, { folder });
  const look = async (_, { id }) => [await other.entry(id), ...(await other.calls({ status: "pending" })).results];
  const kernel = await openKernel({ operators: [write("pay", look)], agents: all }, { folder });
  const { id, data } = await kernel.agent().call("pay", { amount: 1 });
  const pending = { id, status: "pending", reason: "running", input: '{"amount":1}' };
  expect(data).toMatchObject([pending, pending]);
  expect((await other.calls()).results).toMatchObject([{ id, status: "ok" }]);
});

test("a read does not stay pending when the commit that made it a job landed but seemed to fail", async () => {
  const kernel = await openKernel({ operators: [read("slow", (_, { detach }) => detach(60_000))], agents: all });
  const transact = kernel.records.transact.bind(kernel.records);
  kernel.records.transact = async (...given) => {
    const value = await transact(...given);
    if (value?.waited) throw new Error("The connection broke.");
    return value;
  };
  const { id, status } = await kernel.agent().call("slow");
  expect(status).toBe("failed");
  await expect.poll(async () => (await kernel.status(id)).status).toBe("failed");
});

test("a follower hears of a write that lasts", async () => {
  const kernel = await openKernel({ operators: [write("pay", never)], agents: all });
  const { cursor } = await kernel.changes();
  void kernel.agent().call("pay");
  await expect.poll(async () => (await kernel.changes(cursor)).results).toMatchObject([{ status: "pending" }]);
});

test("a process with no room for more jobs still hears that one is cancelled", async () => {
  const folder = scratch();
  const started = [];
  const config = { operators: [read("work", (_, { id }) => never(started.push(id)))], agents: all };
  const leaver = await openKernel(config, { folder, jobs: false });
  await times(600, (n) => leaver.agent().call("work", { n }, { background: true }));
  await openKernel(config, { folder });
  await expect.poll(() => started.length, { timeout: 20_000 }).toBeGreaterThanOrEqual(256);
  await leaver.cancel(started[0]);
  await expect.poll(async () => codeOf(await leaver.status(started[0])), { timeout: 20_000 }).toBe("cancelled");
  expect(started.length).toBeLessThan(600);
});

test("admins hear when a frozen process wakes with the answer to a write that was resolved as failed", async () => {
  const folder = scratch();
  const [sent, woken] = [latch(), latch()];
  const config = { operators: [write("pay", () => woken.then(sent.open()).then(() => "re_1"))], agents: all };
  const frozen = await openFrozen(config, folder);
  const outcome = frozen.agent().call("pay", {}, { key: "k" });
  await sent;
  const kernel = await openKernel(config, { folder, clock: later() });
  const [{ id }] = (await kernel.calls({ status: "unknown" })).results;
  await kernel.resolve(id, "failed");
  woken.open();
  await outcome;
  expect(await frozen.alerts()).toContainEqual(
    expect.objectContaining({ call: id, message: expect.stringContaining("re_1") }),
  );
});

test("a write that a lookup finds is charged its actual cost", async () => {
  const reconcile = { call: "find", with: {}, found: "true" };
  const cost = { usd: { estimate: 1, actual: "result.total" } };
  const operators = [write("buy", never, { timeout: "5ms", cost, reconcile }), read("find", () => ({ total: 7 }))];
  const kernel = await openKernel({ operators, agents: budgeted(10) });
  const { status, id } = await kernel.agent().call("buy");
  expect([status, await spent(kernel), (await kernel.entry(id)).cost.usd]).toEqual(["ok", "7", "7"]);
});

test("a backlog that this process cannot run neither hides its own jobs nor is lost", async () => {
  const folder = scratch();
  let runs = 0;
  const [mine, theirs] = [read("mine"), read("theirs", () => ++runs)];
  const clock = movableClock(Date.now() - 5000);
  const leaver = await openKernel({ operators: [mine, theirs], agents: all }, { folder, jobs: false, clock });
  await times(450, (n) => leaver.agent().call("theirs", { n }, { background: true }));
  const kernel = await openKernel({ operators: [mine], agents: all }, { folder });
  const { id } = await leaver.agent().call("mine", {}, { background: true });
  await expect.poll(async () => (await kernel.status(id)).status, { timeout: 20_000 }).toBe("ok");
  await kernel.add(theirs);
  await expect.poll(() => runs, { timeout: 20_000 }).toBe(450);
});
