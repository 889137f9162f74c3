import { describe, expect, test } from "vitest";
import { Rejection } from "../../src/index.ts";
import { codeOf, latch, movableClock, openKernel, read, times, write } from "../support/kernel.ts";
import { withBank } from "./setup.ts";

const DAY = 86_400_000;
const byRequest = { idempotency: { key: "input.body.requestId", resource: "result.id" } };

describe("a write with a key", () => {
  test("made 20 times at once, from two kernels on one file, has one effect", async () => {
    const first = await withBank();
    const second = await first.another();
    const outcomes = await times(20, (n) => [first, second][n % 2].refund({ amount: 5 }, { key: "k" }));
    expect(first.bank.effects).toHaveLength(1);
    expect(new Set(outcomes.map(({ id, status, data }) => `${id} ${status} ${data.id}`)).size).toBe(1);
    expect(outcomes.filter(({ replayed }) => replayed)).toHaveLength(19);
    expect(await first.spent()).toBe("5");
    expect((await first.kernel.calls()).results.filter(({ replayOf }) => replayOf)).toHaveLength(19);
  });

  test("is replayed whatever the order of its fields, and conflicts with other arguments", async () => {
    const { refund, bank } = await withBank();
    await refund({ amount: 5, requestId: "a" }, { key: "k" });
    expect(await refund({ requestId: "a", amount: 5 }, { key: "k" })).toMatchObject({ status: "ok", replayed: true });
    expect(codeOf(await refund({ requestId: "a", amount: 6 }, { key: "k" }))).toBe("key_conflict");
    expect(bank.effects).toHaveLength(1);
  });

  test("belongs to its agent, for seven days", async () => {
    const clock = movableClock();
    const { refund, kernel, bank } = await withBank({ clock });
    await refund({ amount: 5 }, { key: "k" });
    expect(
      (await kernel.agent("sales").call("bank_refund", { body: { amount: 5 } }, { key: "k" })).replayed,
    ).toBeUndefined();
    clock.advance(6 * DAY);
    expect((await refund({ amount: 5 }, { key: "k" })).replayed).toBe(true);
    clock.advance(2 * DAY);
    expect((await refund({ amount: 5 }, { key: "k" })).replayed).toBeUndefined();
    expect(bank.effects).toHaveLength(3);
  });

  test("shares one rejection among copies that arrive together, and is then free", async () => {
    const { refund, bank, spent } = await withBank();
    bank.faults.push("400");
    const outcomes = await times(10, () => refund({ amount: 5 }, { key: "k" }));
    expect(outcomes.map(({ status }) => status)).toEqual(Array(10).fill("failed"));
    expect(bank.requests).toHaveLength(1);
    expect(await spent()).toBe("0");
    expect((await refund({ amount: 7 }, { key: "k" })).status).toBe("ok");
  });

  test("is refused when the key is empty", async () => {
    const { refund } = await withBank();
    expect(codeOf(await refund({ amount: 5 }, { key: " " }))).toBe("invalid_input");
  });
});

describe("a business key", () => {
  test("holds across agents and callers' keys, and gives another agent no data", async () => {
    const { refund, kernel, bank } = await withBank({ refund: byRequest });
    const body = { requestId: "t1", amount: 5 };
    const first = await refund(body, { key: "one" });
    expect(await refund(body, { key: "two" })).toMatchObject({ id: first.id, replayed: true, resource: "re_1" });
    expect(codeOf(await refund({ requestId: "t2", amount: 5 }, { key: "two" }))).toBe("key_conflict");
    const other = await kernel.agent("sales").call("bank_refund", { body });
    expect(codeOf(other)).toBe("duplicate");
    expect(JSON.stringify(other)).not.toMatch(new RegExp(`re_1|${first.id}`));
    expect(bank.effects).toHaveLength(1);
    expect((await kernel.calls({ resource: "re_1" })).results.map(({ id }) => id)).toContain(first.id);
  });

  test("outlives the stored result and the journal", async () => {
    const clock = movableClock();
    const { refund, kernel, bank } = await withBank({ refund: byRequest, clock });
    await refund({ requestId: "t1", amount: 5 });
    clock.advance(400 * DAY);
    await expect.poll(async () => (await kernel.calls()).total).toBe(0);
    expect(await refund({ requestId: "t1", amount: 5 })).toMatchObject({
      status: "ok",
      replayed: true,
      resource: "re_1",
      data: null,
    });
    expect(bank.effects).toHaveLength(1);
  });

  test("ends at its ttl", async () => {
    const clock = movableClock();
    const { refund, bank } = await withBank({
      refund: { idempotency: { key: "input.body.requestId", ttl: "1h" } },
      clock,
    });
    await refund({ requestId: "t1", amount: 5 });
    clock.advance(3_700_000);
    await refund({ requestId: "t1", amount: 5 });
    expect(bank.effects).toHaveLength(2);
  });

  test.each([{}, { requestId: "" }])("that evaluates to nothing refuses the call: %o", async (body) => {
    const { refund, bank } = await withBank({ refund: byRequest });
    expect((await refund({ ...body, amount: 5 })).error.message).toContain("input.body.requestId");
    expect(bank.requests).toEqual([]);
  });
});

describe("a write whose answer is lost", () => {
  test.each(["500", "hang", "reset"])("after %s is unknown, and is never sent again blind", async (fault) => {
    const { refund, bank, spent, kernel } = await withBank({ refund: fault === "hang" ? { timeout: "1s" } : {} });
    const lost = await refund({ amount: 5, fault }, { key: "k" });
    expect(lost).toMatchObject({ status: "unknown", error: { retryable: false } });
    expect(await refund({ amount: 5, fault }, { key: "k" })).toMatchObject({ status: "unknown", id: lost.id });
    await expect.poll(() => bank.effects).toHaveLength(1);
    expect(await spent()).toBe("5");
    expect((await kernel.calls({ status: "unknown" })).total).toBe(1);
    expect(await kernel.alerts()).toContainEqual(expect.objectContaining({ type: "unknown", call: lost.id }));
  });

  test("keeps its key for as long as it is undecided", async () => {
    const clock = movableClock();
    const { refund, bank } = await withBank({ clock });
    await refund({ amount: 5, fault: "500" }, { key: "k" });
    clock.advance(90 * DAY);
    expect((await refund({ amount: 5, fault: "500" }, { key: "k" })).status).toBe("unknown");
    expect(bank.effects).toHaveLength(1);
  });

  test("resolved as ok is replayed, and resolved as failed may be made again", async () => {
    const { refund, bank, kernel, spent } = await withBank({ refund: byRequest });
    bank.faults.push("500", "503 first");
    const [made, notMade] = [await refund({ requestId: "a", amount: 5 }), await refund({ requestId: "b", amount: 7 })];
    await kernel.resolve(made.id, "ok", { by: "ops", data: { id: "re_1" } });
    await kernel.resolve(notMade.id, "failed", { by: "ops" });
    await expect(kernel.resolve(made.id, "failed")).rejects.toMatchObject({ code: "conflict" });
    expect(await spent()).toBe("5");
    expect(await refund({ requestId: "a", amount: 5 })).toMatchObject({
      status: "ok",
      replayed: true,
      resource: "re_1",
    });
    expect(await refund({ requestId: "b", amount: 7 })).toMatchObject({ status: "ok", data: { id: "re_2" } });
    expect((await kernel.entry(made.id)).events).toContainEqual(
      expect.objectContaining({ type: "resolved", by: "ops" }),
    );
  });

  test("is settled by a reconcile lookup that finds it, and stays unknown when that finds nothing", async () => {
    const reconcile = {
      call: "bank_findRefunds",
      with: { requestId: "${{ input.body.requestId }}" },
      found: "size(result.results) > 0",
      result: "result.results[0]",
    };
    const { refund, bank, support } = await withBank({ refund: { ...byRequest, reconcile } });
    expect(await refund({ requestId: "a", amount: 5, fault: "500" })).toMatchObject({ status: "ok", resource: "re_1" });
    const late = await refund({ requestId: "b", amount: 5, fault: "503 first" });
    expect(late.status).toBe("unknown");
    bank.effects.push({ id: "re_late", requestId: "b" });
    await expect.poll(() => support.status(late.id)).toMatchObject({ status: "ok", data: { id: "re_late" } });
  });

  test("is tried again under the same upstream key when the config says that is safe", async () => {
    const { refund, bank } = await withBank({ refund: { idempotency: { header: "Idempotency-Key" }, retry: 1 } });
    bank.faults.push("500", "500");
    const lost = await refund({ amount: 5 }, { key: "k" });
    expect(lost.status).toBe("unknown");
    expect(await refund({ amount: 5 }, { key: "k" })).toMatchObject({ status: "ok", id: lost.id });
    expect(bank.requests).toHaveLength(3);
    expect([...new Set(bank.requests.map(({ key }) => key))]).toEqual([expect.stringMatching(/^.{20,}$/)]);
  });

  test("stays unknown when a later attempt is rejected", async () => {
    const { refund, bank } = await withBank({ refund: { idempotent: true, retry: 1 } });
    bank.faults.push("500", "400");
    expect((await refund({ amount: 5 }, { key: "k" })).status).toBe("unknown");
  });

  test("is unknown when it is cancelled after it was sent", async () => {
    const stop = new AbortController();
    const { refund } = await withBank({ onEffect: () => stop.abort() });
    expect(await refund({ amount: 5, fault: "hang" }, { signal: stop.signal })).toMatchObject({
      status: "unknown",
      error: { code: "cancelled" },
    });
  });
});

describe("a write that the tool reports as failed", () => {
  test("keeps its key and reservation until an admin releases them", async () => {
    const { refund, bank, kernel, spent } = await withBank();
    bank.faults.push("409");
    const failed = await refund({ amount: 5 }, { key: "k" });
    expect(await refund({ amount: 5 }, { key: "k" })).toMatchObject({
      status: "failed",
      id: failed.id,
      replayed: true,
    });
    expect(await spent()).toBe("5");
    await kernel.release(failed.id);
    expect(await spent()).toBe("0");
    expect((await refund({ amount: 5 }, { key: "k" })).status).toBe("ok");
  });

  test("frees them when rejectedWhen, or a code operator, says that nothing was done", async () => {
    const { refund, bank } = await withBank({ refund: { rejectedWhen: "error.status == 409" } });
    bank.faults.push("409");
    await refund({ amount: 5 }, { key: "k" });
    expect((await refund({ amount: 5 }, { key: "k" })).status).toBe("ok");

    let runs = 0;
    const picky = write("picky", () => Promise.reject(new Rejection(`No, ${++runs}.`)));
    const agent = (await openKernel({ operators: [picky], agents: { a: { allow: ["picky"] } } })).agent();
    await agent.call("picky", {}, { key: "k" });
    expect((await agent.call("picky", {}, { key: "k" })).error.message).toBe("No, 2.");
  });

  test("is refused, with its key free, when the service cannot be reached", async () => {
    const { refund, bank, spent } = await withBank({ refund: { retry: false } });
    await bank.close();
    expect(await refund({ amount: 5 }, { key: "k" })).toMatchObject({
      status: "refused",
      error: { code: "unavailable", retryable: true },
    });
    expect(codeOf(await refund({ amount: 6 }, { key: "k" }))).toBe("unavailable");
    expect(await spent()).toBe("0");
  });
});

describe("a write with no key", () => {
  test("is a new call each time, unless its twin is still running", async () => {
    const held = latch();
    const { refund, bank } = await withBank({ onEffect: () => held });
    const first = refund({ amount: 5 });
    await expect.poll(() => bank.effects).toHaveLength(1);
    const twin = await refund({ amount: 5 });
    held.open();
    expect(twin).toMatchObject({
      status: "refused",
      error: { code: "duplicate", details: { call: (await first).id } },
    });
    expect((await refund({ amount: 5 })).status).toBe("ok");
    expect(bank.effects).toHaveLength(2);
  });

  test("is a duplicate for ten minutes after its twin ended unknown", async () => {
    const clock = movableClock();
    const { refund, bank } = await withBank({ clock });
    bank.faults.push("500");
    await refund({ amount: 5 });
    expect(codeOf(await refund({ amount: 5 }))).toBe("duplicate");
    clock.advance(601_000);
    expect((await refund({ amount: 5 })).status).toBe("ok");
  });

  test("is a duplicate after its twin's caller had gone, and that result can be looked up", async () => {
    const gone = { aborted: false };
    const { refund, support } = await withBank({ onEffect: () => Object.assign(gone, { aborted: true }) });
    await refund({ amount: 5 }, { gone });
    const { error } = await refund({ amount: 5 });
    expect(await support.call("toolkernel_status", { id: error.details.call })).toMatchObject({
      status: "ok",
      data: { id: "re_1" },
    });
  });

  test("is not guarded under idempotency: off", async () => {
    const { refund, bank } = await withBank({ refund: { idempotency: "off" } });
    await times(5, () => refund({ amount: 5 }));
    expect(bank.effects).toHaveLength(5);
  });
});

test("a write that succeeded with invalid output is ok with a warning, where a read fails", async () => {
  const output = { type: "object", properties: { id: { type: "string" } }, required: ["id"] };
  const operators = [write("w", () => ({ id: 1 }), { output }), read("r", () => ({ id: 1 }), { output })];
  const agent = (await openKernel({ operators, agents: { a: { allow: ["w", "r"] } } })).agent();
  expect(await agent.call("w")).toMatchObject({ status: "ok", warnings: [expect.stringContaining("do not repeat")] });
  expect(await agent.call("r")).toMatchObject({
    status: "failed",
    error: { code: "invalid_output", message: expect.stringContaining("id") },
  });
});
