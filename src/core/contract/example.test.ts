import { expect, test } from "vitest";
import { exampleOf } from "./example.ts";

test("gives the required fields, or all of them, and prefers the author's examples", () => {
  const properties = { id: { type: "string", examples: ["c_1"] }, count: { type: "integer", exclusiveMinimum: 10 } };
  const schema = { type: "object", properties, required: ["id"] };
  expect(exampleOf(schema)).toEqual({ id: "c_1" });
  expect(exampleOf(schema, { optional: true })).toEqual({ id: "c_1", count: 11 });
});

test.each(["^[A-Z]{2}-\\d{4,6}$", "^(?:re|ch)_\\w+$", "^#?([a-f0-9]{6}|[a-f0-9]{3})$", "^(?!\\.)[^\\s/]+\\.csv$"])(
  "makes text that matches %s",
  (pattern) => expect(exampleOf({ type: "string", pattern, minLength: 6 })).toMatch(new RegExp(pattern)),
);

test("makes distinct items, as many as are asked for and allowed", () => {
  const schema = { type: "array", uniqueItems: true, maxItems: 4, items: { type: "string", maxLength: 3 } };
  expect(new Set(exampleOf(schema, { items: 9, text: "日本語です" })).size).toBe(4);
});

test("finds its way out of a recursive schema", () => {
  const node = {
    type: "object",
    required: ["next"],
    properties: { next: { anyOf: [{ $ref: "#" }, { type: "null" }] } },
  };
  expect(JSON.stringify(exampleOf(node, { optional: true }))).toMatch(/^(\{"next":)+null\}+$/);
});

test("gives undefined when nothing fits", () => {
  expect(exampleOf({ type: "integer", minimum: 2, maximum: 1 })).toBeUndefined();
});
