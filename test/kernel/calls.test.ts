import { once } from "node:events";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { Failure } from "../../src/index.ts";
import { codeOf, latch, movableClock, never, openKernel, read, times, write } from "../support/kernel.ts";

const agents = { a: { token: "token-of-agent-a-0123", allow: ["*"], confirm: "never" }, b: { allow: ["*"] } };
const open = async (operators, config, options) => {
  const kernel = await openKernel({ operators, agents, ...config }, options);
  return { kernel, agent: kernel.agent("a") };
};
const flaky = () => new Failure("The service is restarting.", { code: "unavailable", delivery: "lost" });
const fast = { retry: { backoff: 1 } };

describe("an outcome", () => {
  test.each([
    [undefined, true],
    [[], true],
    [{ results: [], total: 0 }, true],
    [0, false],
    [false, false],
    [{ results: [1] }, false],
  ])("of %j is ok, and empty is %s", async (data, empty) => {
    const { agent } = await open([read("r", () => data)]);
    expect(await agent.call("r")).toMatchObject({ status: "ok", empty });
  });

  test("is empty when the operator's own expression says so", async () => {
    const { agent } = await open([read("r", () => ({ hits: 0 }), { empty: "result.hits == 0" })]);
    expect((await agent.call("r")).empty).toBe(true);
  });

  test.each([new Error("Broken."), "Broken.", null])("is failed, whatever is thrown: %s", async (thrown) => {
    const { agent } = await open([read("r", () => Promise.reject(thrown))]);
    expect(await agent.call("r")).toMatchObject({ status: "failed", error: { code: "tool_error", retryable: false } });
  });

  test("is given even for a result that is not JSON", async () => {
    const circle = {};
    circle.self = circle;
    const { agent } = await open([read("big", () => ({ n: 1n })), read("circle", () => circle)]);
    expect([await agent.call("big"), await agent.call("circle")].map(codeOf)).toEqual(["invalid_output", "too_large"]);
  });
});

describe("input", () => {
  test("that does not fit is refused with the field and what was expected", async () => {
    const input = z.object({ order: z.object({ quantity: z.int() }) });
    const { agent } = await open([read("r", undefined, { input })]);
    expect((await agent.call("r", { order: { quantity: "two" } })).error.message).toMatch(
      /order\.quantity.*expected (number|int)/,
    );
    expect((await agent.call("r", { order: { quantity: 2, admin: true } })).error.message).toMatch(
      /order\.admin.*unknown/,
    );
  });

  test("past the limits of size and nesting is refused", async () => {
    const { agent } = await open([read("r")], { limits: { input: "1kB" } });
    const deep = Array.from({ length: 100_000 }).reduce((inner) => ({ inner }), {});
    expect([await agent.call("r", { text: "é".repeat(600) }), await agent.call("r", deep)].map(codeOf)).toEqual([
      "too_large",
      "too_large",
    ]);
  });

  test("is measured as its JSON, and one that is far too large is not written out to find that", async () => {
    const { agent } = await open([read("r")], { limits: { input: "1kB" } });
    const doubled = Array.from({ length: 50 }).reduce((half) => [half, half], "x");
    const brief = { text: "x".repeat(5000), toJSON: () => "x" };
    const outcomes = [await agent.call("r", { doubled }), await agent.call("r", { brief })];
    expect(outcomes.map(codeOf)).toEqual(["too_large", "ok"]);
  });
});

describe("attempts", () => {
  test("of a read go on after a transient failure, a bounded number of times", async () => {
    let tries = 0;
    const { agent, kernel } = await open([
      read("recovers", () => (++tries < 3 ? Promise.reject(flaky()) : "fine"), fast),
      read("doesNot", () => Promise.reject(flaky()), fast),
      read("broken", () => Promise.reject(new Error("Bad query.")), fast),
      write("write", () => Promise.reject(flaky()), fast),
    ]);
    const seen = [];
    for (const name of ["recovers", "doesNot", "broken", "write"]) {
      const { id, status } = await agent.call(name);
      seen.push([status, (await kernel.entry(id)).attempts]);
    }
    expect(seen).toEqual([
      ["ok", 3],
      ["failed", 3],
      ["failed", 1],
      ["unknown", 1],
    ]);
  });

  test("end at the timeout or the caller's deadline, whichever is first, and the tool hears of it", async () => {
    let heard = 0;
    const hang = (_, { signal }) => once(signal, "abort").then(() => heard++);
    const { agent } = await open([read("short", hang, { timeout: 20 }), read("long", hang)]);
    expect((await agent.call("short")).error).toMatchObject({
      code: "timeout",
      message: expect.stringContaining("20ms"),
    });
    expect((await agent.call("long", {}, { timeoutMs: 500 })).error.message).toContain("deadline");
    expect(heard).toBe(2);
  });

  test("are cancelled through to the tool and its children, and later children do not run", async () => {
    const started = latch();
    const after = latch();
    const { agent } = await open([
      read("child", (_, { signal }) => once(signal, "abort", started.open())),
      read("parent", async (_, { call }) => after.open([await call("child", {}), await call("child", {})])),
    ]);
    const stop = new AbortController();
    const outcome = agent.call("parent", {}, { signal: stop.signal });
    await started;
    stop.abort();
    expect(codeOf(await outcome)).toBe("cancelled");
    expect((await after).map(({ status }) => status)).toEqual(["failed", "refused"]);
  });

  test("stop at an open breaker, which lets one probe through after its cooldown", async () => {
    const clock = movableClock();
    let [tries, healthy] = [0, false];
    const operators = [
      read("r", () => (tries++ < 0 || healthy ? "fine" : Promise.reject(flaky())), { retry: false }),
      read("other"),
    ];
    const { agent } = await open(operators, {}, { clock });
    await times(5, () => agent.call("r"));
    expect(await agent.call("r")).toMatchObject({ status: "refused", error: { code: "unavailable", retryable: true } });
    expect([tries, (await agent.call("other")).status]).toEqual([5, "ok"]);
    clock.advance(6000);
    healthy = true;
    expect((await times(3, () => agent.call("r"))).map(codeOf)).toEqual(["ok", "unavailable", "unavailable"]);
    expect((await agent.call("r")).status).toBe("ok");
  });

  test("of operators that call each other in a circle come to an end", async () => {
    const { agent } = await open([
      read("loop", async (_, { call }) => (await call("loop", {})).error?.code ?? "deeper"),
    ]);
    expect((await agent.call("loop")).status).toBe("ok");
  });
});

describe("what is kept back", () => {
  const customer = { name: "Acme", ssn: "078-05-1120", card: { number: "4242424242424242" } };

  test("omit keeps fields from the caller, in results, partial results and errors", async () => {
    const fail = () =>
      Promise.reject(new Failure(`Cannot bill ${customer.ssn}.`, { partial: customer, details: customer }));
    const { agent, kernel } = await open([
      read("ok", () => [customer], { omit: ["ssn"] }),
      read("fails", fail, { omit: ["ssn"] }),
    ]);
    const outcomes = [await agent.call("ok"), await agent.call("fails")];
    expect(outcomes).toMatchObject([{ data: [{ name: "Acme" }] }, { partial: { name: "Acme" } }]);
    expect(JSON.stringify([outcomes, await kernel.calls()])).not.toContain(customer.ssn);
  });

  test("mask keeps fields from the journal only, even where the tool repeats them", async () => {
    const { agent, kernel } = await open([
      read("r", ({ card }) => ({ note: `Charged ${card.number}.` }), { mask: ["card.number"] }),
    ]);
    expect((await agent.call("r", customer)).data.note).toContain("4242");
    expect((await kernel.calls()).results).toMatchObject([{ input: expect.stringContaining("Acme") }]);
    expect(JSON.stringify(await kernel.calls())).not.toContain("42424242");
  });

  test("a field that is named like a credential is masked without being asked", async () => {
    const { agent, kernel } = await open([read("r", (input) => ({ text: JSON.stringify(input) }))]);
    await agent.call("r", { user: "u", password: 'hunter"two', accessToken: "x".repeat(400) });
    const [{ input, output }] = (await kernel.calls()).results;
    expect(`${input} ${output}`).not.toMatch(/hunter|two|xxx/);
  });

  test("a secret is scrubbed from results, errors, progress and the journal", async () => {
    const { token } = agents.a;
    const leak = (input, { progress }) => {
      progress({ progress: 1, message: token });
      return input.fail ? Promise.reject(new Error(token)) : { [token]: Buffer.from(`x:${token}`).toString("base64") };
    };
    const { agent, kernel } = await open([read("r", leak)]);
    const seen = [];
    const onProgress = (update) => seen.push(update);
    seen.push(
      await agent.call("r", { token }, { onProgress }),
      await agent.call("r", { fail: true }),
      await agent.call(token),
      await kernel.calls(),
    );
    expect(JSON.stringify(seen)).not.toContain(token);
    expect(JSON.stringify(seen)).not.toContain(Buffer.from(`x:${token}`).toString("base64").slice(4, -4));
  });
});

test("a result of 10 MB is cut, says so, and can be paged whole by its caller only", async () => {
  const rows = Array.from({ length: 100_000 }, (_, id) => ({ id, text: `${"word ".repeat(17)}😀` }));
  const { agent, kernel } = await open([read("r", () => ({ rows, total: rows.length }))]);
  const outcome = await agent.call("r", {}, { cut: true });
  expect(Buffer.byteLength(JSON.stringify(outcome))).toBeLessThan(500_000);
  expect(outcome).toMatchObject({ data: { total: 100_000 }, warnings: [expect.stringContaining("toolkernel_page")] });
  const pages = await times(outcome.cut.pages, (n) =>
    agent.call("toolkernel_page", { id: outcome.id, page: n + 1 }, { cut: true }),
  );
  expect(pages.map(({ data }) => data.text).join("") === JSON.stringify({ rows, total: rows.length })).toBe(true);
  expect(codeOf(await kernel.agent("b").call("toolkernel_page", { id: outcome.id, page: 1 }))).toBe("not_found");
});

describe("a background call", () => {
  test("is a job with progress and a final result", async () => {
    const finish = latch();
    const { agent } = await open([
      read("long", (_, { progress }) => finish.then(() => "done", progress({ progress: 1, total: 2 }))),
    ]);
    const { id, reason } = await agent.call("long", {}, { background: true });
    expect(reason).toBe("running");
    await expect.poll(async () => (await agent.status(id)).progress).toEqual({ progress: 1, total: 2 });
    finish.open();
    expect((await agent.status(id, { waitMs: 30_000 })).data).toBe("done");
  });

  test("can be cancelled by its id", async () => {
    const { agent } = await open([read("long", never)]);
    const { id } = await agent.call("long", {}, { background: true });
    await agent.cancel(id);
    expect(codeOf(await agent.status(id, { waitMs: 30_000 }))).toBe("cancelled");
  });
});

test("closing lets calls in flight finish, and refuses new ones", async () => {
  const finish = latch();
  const { agent, kernel } = await open([write("w", () => finish)]);
  const inFlight = agent.call("w");
  await expect.poll(async () => (await kernel.calls()).total).toBe(1);
  const closed = kernel.close();
  await expect.poll(async () => codeOf(await agent.call("w", { late: true }, { timeoutMs: 1 }))).toBe("unavailable");
  finish.open("done");
  expect((await inFlight).data).toBe("done");
  await closed;
  expect(await agent.call("w")).toMatchObject({ status: "refused", error: { code: "unavailable" } });
});

test("usage counts calls, errors and latency", async () => {
  const { agent, kernel } = await open([read("r", ({ fail }) => (fail ? Promise.reject(new Error("No.")) : 1))]);
  await times(8, (n) => agent.call("r", { fail: n < 2 }));
  const usage = (await kernel.usage()).get("r");
  expect(usage).toMatchObject({ calls: 8, errors: 2, errorRate: 0.25 });
  expect(usage.p95Ms).toBeGreaterThanOrEqual(usage.p50Ms);
});

test("a warning that keeps coming is logged once", async () => {
  const { kernel } = await open([]);
  for (let n = 0; n < 100; n++) kernel.log.warn("The same thing.");
  expect(kernel.logs).toHaveLength(1);
});
