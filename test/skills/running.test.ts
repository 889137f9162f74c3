import { describe, expect, test } from "vitest";
import * as z from "zod";
import { parseJson, stringifyJson } from "../../src/core/json.ts";
import { defineChain, defineSkill, Failure, orValue } from "../../src/index.ts";
import { latch, openKernel, read } from "../support/kernel.ts";
import { fails, gate, invoices, job, runJob, shop } from "./shop.ts";

describe("a skill", () => {
  test("maps data between steps, and an integer stays an integer", async () => {
    const { outcome } = await runJob(
      `
      - { id: open, call: list, with: { customer: "\${{ input.customer }}" }, expect: size(result.invoices) > 0 }
      - id: pay
        call: refund
        with:
          invoice: \${{ steps.open.invoices[0].id }}
          cents: \${{ steps.open.invoices[0].cents + input.extra }}`,
      {
        more: "input: { properties: { customer: { type: string }, extra: { type: integer, default: 1 } }, required: [customer] }",
        input: { customer: "c" },
      },
    );
    expect(outcome).toMatchObject({ status: "ok", data: { id: "re_in_1", cents: 2000 } });
  });

  test("journals a read that has ended while a later step is still running", async () => {
    const finish = latch();
    const steps = [
      { id: "a", call: "quick" },
      { id: "b", call: "slow", after: ["a"] },
    ];
    const kernel = await openKernel({
      operators: [read("quick"), read("slow", () => finish.then(() => "done"))],
      skills: { both: { description: "Two reads.", steps } },
      agents: { a: { allow: ["*"] } },
    });
    const journaled = new Promise((resolve) => kernel.on("entry", (entry) => entry.step === "a" && resolve(entry)));
    const outcome = kernel.agent().call("both");
    expect(await journaled).toMatchObject({ operator: "quick", status: "ok" });
    finish.open();
    expect((await outcome).data).toBe("done");
  });

  test("passes a 64-bit id from step to step with every digit", async () => {
    const { outcome } = await runJob(
      `
      - { id: a, call: echo, with: "\${{ input }}" }
      - { id: b, call: echo, forEach: steps.a.ids, with: { id: "\${{ item }}" } }`,
      { more: "input: { type: object }", input: parseJson('{"ids":[9007199254740993]}') },
    );
    expect(stringifyJson(outcome.data)).toBe('[{"id":9007199254740993}]');
  });

  test("leaves out a declared optional field, but never sends a call that lacks a misspelt one", async () => {
    const { outcome, calls } = await runJob(`
      - { id: open, call: list, with: { customer: c } }
      - { id: a, call: look, with: { tag: a, note: "\${{ steps.open.invoices[0].note }}" } }
      - { id: loose, call: echo, with: { note: x } }
      - { id: b, call: mark, with: { tag: b, note: "\${{ steps.loose.noet }}" } }`);
    expect(outcome).toMatchObject({ status: "failed", error: { code: "step_failed", details: { step: "b" } } });
    expect(outcome.partial.a).toEqual({ tag: "a" });
    expect(calls).not.toContain("b");
  });

  test("runs independent reads together, and a write only after everything above it", async () => {
    const [first, second] = [gate(), gate()];
    const slow = (own, other) => async (given) => {
      own.open();
      await other.opened;
      return given;
    };
    const { outcome, calls } = await runJob(
      `
      - { id: a, call: look, with: { tag: a } }
      - { id: b, call: look, with: { tag: b } }
      - { id: c, call: mark, with: { tag: c } }
      - { id: d, call: mark, with: { tag: d } }
      - { id: e, call: look, with: { tag: e } }`,
      { on: { a: slow(first, second), b: slow(second, first) } },
    );
    expect(outcome.status).toBe("ok");
    expect(calls).toEqual(["a", "b", "c", "d", "e"]);
  });

  test("lets a write pass another only when it says parallel", async () => {
    const passed = gate();
    const on = { a: (given) => passed.opened.then(() => given), b: () => passed.open() };
    const { outcome } = await runJob(
      "[{ id: a, call: mark, with: { tag: a } }, { id: b, call: mark, with: { tag: b }, parallel: true }]",
      { on },
    );
    expect(outcome.status).toBe("ok");
  });

  test("skips a step whose when is false, and later steps can tell", async () => {
    const { outcome, calls } = await runJob("[{ id: a, call: mark, with: { tag: a }, when: 1 > 2 }]", {
      more: 'return: { ran: "${{ has(steps.a) }}", tag: "${{ steps.a.tag }}" }',
    });
    expect([outcome.data, calls]).toEqual([{ ran: false }, []]);
  });

  test("keeps forEach within its concurrency, and its results in the order of the items", async () => {
    let [running, most] = [0, 0];
    const full = gate();
    async function echo(given) {
      most = Math.max(most, ++running);
      if (running === 3) full.open();
      await full.opened;
      await new Promise((resolve) => setTimeout(resolve, 10 - given.n));
      running--;
      return given;
    }
    const { outcome } = await runJob(
      '[{ id: each, call: echo, forEach: [0, 1, 2, 3, 4, 5, 6], when: item != 4, concurrency: 3, with: { n: "${{ item }}" } }]',
      { on: { echo } },
    );
    expect(outcome.data).toEqual([0, 1, 2, 3, null, 5, 6].map((n) => (n === null ? n : { n })));
    expect(most).toBe(3);
  });

  test("makes a write for each item, even for items that are alike", async () => {
    const { outcome, calls } = await runJob(
      '[{ id: each, call: mark, forEach: [a, a, a], concurrency: 3, with: { tag: "${{ item }}" } }]',
    );
    expect([outcome.status, calls]).toEqual(["ok", ["a", "a", "a"]]);
  });

  test("reports progress, and appears in the journal with its steps", async () => {
    const kernel = await shop().open(
      job(
        '[{ id: a, call: look, with: { tag: a } }, { id: b, call: mark, forEach: [x, y], with: { tag: "${{ item }}" } }]',
      ),
    );
    const seen = [];
    const { id } = await kernel
      .agent()
      .call("job", {}, { onProgress: ({ progress, total }) => seen.push(progress / total) });
    expect(seen).toEqual([0.5, 0.75, 1]);
    const { results } = await kernel.calls({ parent: id, order: "oldest" });
    expect(results.map(({ step, status }) => `${step} ${status}`)).toEqual(["a ok", "b[0] ok", "b[1] ok"]);
    expect(kernel.catalog.get("job")).toMatchObject({ effect: "write", uses: ["look", "mark"] });
  });

  test("keeps a field that its step masks out of its own journal entry", async () => {
    const { open, operators } = shop();
    const masked = operators.map((each) => (each.name === "mark" ? { ...each, mask: ["note"] } : each));
    const kernel = await open({
      ...job('[{ id: a, call: mark, with: "${{ input }}" }]', "input: { type: object }"),
      operators: masked,
    });
    expect((await kernel.agent().call("job", { tag: "a", note: "4242-4242" })).status).toBe("ok");
    expect(JSON.stringify(await kernel.calls())).not.toContain("4242-4242");
  });
});

describe("a step that fails", () => {
  const threeWrites = (onError) => `
    - { id: a, call: mark, with: { tag: a } }
    - { id: b, call: mark, with: { tag: b }, onError: ${onError} }
    - { id: c, call: mark, with: { tag: c } }`;
  const on = { b: fails("Out of stock.") };

  test("ends the run, which names it and carries the results so far", async () => {
    const { outcome, calls } = await runJob(threeWrites("abort"), { on });
    expect(outcome).toMatchObject({
      status: "failed",
      error: { code: "tool_error", retryable: false, details: { step: "b" } },
    });
    expect(outcome.error.message).toMatch(/Step b \(mark\) of job failed: .*Out of stock/);
    expect([outcome.partial, calls]).toEqual([{ a: { tag: "a" } }, ["a", "b"]]);
  });

  test("can be skipped, with a warning", async () => {
    const { outcome, calls } = await runJob(threeWrites("skip"), { on });
    expect(outcome).toMatchObject({
      status: "ok",
      warnings: [expect.stringContaining("Step b failed and was skipped")],
    });
    expect(calls).toEqual(["a", "b", "c"]);
  });

  test("goes to its handler, after which the run fails or takes the handler's result", async () => {
    const handler = 'call: look, with: { tag: handler, note: "${{ failed.input.tag }} ${{ error.code }}" }';
    const aborted = await runJob(threeWrites(`{ ${handler} }`), { on });
    expect([aborted.outcome.status, aborted.calls]).toEqual(["failed", ["a", "b", "handler"]]);
    const continued = await runJob(threeWrites(`{ ${handler}, next: continue }`), {
      on,
      more: "return: ${{ steps.b.note }}",
    });
    expect([continued.outcome.data, continued.calls]).toEqual(["b tool_error", ["a", "b", "handler", "c"]]);
  });

  test.each([
    ["a read", "look", fails("No."), 3],
    ["an idempotent write", "put", fails("No."), 3],
    [
      "a write that never left",
      "mark",
      () => Promise.reject(new Failure("Down.", { code: "unavailable", delivery: "unsent" })),
      3,
    ],
    ["a write that may have done part of its work", "mark", fails("No."), 1],
  ])("is retried only where that is safe: %s", async (_, call, run, times) => {
    const { calls } = await runJob(
      `[{ id: a, call: ${call}, with: { tag: a }, onError: { retry: 2, backoff: 1ms } }]`,
      { on: { a: run } },
    );
    expect(calls).toHaveLength(times);
  });

  test("polls a read until its expect holds, and never repeats a write for one", async () => {
    const step = (call) =>
      `[{ id: a, call: ${call}, with: { tag: a }, expect: result.note == 'done', onError: { retry: 5, backoff: 1ms } }]`;
    const eventually = (notes) => ({ a: () => ({ tag: "a", note: notes.shift() }) });
    const read = await runJob(step("look"), { on: eventually(["no", "no", "done"]) });
    expect([read.outcome.status, read.calls.length]).toEqual(["ok", 3]);
    const write = await runJob(step("mark"), { on: eventually(["no", "done"]) });
    expect(write.outcome).toMatchObject({ status: "failed", partial: { a: { note: "no" } } });
    expect(write.calls).toHaveLength(1);
  });

  test("stops a forEach, whose partial result shows which items were written", async () => {
    const { outcome, calls } = await runJob(
      '[{ id: each, call: mark, forEach: [a, b, c], with: { tag: "${{ item }}" } }]',
      { on },
    );
    expect(outcome).toMatchObject({
      error: { details: { step: "each", item: "each[1]" } },
      partial: { each: [{ tag: "a" }] },
    });
    expect(calls).toEqual(["a", "b"]);
  });

  test("frees the run's key only while nothing has been written", async () => {
    let broken = true;
    const flaky = { b: () => (broken ? fails("No.")() : undefined) };
    const steps = (first) =>
      `[{ id: a, call: ${first}, with: { tag: a } }, { id: b, call: look, with: { tag: b }, after: a }, { id: c, call: mark, with: { tag: c } }]`;
    for (const [first, again] of [
      ["look", "ok"],
      ["mark", "failed"],
    ]) {
      const agent = (await shop(flaky).open(job(steps(first)))).agent();
      broken = true;
      expect((await agent.call("job", {}, { key: "k" })).status).toBe("failed");
      broken = false;
      expect((await agent.call("job", {}, { key: "k" })).status).toBe(again);
    }
  });
});

describe("chains", () => {
  const chains = `
chains:
  inner: { description: Two looks., steps: [look, look] }
  outer: { description: Looks and marks., steps: [inner, mark], onError: echo }`;

  test("hand each output to the next stage, and nest", async () => {
    const agent = (await shop({ a: ({ note }) => ({ tag: "a", note: `${note}+` }) }).open(chains)).agent();
    expect((await agent.call("outer", { tag: "a", note: "" })).data).toEqual({ tag: "a", note: "+++" });
    expect((await agent.call("outer", { tga: "a" })).error.code).toBe("invalid_input");
  });

  test("tell their handler which stage failed, and fail with what the stages before it gave", async () => {
    const heard = [];
    const on = { a: () => ({ tag: "b" }), b: fails("Bad row."), echo: (given) => heard.push(given) };
    const outcome = await (await shop(on).open(chains)).agent().call("outer", { tag: "a" });
    expect(outcome).toMatchObject({
      status: "failed",
      error: { details: { step: "inner" } },
      partial: { inner: { look: { tag: "b" } } },
    });
    expect(heard[0]).toMatchObject({
      step: "inner",
      input: { tag: "a" },
      error: { message: expect.stringContaining("Bad row.") },
    });
  });
});

test("the TypeScript builder makes skills and chains for the same engine", async () => {
  const { open, operators } = shop();
  const [list, refund, look, mark] = operators;
  const twice = defineChain({ name: "twice", description: "Looks, then marks." }).pipe(look).pipe(mark).build();
  const all = defineSkill({
    name: "all",
    description: "Refunds all.",
    input: z.object({ customer: z.string().default("c") }),
  })
    .step("open", list, ({ input }) => input, { expect: "size(result.invoices) > 0" })
    .forEach(
      "paid",
      ({ steps }) => steps.open.invoices,
      refund,
      ({ item }) => ({ invoice: item.id, cents: item.cents }),
    )
    .step("note", twice, ({ input, steps }) => ({
      tag: `for ${input.customer}`,
      note: orValue(steps.open.invoices[0].po, "none"),
    }))
    .returns(({ steps }) => ({ paid: steps.paid, note: steps.note }));
  const kernel = await open({ skills: [all], chains: [twice] });
  expect((await kernel.agent().call("all", {})).data).toEqual({
    paid: invoices.map(({ id, cents }) => ({ id: `re_${id}`, cents })),
    note: { tag: "for c", note: "none" },
  });
});
