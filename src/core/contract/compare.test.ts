import { describe, expect, test } from "vitest";
import { randomSchemas } from "../../../test/support/random-schemas.ts";
import { mismatches } from "./compare.ts";
import { validatorFor } from "./validate.ts";

const string = { type: "string" };
const integer = { type: "integer" };
const closed = (properties, required = Object.keys(properties)) => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});
const open = (properties, required = Object.keys(properties)) => ({ type: "object", properties, required });
const tree = (value) => ({
  $ref: "#/$defs/node",
  $defs: { node: closed({ value, children: { type: "array", items: { $ref: "#/$defs/node" } } }) },
});
const card = closed({ kind: { const: "card" }, last4: string });
const bank = closed({ kind: { const: "bank" }, iban: string });

describe("comparing schemas", () => {
  test.each([
    ["an integer into a number", integer, { type: "number" }],
    ["a narrower enum", { enum: ["a"] }, { enum: ["a", "b"] }],
    ["an enum into its type", { enum: ["a", "bc"] }, { type: "string", maxLength: 2 }],
    ["a short range into an enum", { ...integer, minimum: 1, maximum: 2 }, { enum: [1, 2, 3] }],
    ["a value into a nullable", string, { type: "string", nullable: true }],
    ["more fields into an open object", closed({ a: string, b: integer }), open({ a: string })],
    ["one branch of a tagged oneOf", card, { oneOf: [card, bank] }],
    ["a circular schema into a wider one", tree(integer), tree({ type: "number" })],
    [
      "allOf, as the sum of its parts",
      { allOf: [open({ a: string }), open({ b: integer })] },
      open({ a: string, b: integer }),
    ],
    [
      "a keyword that is not read, into itself",
      { type: "array", contains: string },
      { contains: string, type: "array" },
    ],
    ["anything into a schema that only describes", { not: string }, { description: "Anything." }],
  ])("accepts %s", (_, from, to) => expect(mismatches(from, to)).toEqual([]));

  test.each([
    [closed({ a: string }), open({ a: string, id: integer }), "id is missing, but integer is required"],
    [open({ a: string }), open({ a: integer }), "a is string, but integer is expected"],
    [open({ a: string }, []), open({ a: string }), "a is optional string, but string is required"],
    [{ type: "number" }, integer, "the value is number, but integer is expected"],
    [{ enum: ["a", "b"] }, { enum: ["a", "c"] }, 'the value is "a" or "b", but "a" or "c" is expected'],
    [{ type: ["string", "null"] }, string, "the value is string or null, but string is expected"],
    [{ anyOf: [card, bank] }, open({ last4: string }), "last4 is missing, but string is required"],
    [
      open({ tags: { type: "array", items: integer } }),
      open({ tags: { items: string } }),
      "tags[] is integer, but string is expected",
    ],
    [tree(string), tree(integer), "value is string, but integer is expected"],
    [closed({ emial: string }), closed({ email: string }, []), "emial is not an expected field. Did you mean email?"],
    [{ const: "x" }, { pattern: "^c_" }, 'the value is "x", which does not meet pattern ^c_'],
    [{ const: 0 }, { ...integer, minimum: 1 }, "the value is 0, but integer (minimum 1) is expected"],
    [
      { ...card, properties: { ...card.properties, last4: integer } },
      { oneOf: [bank, card] },
      "last4 is integer, but string is expected",
    ],
  ])("is certain of conflict %#", (from, to, message) => {
    expect(mismatches(from, to)[0]).toMatchObject({ message, certain: true });
  });

  test.each([
    ["no schema", {}, string],
    ["a pattern", string, { ...string, pattern: "^c_" }],
    ["a bound", integer, { ...integer, maximum: 100 }],
    ["an object that lists nothing", { type: "object" }, open({ id: string })],
    ["an open object into a closed one", open({ id: string }), closed({ id: string })],
    ["branches of a oneOf that overlap", integer, { oneOf: [integer, { minimum: 5 }] }],
    ["a reference that leads nowhere", string, { $ref: "#/$defs/gone" }],
    ["a reference that leads only to itself", string, { $ref: "#" }],
    [
      "a tag that several branches share out",
      closed({ k: { enum: [1, 2] } }),
      { anyOf: [closed({ k: { const: 1 } }), closed({ k: { const: 2 } })] },
    ],
  ])("leaves %s to run time", (_, from, to) => {
    expect(new Set(mismatches(from, to).map(({ certain }) => certain))).toEqual(new Set([false]));
  });

  test("is sound: where it accepts a pair, values of the first pass validation by the second", () => {
    const random = randomSchemas(1);
    const seen = { accepted: 0, values: 0 };
    for (let round = 0; round < 2500; round++) {
      const original = random.schema();
      const other = random.chance(80) ? random.mutated(original) : random.schema();
      const [from, to] = random.chance(70) ? [original, other] : [other, original];
      if (JSON.stringify(from) === JSON.stringify(to) || mismatches(from, to).length > 0) continue;
      seen.accepted++;
      for (let draw = 0; draw < 40; draw++) {
        const value = random.valueFor(from);
        if (validatorFor(from)(value).issues) continue;
        seen.values++;
        if (validatorFor(to)(value).issues) expect.fail(JSON.stringify({ value, from, to }));
      }
    }
    expect(seen.accepted).toBeGreaterThan(500);
    expect(seen.values).toBeGreaterThan(10_000);
  }, 300_000);
});
