import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createKernel } from "../../src/app/kernel.ts";
import { defineOperator } from "../../src/core/define.ts";
import { RULES } from "../../src/review/rules/all.ts";
import { review } from "../../src/review/testing.ts";
import { run } from "../support/command-line.ts";
import { root, scratch } from "../support/paths.ts";
import { scripted } from "../support/servers.ts";

vi.setConfig({ testTimeout: 180_000 });

const object = (properties, required = Object.keys(properties)) => ({ type: "object", properties, required });
const field = (type, description = "Explained.", more = {}) => ({ type, description, ...more });
const list = { type: "array", items: { type: "string" } };
const taking = (properties) => ({ input: object(properties) });

/** An operator with nothing to find, but for what `more` brings. */
const operator = (more = {}) =>
  defineOperator({
    name: "getOrder",
    description: `Returns the lines and the total of an order, for ${more.name}.`,
    effect: "read",
    output: object({ total: { type: "number" } }),
    run: () => ({ total: 1 }),
    ...more,
  });

async function open(config) {
  const kernel = await createKernel(config, { folder: scratch(), log() {}, startMs: 60_000 });
  onTestFinished(() => kernel.close());
  return kernel;
}

const rulesOf = async (kernel) => (await review(kernel)).map(({ rule }) => rule);
const rulesFor = async (definitions, more = {}) =>
  rulesOf(await open({ operators: [definitions].flat().map(operator), agents: { a: { allow: ["*"] } }, ...more }));
const search = { name: "searchOrders", description: "Searches past orders. An empty list means that there is none." };

const filtered = { ...search, ...taking({ query: field("string"), region: field("string"), team: field("string") }) };

// Each row: the rule, an operator that it finds fault with, and the same with the fault mended.
test.each([
  ["generic-name", { name: "runOperation" }, { name: "runPayroll" }],
  [
    "do-everything",
    taking({ action: field("string", "What to do.", { enum: ["list", "create", "delete"] }) }),
    taking({ action: field("string", "What to show.", { enum: ["list", "get"] }) }),
  ],
  ["confusable-name", [{ name: "getUser" }, { name: "fetch_user" }], [{ name: "getUser" }, { name: "listUsers" }]],
  [
    "overlap",
    ["getOrder", "getInvoice"].map((name) => ({ name, description: "Returns a record by its number." })),
    [{ name: "getOrder" }, { name: "getInvoice" }],
  ],
  [
    "no-alternative",
    [search, { name: "listOrders" }],
    [search, { name: "listOrders", description: "The newest orders. To look by words, call searchOrders." }],
  ],
  ["no-description", { description: "TODO" }, { description: "获取订单" }],
  ["no-when-to-use", { description: "Gets the order." }, { description: "Gets the order's lines, for a refund." }],
  ["unexplained-identifier", taking({ cartId: { type: "string" } }), taking({ cartId: field("string") })],
  [
    "unexplained-field",
    taking({ depth: { type: "integer" }, mode: { type: "string" } }),
    {
      ...taking({ depth: { type: "integer" }, mode: { type: "string" } }),
      description: "Returns lines.\n\nArgs:\n  depth: how far to go",
    },
  ],
  ["unexplained-empty", { ...filtered, description: "Searches past orders by words." }, filtered],
  ["hidden-text", { description: "Returns lines.\u{e0049}\u{e0067}" }, { description: "Returns lines 👩‍👩‍👧." }],
  ["untyped-array", taking({ lines: field("array") }), taking({ lines: field("array", "Lines.", list) })],
  ["untyped-object", taking({ address: field("object") }), taking({ address: field("object", "Any JSON.") })],
  [
    "missing-enum",
    taking({ state: field("string", "One of: open, paid, void.") }),
    taking({ state: field("string", "A state, such as 'open' or 'paid'.") }),
  ],
  ["missing-unit", taking({ timeout: field("number") }), taking({ timeout: field("number", "In seconds.") })],
  [
    "missing-time-zone",
    taking({ startTime: field("string") }),
    taking({ startTime: field("string", "When.", { format: "date-time" }) }),
  ],
  ["credential-argument", taking({ apiKey: field("string") }), taking({ pageToken: field("string") })],
  ["no-output-schema", { output: undefined }, { name: "getOrderHtml", output: undefined }],
  ["text-only-result", { output: object({ result: { type: "string" } }) }, {}],
  ["no-empty-result", { ...search, output: object({ hits: list }, []) }, { ...search, output: object({ hits: list }) }],
  [
    "write-without-key",
    { name: "sendReceipt", effect: "write" },
    { name: "sendReceipt", effect: "write", ...taking({ to: field("string") }), idempotency: { key: "input.to" } },
  ],
  ["read-as-write", { effect: undefined }, { effect: "write" }],
  [
    "no-replacement",
    { status: "deprecated" },
    [{ status: "deprecated", replacedBy: "getBasket" }, { name: "getBasket" }],
  ],
])("%s is found, and not once it is mended", async (rule, faulty, mended) => {
  expect(await rulesFor(faulty)).toEqual([rule]);
  expect(await rulesFor(mended)).toEqual([]);
});

describe("skills", () => {
  const skill = (description) => ({
    description,
    steps: ["getOrder", "getBasket"].map((call) => ({ id: call, call })),
  });
  const both = [{}, { name: "getBasket" }];
  const skills = { look: skill("Shows the order and the basket.") };

  test("that take the same steps overlap", async () => {
    expect(await rulesFor(both, { skills: { ...skills, peek: skill("Shows the two.") } })).toEqual(["overlap"]);
  });

  test("that an agent may start and cannot finish are found", async () => {
    const agents = { a: { allow: ["look", "getOrder"] } };
    expect(await rulesFor(both, { skills, agents })).toEqual(["unfinishable-skill"]);
  });
});

describe("the journal shows", () => {
  test("a timeout that calls run into", async () => {
    const input = object({ slow: field("boolean") });
    const answer = async ({ slow }, { signal }) => (slow ? sleep(60_000, {}, { signal }) : { total: 1 });
    const operators = [operator({ input, timeout: 300, retry: "off", run: answer })];
    const kernel = await open({ operators, agents: { a: { allow: ["*"] } } });
    const calls = (count, slow) =>
      Promise.all(Array.from({ length: count }, () => kernel.agent().call("getOrder", { slow })));
    await calls(20, false);
    await calls(3, true);
    await expect.poll(() => rulesOf(kernel)).toEqual(["timeout-too-tight"]);
  });

  test("a grant that is wider than its use", async () => {
    const operators = [operator(), operator({ name: "wipeOrders", effect: "write" })];
    const kernel = await open({ operators, agents: { a: { allow: ["getOrder", "wipe*"] } } });
    expect(await rulesOf(kernel)).toEqual([]);
    await Promise.all(Array.from({ length: 100 }, () => kernel.agent().call("getOrder")));
    expect(await review(kernel)).toMatchObject([{ rule: "unused-grant", place: "agents.a.allow.1" }]);
  });
});

test("megabytes of description, and unions that fan out, do not stall it", async () => {
  const $defs = { loop: { anyOf: Array.from({ length: 500 }, () => ({ $ref: "#/$defs/loop" })) } };
  const definitions = ["\n", " ", "-", "'a', "].map((filler, at) => {
    const description = `${filler.repeat(300_000)}x: one of y`;
    const input = { ...object({ x: field("string", description), y: { $ref: "#/$defs/loop" } }), $defs };
    return { name: `getOrder${at}`, description, input };
  });
  expect(await rulesFor(definitions)).toContain("overlap");
});

test("the same finding on many operators is told once", async () => {
  const operators = ["getA", "getB", "getC", "getD"].map((name) =>
    operator({ name, ...taking({ ttl: field("number") }) }),
  );
  expect(await review(await open({ operators }))).toMatchObject([{ operator: "getA", also: ["getB", "getC", "getD"] }]);
});

test("a rule can be switched off, everywhere or for some operators, and a misspelt one is an error", async () => {
  const bare = ["getA", "getB"].map((name) => ({ name, description: "" }));
  expect(await rulesFor(bare, { review: { off: ["no-description"] } })).toEqual([]);
  expect(await rulesFor(bare, { review: { off: [{ rule: "no-description", match: "*A" }] } })).toHaveLength(1);
  expect(await rulesFor({}, { review: { off: ["no-descripton"] } })).toEqual(["config"]);
});

test("the docs list every rule as it describes itself", () => {
  const page = readFileSync(join(root, "docs/review.md"), "utf8");
  expect(RULES.filter(({ id, summary }) => !page.includes(`| \`${id}\` |`) || !page.includes(summary))).toEqual([]);
});

describe("toolkernel check", () => {
  const tools = [
    { name: "ping", description: "Answers at once.", inputSchema: { type: "object" } },
    { name: "wait", inputSchema: { type: "object" } },
    { name: "broken", inputSchema: object({ at: { type: "datetime" } }) },
  ];

  function project(yaml) {
    const cwd = scratch();
    writeFileSync(join(cwd, "toolkernel.yaml"), yaml);
    return (...args) => run(["check", ...args], { cwd });
  }
  const source = (name, given = tools) => `  ${name}: ${JSON.stringify(scripted({ tools: given }))}\n`;

  test("gives each finding a rule, a place and a fix, and fails on warnings only when strict", async () => {
    const check = project(`sources:\n${source("a")}`);
    const { code, stdout } = await check();
    expect(code).toBe(0);
    expect(stdout).toContain(
      "warning a_wait description  no-description  toolkernel.yaml:2\n  Nothing says what it does.\n  fix: Say",
    );
    expect(stdout).toMatch(/withheld-tool.*\n {2}broken is withheld: its input schema is invalid/);
    expect((await check("--strict")).code).toBe(1);
    expect((await check("--strict", "--off", "no-description,withheld-tool")).code).toBe(0);
  });

  test("shows every mistake in the config at its line, as SARIF too, and exits 1", async () => {
    const check = project(`sources:\n${source("a")}agents:\n  x:\n    allow: [a_pnig]\n`);
    const { code, stdout } = await check("--format", "sarif");
    const [{ tool, results }] = JSON.parse(stdout).runs;
    expect(code).toBe(1);
    expect(results[0]).toMatchObject({
      ruleId: "config",
      level: "error",
      message: { text: expect.stringContaining("Did you mean a_ping?") },
      locations: [{ physicalLocation: { artifactLocation: { uri: "toolkernel.yaml" }, region: { startLine: 5 } } }],
    });
    for (const { ruleId } of results) expect(tool.driver.rules.map(({ id }) => id)).toContain(ruleId);
  });

  test("looks across sources, at skills' timeouts, at a source that is down, and at datasets", async () => {
    const cwd = scratch();
    writeFileSync(join(cwd, "notes.csv"), "id,text\n1,The printer on the second floor is jammed again\n");
    const check = project(
      `sources:\n${source("a", tools.slice(0, 1))}${source("b", [{ ...tools[0], description: "Says hello." }])}` +
        `  gone: { command: ${JSON.stringify(process.execPath)}, args: [-e, "process.exit(1)"] }\n` +
        `  notes: { dataset: ${JSON.stringify(join(cwd, "notes.csv"))} }\n` +
        "chains:\n  greet: { description: Says it once., steps: [a_ping] }\noperators:\n  greet: { timeout: 5s }\n",
    );
    const { findings } = (await check("--json")).json;
    expect(findings.map(({ rule }) => rule).sort()).toEqual([
      "duplicate-name",
      "no-similar",
      "source-down",
      "timeout-exceeds-skill",
    ]);
    expect(findings.find(({ rule }) => rule === "no-similar").message).toContain("embedder");
  });

  test("reviews a server with no config", async () => {
    const [cwd, script] = [scratch(), join(scratch(), "script.json")];
    writeFileSync(script, JSON.stringify({ tools }));
    const { command, args } = scripted(script);
    const { json } = await run(
      ["check", "--server", [command, ...args].map((word) => `'${word}'`).join(" "), "--json"],
      { cwd },
    );
    expect(json.findings.map(({ place }) => place)).toEqual(["server", "server_wait description"]);
  });
});
