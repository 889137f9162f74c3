import { expect, test } from "vitest";
import { metricsText } from "../../src/telemetry/metrics.ts";
import { codeOf, movableClock, never, openKernel, read, times, write } from "../support/kernel.ts";
import { shopApi } from "../support/rest.ts";
import { TOKENS } from "../support/shop.ts";
import { has, startPrometheus } from "./programs.ts";

const agents = { support: { allow: ["*"], confirm: "never" } };

test.runIf(has("prometheus"))("a real Prometheus scrapes calls, latency, approvals, sources and budgets", async () => {
  const odd = 'a "quoted\\ unit';
  const { server, support } = await shopApi({
    operators: { shop_say: { cost: { [odd]: 1 } } },
    budgets: [5, 9].map((limit) => ({ unit: odd, limit })),
  });
  await times(3, (n) => support("POST /v1/operators/shop_echo/call", { n }));
  await support("POST /v1/operators/shop_wipe/call");
  await support("POST /v1/operators/shop_refund/call", { amount: 40 });
  await support("POST /v1/operators/shop_refund/call", { amount: 400 });
  const query = await startPrometheus(server.url, TOKENS.ops);
  await expect.poll(() => query("up"), { timeout: 90_000, interval: 250 }).toMatchObject([{ value: 1 }]);

  const labels = { agent: "support", space: "default" };
  expect(await query('toolkernel_calls_total{operator="shop_echo"}')).toMatchObject([
    { ...labels, status: "ok", value: 3 },
  ]);
  expect(await query('toolkernel_calls_total{status="refused"}')).toMatchObject([{ code: "denied", value: 1 }]);
  expect(await query('toolkernel_call_duration_seconds_bucket{operator="shop_echo",le="+Inf"}')).toMatchObject([
    { value: 3 },
  ]);
  const [median] = await query(
    'histogram_quantile(0.5, toolkernel_call_duration_seconds_bucket{operator="shop_echo"})',
  );
  expect(median.value).toBeGreaterThan(0);
  expect(await query("toolkernel_approvals_waiting")).toMatchObject([{ value: 1 }]);
  expect(await query("toolkernel_source_up")).toMatchObject([{ source: "shop", value: 1 }]);
  expect(await query('toolkernel_budget_used{unit="usd"}')).toMatchObject([{ owner: "agent:support", value: 40 }]);
  expect(await query('toolkernel_budget_limit{owner="space"}')).toMatchObject([{ unit: odd, value: 5 }]);
});

test("made-up names and a huge catalog make no more labels than the ceiling", async () => {
  const operators = Array.from({ length: 520 }, (_, n) => read(`tool${n}`));
  const kernel = await openKernel({ operators, agents });
  await times(300, (n) => kernel.agent().call(`made"up\n${n}`));
  for (const { name } of operators) await kernel.agent().call(name, {});
  const calls = (await metricsText(kernel)).match(/^toolkernel_calls_total.*/gm);
  expect(calls).toHaveLength(501);
  expect(calls[0]).toMatch(/operator="\(unknown\)".* 300$/);
  expect(calls.at(-1)).toMatch(/operator="\(other\)".* 21$/);
});

test("each call is counted once, in the step of time in which it ended, by every process", async () => {
  const clock = movableClock(Date.parse("2030-01-01T10:00:01Z"));
  const operators = [
    read("look"),
    write("pay", () => 1, { cost: { usd: 2.5 } }),
    write("hang", never, { timeout: 10 }),
  ];
  const first = await openKernel({ operators, agents }, { clock });
  const second = await openKernel({ operators, agents }, { clock, folder: first.folder });
  await Promise.all([first.agent().call("pay", { n: 1 }), second.agent().call("pay", { n: 2 })]);
  clock.advance(20 * 60_000);
  const unknown = await first.agent().call("hang", {});
  await first.resolve(unknown.id, "ok");
  expect(codeOf(await second.agent().call("nothing"))).toBe("not_found");
  await second.activity("hour");

  const busy = async (span) =>
    (await first.activity(span)).filter(({ ok, refused, unknown }) => ok + refused + unknown);
  expect(await busy("day")).toMatchObject([
    { at: Date.parse("2030-01-01T10:00Z"), ok: 2, unknown: 0, spent: { usd: 5 } },
    { at: Date.parse("2030-01-01T10:15Z"), ok: 0, unknown: 1, refused: 1 },
  ]);
  expect(await busy("week")).toMatchObject([{ ok: 2, unknown: 1, refused: 1 }]);
  expect(await first.activity("hour")).toHaveLength(60);
  clock.advance(2 * 3_600_000);
  expect(await busy("hour")).toEqual([]);
});
