import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { type } from "arktype";
import * as v from "valibot";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import * as mini from "zod/mini";
import { root } from "../../test/support/paths.ts";
import { describeIssues } from "./contract/validate.ts";
import { defineOperator, isDefinition, toOperator } from "./define.ts";

const operatorOf = (more) =>
  toOperator(defineOperator({ name: "op", description: "d", run: (input) => input, ...more }));

async function said(input, value) {
  const { issues } = await (await operatorOf({ input })).validateInput(value);
  return issues && describeIssues(issues);
}

const sku = { type: "object", properties: { sku: { type: "string" } }, required: ["sku"] };

describe.each([
  ["zod", z.object({ pin: z.number(), items: z.array(z.object({ sku: z.string() })) })],
  ["zod/mini", mini.object({ pin: mini.number(), items: mini.array(mini.object({ sku: mini.string() })) })],
  ["valibot", v.object({ pin: v.number(), items: v.array(v.object({ sku: v.string() })) })],
  ["arktype", type({ pin: "number", items: type({ sku: "string" }).array() })],
  [
    "JSON Schema",
    {
      type: "object",
      properties: { pin: { type: "number" }, items: { type: "array", items: sku } },
      required: ["pin", "items"],
    },
  ],
])("with %s", (_, input) => {
  test("agents are shown a closed JSON Schema", async () => {
    expect((await operatorOf({ input })).contract.input).toMatchObject({
      type: "object",
      properties: { pin: { type: "number" }, items: { items: { ...sku, additionalProperties: false } } },
      additionalProperties: false,
    });
  });

  test("unknown fields are refused at any depth, once each", async () => {
    expect(await said(input, { pin: 1, items: [{ sku: "a" }] })).toBeUndefined();
    expect(await said(input, { pin: 1, items: [{ sku: "a", skus: 1 }] })).toBe(
      "items[0].skus: unknown field. Did you mean sku?",
    );
  });

  test("a message names the field, and not its value", async () => {
    expect(await said(input, { pin: "hunter2", items: [] })).toMatch(/^pin: (?!.*hunter).*number/);
    expect(await said(input, { items: [] })).toMatch(/^pin: /);
  });
});

test.each([
  ["z.looseObject", z.looseObject({ a: z.string() })],
  ["z.record", z.record(z.string(), z.unknown())],
  ["v.looseObject", v.looseObject({ a: v.string() })],
  ["an arktype index signature", type({ a: "string", "[string]": "unknown" })],
  ["additionalProperties", { properties: { a: {} }, additionalProperties: true }],
  ["patternProperties", { properties: { a: {} }, patternProperties: { "^b": {} } }],
  ["an intersection", z.intersection(z.object({ a: z.string() }), z.object({ b: z.unknown() }))],
  ["allOf", { allOf: [{ properties: { a: {} } }, { properties: { b: {} } }] }],
])("%s allows the other field", async (_, input) => {
  expect(await said(input, { a: "x", b: { deep: 1 } })).toBeUndefined();
});

test("a field of another branch of a union is unknown, and not dropped", async () => {
  const pay = z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("card"), last4: z.string() }),
    z.object({ kind: z.literal("bank"), iban: z.string() }),
  ]);
  expect(await said(z.object({ pay }), { pay: { kind: "card", last4: "1", iban: "x" } })).toMatch(/^pay.iban: unknown/);
});

test("a strict schema's unknown field is told once", async () => {
  for (const input of [z.strictObject({ a: z.string() }), v.strictObject({ a: v.string() })]) {
    expect(await said(input, { a: "x", other: 1 })).toBe("other: unknown field. The fields are a");
  }
});

test("with no input schema it takes no arguments", async () => {
  expect(await said(undefined, { a: 1 })).toBe("a: unknown field");
});

test("the library's defaults, conversions and refinements hold, async ones too", async () => {
  const input = z.object({
    limit: z.number().default(10),
    at: z.iso.date().transform((text) => new Date(text)),
    id: z.string().refine(async (id) => id !== "taken", "is taken"),
  });
  const operator = await operatorOf({ input });
  expect(operator.contract.input.required).toEqual(["at", "id"]);
  expect(await operator.validateInput({ at: "2030-01-31", id: "a" })).toEqual({
    value: { limit: 10, at: new Date("2030-01-31"), id: "a" },
  });
  expect(await said(input, { at: "2030-01-31", id: "taken" })).toBe("id: is taken");
});

test("settings are read as the config's are, and nothing is assumed of its effect", async () => {
  const operator = await operatorOf({ timeout: "2s", run: () => {} });
  expect(operator.settings).toEqual({ timeout: 2000 });
  expect(operator.contract.hints).toBeUndefined();
  expect(await operator.run({}, {})).toEqual({ data: null });
});

test.each([
  [{ efect: "read" }, "unknown setting efect. Did you mean effect?"],
  [{ inputSchema: {} }, "unknown setting inputSchema. Did you mean input?"],
  [{ timeout: "soon" }, "timeout: expected a duration"],
  [{ run: undefined }, "`run` must be a function"],
  [{ input: { id: z.string() } }, "make it one schema"],
  [{ input: z.string() }, "a tool's arguments are an object"],
])("a mistake in a definition is named (%#)", async (mistake, message) => {
  await expect(operatorOf(mistake)).rejects.toThrow(message);
});

test("only what defineOperator made is a definition", () => {
  const plain = { name: "a", description: "d", run() {} };
  expect([defineOperator(plain), plain, null].map(isDefinition)).toEqual([true, false, false]);
});

test("the compiler infers inputs and outputs, for the function and for its callers", () => {
  const tsc = spawnSync("npx", ["tsc", "-p", join(root, "test/types")], { cwd: root, encoding: "utf8" });
  expect(tsc.stdout + tsc.stderr).toBe("");
  expect(tsc.status).toBe(0);
});
