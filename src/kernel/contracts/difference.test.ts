import { expect, test } from "vitest";
import { randomSchemas } from "../../../test/support/random-schemas.ts";
import { validatorFor } from "../../core/contract/validate.ts";
import { differences } from "./difference.ts";

const object = (properties, required = [], more = {}) => ({ type: "object", properties, required, ...more });
const [string, number, integer] = ["string", "number", "integer"].map((type) => ({ type }));
const between = (before, after) =>
  differences({ description: "d", input: {}, ...before }, { description: "d", input: {}, ...after }).map(
    (each) => `${each.class} ${each.path}`,
  );
const field = (side) => (before, after) => between({ [side]: object({ a: before }) }, { [side]: object({ a: after }) });

test.each([
  ["an optional field", object({ a: string }), object({ a: string, b: number }), "compatible", "compatible", ".b"],
  ["a required field", object({}), object({ b: number }, ["b"]), "breaking", "compatible", ".b"],
  ["a removed field", object({ a: string }), object({}), "breaking", "breaking", ".a"],
  ["a field made required", object({ a: string }), object({ a: string }, ["a"]), "breaking", "compatible", ".a"],
  ["a field made optional", object({ a: string }, ["a"]), object({ a: string }), "compatible", "breaking", ".a"],
  ["a wider type", integer, number, "compatible", "breaking", ""],
  ["another type", string, number, "breaking", "breaking", ""],
  ["a new choice", { enum: ["x"] }, { enum: ["x", "y"] }, "compatible", "breaking", ""],
  ["a lower limit", { ...number, maximum: 9 }, { ...number, maximum: 5 }, "breaking", "compatible", ""],
  ["a null that may be anything", { const: null }, {}, "compatible", "breaking", ""],
  ["a new pattern", string, { ...string, pattern: "^x" }, "breaking", "compatible", ""],
  ["null allowed", string, { anyOf: [string, { type: "null" }] }, "compatible", "breaking", ""],
  ["other items", { type: "array", items: integer }, { type: "array", items: string }, "breaking", "breaking", "[]"],
  ["a new unit", { description: "in cents" }, { description: "in dollars" }, "reworded", "reworded", ""],
  ["a new default", { default: true }, { default: false }, "reworded", "reworded", ""],
])("%s is classed by the side that it is on", (_, before, after, input, output, path) => {
  expect(field("input")(before, after)).toEqual([`${input} input.a${path}`]);
  expect(field("output")(before, after)).toEqual([`${output} output.a${path}`]);
});

test("a new result field breaks a client that checks against a pinned schema with no room for it", () => {
  const closed = { additionalProperties: false };
  expect(field("output")(object({}, [], closed), object({ b: string }, [], closed))).toEqual(["breaking output.a.b"]);
});

test("a change inside a recursive definition is found at the field that leads to it", () => {
  const tree = (id) =>
    object({ root: { $ref: "#/$defs/node" } }, [], {
      $defs: { node: object({ id, children: { type: "array", items: { $ref: "#/$defs/node" } } }) },
    });
  expect(between({ input: tree(string) }, { input: tree(number) })).toEqual(["breaking input.root.id"]);
});

test("the same schema written another way is no change", () => {
  const inline = object({ a: { anyOf: [string, number] }, b: string }, ["a", "b"]);
  const moved = object({ b: { $ref: "#/$defs/b" }, a: { anyOf: [number, string] } }, ["b", "a"], {
    $defs: { b: string },
  });
  expect(between({ input: inline }, { input: moved })).toEqual([]);
});

test.each([
  [{}, { readOnlyHint: true }, "loosened"],
  [{ destructiveHint: true }, {}, "loosened"],
  [{ idempotentHint: false }, { idempotentHint: true }, "loosened"],
  [{ readOnlyHint: true }, { readOnlyHint: false }, "breaking"],
  [{}, { destructiveHint: true }, "breaking"],
  [{}, { readOnlyHint: false }, "compatible"],
  [{ title: "a" }, { title: "b" }, "reworded"],
])("hints going from %j to %j are %s", (before, after, kind) => {
  expect(between({ hints: before }, { hints: after })).toEqual([expect.stringMatching(`^${kind} hints.`)]);
});

test("the description, the widget and the presence of an output schema are compared too", () => {
  expect(between({ output: {}, extras: { _meta: 1 } }, { description: "e", extras: { _meta: 2 } })).toEqual([
    "breaking output",
    "reworded description",
    "reworded _meta",
  ]);
});

test("where no change to a result is called breaking, every new result fits the pinned schema", () => {
  const random = randomSchemas(6);
  const fits = (schema, value) => !validatorFor(schema)(value).issues;
  let tried = 0;
  for (let round = 0; round < 700; round++) {
    const before = random.schema();
    const after = random.mutated(before);
    const found = between({ output: before }, { output: after });
    if (JSON.stringify(before) === JSON.stringify(after) || found.some((each) => each.startsWith("breaking"))) continue;
    for (let turn = 0; turn < 20; turn++) {
      const value = random.valueFor(after);
      if (!fits(after, value)) continue;
      tried++;
      expect(fits(before, value), JSON.stringify({ before, after, value, found })).toBe(true);
    }
  }
  expect(tried).toBeGreaterThan(200);
});

test("a union of 20,000 branches that all changed is compared", () => {
  const union = (description) => ({ anyOf: Array.from({ length: 20_000 }, (_, at) => ({ const: at, description })) });
  expect(new Set(field("input")(union("a"), union("b")))).toEqual(new Set(["reworded input.a"]));
});
