import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";
import { createKernel } from "../../src/app/kernel.ts";
import { defineOperator } from "../../src/core/define.ts";
import { boundaryCases, boundaryTests, toJUnit } from "../../src/review/testing.ts";
import { run } from "../support/command-line.ts";
import { openKernel, write } from "../support/kernel.ts";
import { root, scratch } from "../support/paths.ts";

vi.setConfig({ testTimeout: 180_000 });

const server = join(root, "test/fixtures/seeded-fault-server.js");
const SEARCH = "notes_search_notes";

async function open(config) {
  const kernel = await createKernel(config, { folder: scratch(), log() {}, startMs: 60_000 });
  onTestFinished(() => kernel.close());
  return kernel;
}

async function notes(fault = "", config = {}) {
  const writes = join(scratch(), "writes");
  const sources = { notes: { command: process.execPath, args: [server, fault], env: { WRITES: writes } } };
  return { kernel: await open({ sources, ...config }), wrote: () => existsSync(writes) };
}

const failures = (results) => results.filter(({ status }) => status === "failed");

test("a sound server passes a case of every kind, and is sent no write", async () => {
  const { kernel, wrote } = await notes();
  const results = await boundaryTests(kernel);
  expect(failures(results)).toEqual([]);
  expect(new Set(results.filter(({ status }) => status === "passed").map(({ kind }) => kind)).size).toBe(15);
  expect(results.filter(({ operator, status }) => operator === SEARCH && status !== "passed")).toEqual([]);
  expect(wrote()).toBe(false);
  const { results: entries } = await kernel.calls({ limit: 1000 });
  expect(new Set(entries.map(({ agent, effect }) => `${agent} ${effect}`))).toEqual(new Set(["(test) read"]));
});

test("writes are sent only when asked for, by name, and never past the stop switch", async () => {
  const { kernel, wrote } = await notes();
  await expect(boundaryTests(kernel, { writes: true })).rejects.toThrow(/named/);
  await kernel.stop("writes");
  await boundaryTests(kernel, { names: ["notes_save_note"], writes: true });
  expect(wrote()).toBe(false);
  await kernel.resume("writes");
  const results = await boundaryTests(kernel, { names: ["notes_save_note"], writes: true });
  expect(results.filter(({ status }) => status !== "passed")).toEqual([]);
  expect(wrote()).toBe(true);
});

test("a live write is on record before it is sent, and keeps within the Space's budgets", async () => {
  const recorded = [];
  const run = async (_, { id }) => recorded.push((await kernel.entry(id)).status);
  const input = { type: "object", properties: { note: { type: "string" } } };
  const operators = [write("pay", run, { input, cost: { usd: 1 } })];
  const kernel = await openKernel({ operators, budgets: [{ unit: "usd", limit: 2 }] });
  const results = await boundaryTests(kernel, { names: ["pay"], writes: true });
  expect([recorded, failures(results)]).toEqual([["pending", "pending"], []]);
  expect((await kernel.calls({ status: "ok" })).results).toMatchObject([{ agent: "(test)" }, { agent: "(test)" }]);
  expect(results.some(({ status, message }) => status === "skipped" && message.includes("over_budget"))).toBe(true);
});

test.each([
  ["takes-missing", "required", /took a call with no query/],
  ["demands-optional", "required", /demands limit/],
  ["breaks-output", "required", /results\[0\].id: expected an integer/],
  ["throws-on-optional", "optional", /exception escaped/],
  ["takes-wrong-type", "wrong-type", /took the wrong type in query/],
  ["throws-on-wrong-type", "wrong-type", /exception escaped/],
  ["takes-extra", "extra-field", /took an unknown field/],
  ["garbles-unicode", "unicode", /garbled/],
  ["crashes-on-unicode", "unicode", /crashed/],
  ["crashes-on-large", "large", /crashed/],
  ["errs-on-empty", "empty", /reported as an error/],
  ["null-on-empty", "empty", /results: expected an array, got null/],
  ["throws-on-several", "multiple", /exception escaped/],
  ["ignores-limit", "multiple", /3 results for a limit of 2/],
  ["fails-on-repeat", "retry", /second time/],
  ["crashes-on-cancel", "cancellation", /After a cancellation/],
  ["hangs", "required", /timeout/],
  ["duplicates", "duplicate", /made "id":3, and then "id":4/],
])("a server that %s fails a case of the kind %s", async (fault, kind, message) => {
  const { kernel } = await notes(fault, fault === "hangs" ? { operators: { [SEARCH]: { timeout: 200 } } } : {});
  const names = [fault === "duplicates" ? "notes_save_note" : SEARCH];
  const results = [];
  for (const each of await boundaryCases(kernel, { names, writes: true })) {
    if (each.kind === kind) results.push(await each.run());
  }
  expect(failures(results)[0]?.message, JSON.stringify(results)).toMatch(message);
});

test("a crash fails its own case, and the rest run once the server is back", async () => {
  const { kernel } = await notes("crashes-on-unicode");
  expect(failures(await boundaryTests(kernel, { names: [SEARCH] })).map(({ kind }) => kind)).toEqual(["unicode"]);
});

test("a source that is down fails, and does not pass for having no tools", async () => {
  const kernel = await open({ sources: { gone: { command: process.execPath, args: ["-e", "process.exit(1)"] } } });
  expect(await boundaryTests(kernel)).toMatchObject([{ operator: "gone", kind: "connection", status: "failed" }]);
});

test("a key that reads an optional field fails the duplicate case, with nothing sent", async () => {
  const pay = defineOperator({
    name: "pay",
    description: "Pays.",
    input: z.object({ amount: z.number(), requestId: z.string().optional() }),
    idempotency: { key: "input.requestId" },
    run: () => expect.unreachable(),
  });
  expect(failures(await boundaryTests(await open({ operators: [pay] })))).toMatchObject([{ kind: "duplicate" }]);
});

test("a write that sends its key upstream passes only if the service honours it", async () => {
  const duplicateCase = async (idFor) => {
    const settings = { name: "pay", description: "Pays.", idempotency: { header: "Idempotency-Key" } };
    const kernel = await open({
      operators: [defineOperator({ ...settings, run: (_, { key }) => ({ id: idFor(key) }) })],
    });
    const cases = await boundaryCases(kernel, { names: ["pay"], writes: true });
    return (await cases.find(({ kind, live }) => live && kind === "duplicate").run()).status;
  };
  expect([await duplicateCase((key) => key), await duplicateCase(Math.random)]).toEqual(["passed", "failed"]);
});

test("a real input takes cases past a lookup that a made-up id cannot pass", async () => {
  const getOrder = defineOperator({
    name: "getOrder",
    description: "Gets an order.",
    effect: "read",
    input: z.object({ id: z.string() }),
    output: z.object({ total: z.number() }),
    run: ({ id }) => (id === "o_1" ? { total: "12.50" } : Promise.reject(new Error("There is no such order"))),
  });
  const kernel = await open({ operators: [getOrder] });
  expect(failures(await boundaryTests(kernel))).toEqual([]);
  const [first] = await boundaryTests(kernel, { inputs: { getOrder: { id: "o_1" } } });
  expect(first).toMatchObject({ status: "failed", message: expect.stringContaining("total") });
});

test("a search that says in a sentence that it found nothing fails until `empty` says so too", async () => {
  const find = { name: "findUser", description: "Finds.", effect: "read", input: z.object({ query: z.string() }) };
  const emptyCase = async (more) => {
    const kernel = await open({ operators: [defineOperator({ ...find, run: () => "No users found.", ...more })] });
    return (await boundaryTests(kernel)).find(({ kind }) => kind === "empty").status;
  };
  expect([await emptyCase({}), await emptyCase({ empty: 'result == "No users found."' })]).toEqual([
    "failed",
    "passed",
  ]);
});

test("JUnit keeps a tool's words as text", () => {
  const result = { operator: "a", kind: "unicode", name: "n", status: "failed", durationMs: 5 };
  expect(toJUnit([{ ...result, message: '<b c="d">&\0\ud800' }])).toContain(
    '<failure message="&#60;b c=&#34;d&#34;&#62;&#38;\ufffd\ufffd">',
  );
});

test("`toolkernel test` needs no config, writes JUnit, and exits 1 on a fault", async () => {
  const cwd = scratch();
  const line = (fault) => [
    "test",
    "--server",
    `"${process.execPath}" "${server}" ${fault}`,
    "--junit",
    "out/junit.xml",
  ];
  const sound = await run(line(""), { cwd });
  expect([sound.code, sound.stderr]).toEqual([0, ""]);
  expect(sound.stdout).toContain("No write was sent.");
  const faulty = await run(line("ignores-limit"), { cwd });
  expect(faulty.code).toBe(1);
  expect(faulty.stdout).toContain("FAIL multiple: returns several results, and no more than limit");
  expect(readFileSync(join(cwd, "out/junit.xml"), "utf8")).toMatch(
    /<testsuites name="toolkernel" tests="\d+" failures="1"/,
  );
  expect(existsSync(join(cwd, ".toolkernel"))).toBe(false);
});

test("`toolkernel test` runs a skill's example cases", async () => {
  const cwd = scratch();
  const skill = {
    description: "Counts the notes about tests.",
    steps: [{ id: "found", call: SEARCH, with: { query: "test" } }],
    return: { count: "${{ size(steps.found.results) }}" },
    tests: [0, 1].map((count) => ({ name: `counts ${count}`, stubs: { found: { results: [] } }, returns: { count } })),
  };
  const config = { sources: { notes: { command: process.execPath, args: [server] } }, skills: { count_notes: skill } };
  writeFileSync(join(cwd, "toolkernel.yaml"), JSON.stringify(config));
  const { code, json } = await run(["test", "count_notes", "--json"], { cwd });
  expect([code, json.results.map(({ status }) => status)]).toEqual([1, ["passed", "failed"]]);
});
