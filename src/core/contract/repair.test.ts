import { expect, test } from "vitest";
import { mcpCatalogs } from "../../../test/support/catalogs.ts";
import { exampleOf } from "./example.ts";
import { repairContract } from "./repair.ts";
import { validatorFor } from "./validate.ts";

const repair = (input, more = {}) => repairContract({ description: "d", input, ...more });
const withField = (field) => ({ type: "object", properties: { a: field } });

test("unions, references and definitions at the root all survive", () => {
  const $defs = { id: { required: ["id"] }, "a/b c": { required: ["email"] } };
  for (const root of [{ $ref: "#/$defs/id" }, { oneOf: [{ $ref: "#/$defs/id" }, { $ref: "#/$defs/a~1b%20c" }] }]) {
    const { input } = repair({ ...root, $defs, "x-note": 1 }).contract;
    expect(input).toEqual({ ...root, $defs, "x-note": 1, type: "object" });
    expect(validatorFor(input)({ id: 1 }).issues).toBeUndefined();
    expect(validatorFor(input)({}).issues).toBeDefined();
  }
});

test.each([
  [{ type: "int" }, { type: "integer" }],
  [{ type: ["STRING", null] }, { type: ["string", "null"] }],
  [{ type: "any", description: null }, {}],
  [{ maxLength: "10" }, { maxLength: 10 }],
  [{ minimum: 0, exclusiveMinimum: true }, { exclusiveMinimum: 0 }],
  [{ items: "string" }, { items: { type: "string" } }],
  [
    { items: [{}], additionalItems: false },
    { prefixItems: [{}], items: false },
  ],
  [{ properties: [], anyOf: [] }, { properties: {} }],
  [{ properties: { b: { required: true } } }, { properties: { b: {} }, required: ["b"] }],
])("%j plainly means %j", (written, meant) => {
  const before = structuredClone(written);
  expect(repair(withField(written)).contract.input).toEqual(withField(meant));
  expect(written).toEqual(before);
});

test("fields and values that look like keywords are left alone", () => {
  const input = { type: "object", properties: { type: { default: { type: "int", $ref: "x" } }, required: {} } };
  expect(repair(input).contract.input).toBe(input);
});

test("a missing schema or description, and hints that say nothing, are mended", () => {
  expect(repairContract({ input: null, output: null, hints: null })).toEqual({
    contract: { description: "", input: { type: "object" } },
  });
  const hints = { readOnlyHint: "false", destructiveHint: true, title: null };
  expect(repair({}, { hints }).contract.hints).toEqual({ destructiveHint: true });
});

test.each([
  [withField({ type: "datetime" }), 'invalid at /properties/a: `type` is "datetime", which is not a JSON type'],
  [withField({ pattern: "(" }), "is not a regular expression"],
  [withField({ enum: "a,b" }), "`enum` must be a list"],
  [withField({ $ref: "#/$defs/gone" }), "refers to #/$defs/gone, which it does not define"],
  [withField({ $ref: "https://example.invalid/a.json" }), "is outside it, and is never fetched"],
  [{ type: "array" }, "describes array, but a tool's arguments are an object"],
  ["object", "its input schema is not an object"],
])("%j is withheld with its reason", (input, reason) => {
  expect(repair(input).reason).toContain(reason);
});

test("a schema nested without end is withheld", () => {
  expect(repair(Array.from({ length: 1e5 }).reduce((inner) => ({ not: inner }), {})).reason).toMatch(/nests more than/);
});

const catalogs = mcpCatalogs();

test.skipIf(!catalogs)(
  "every tool of 77 real servers loads, all but one untouched, and can be given a valid input",
  () => {
    const tools = catalogs.flatMap((catalog) => catalog.tools);
    const mended = [];
    for (const { name, description, inputSchema, outputSchema, annotations } of tools) {
      const { contract, reason } = repairContract({
        description,
        input: inputSchema,
        output: outputSchema,
        hints: annotations,
      });
      expect(reason, name).toBeUndefined();
      if (contract.input !== inputSchema || contract.output !== (outputSchema ?? undefined)) mended.push(name);
      expect(exampleOf(contract.input, { optional: true }), name).toBeDefined();
      if (contract.output) expect(exampleOf(contract.output), name).toBeDefined();
    }
    expect(tools).toHaveLength(713);
    expect(mended).toEqual(["read_pdf"]);
  },
);
