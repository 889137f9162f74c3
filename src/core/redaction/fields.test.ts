import { expect, test } from "vitest";
import { validatorFor } from "../contract/validate.ts";
import { parseJson, stringifyJson } from "../json.ts";
import { Fields, hideValues } from "./fields.ts";

const customer = { name: "Ada", number: 7, card: { number: "4242424242424242", brand: "visa" }, ssn: "078-05-1120" };

test("a path matches at any depth and through arrays, and nothing else goes", () => {
  const found = [];
  const left = new Fields(["ssn", "card.number"]).remove({ page: { results: [[customer]] } }, found);
  expect(left).toEqual({ page: { results: [[{ name: "Ada", number: 7, card: { brand: "visa" } }]] } });
  expect(found).toEqual(["4242424242424242", "078-05-1120"]);
  expect(customer.card.number).toBe("4242424242424242");
});

test("mask keeps the field and hides its value", () => {
  expect(new Fields(["card"]).mask(customer)).toEqual({ ...customer, card: "[redacted]" });
});

test("a value without the fields comes back as itself", () => {
  const value = { list: [customer], text: '{"a": 1}', note: "[not json" };
  expect(new Fields(["password", "name.first"]).remove(value)).toBe(value);
});

test.each(["items.pin", "items[].pin", "items[*].pin", "items[0].pin", "$.items.pin", "result.items.pin", "*.pin"])(
  "a path written as %s matches",
  (path) => {
    expect(new Fields([path]).remove({ pin: 1, items: [{ pin: 2, id: 3 }] })).toEqual({ pin: 1, items: [{ id: 3 }] });
  },
);

test("a key with dots in it matches the same path", () => {
  expect(new Fields(["user.email"]).remove({ "user.email": "a@x.example", id: 1 })).toEqual({ id: 1 });
});

test("fields go from JSON that is held in a string, which keeps its layout and its digits", () => {
  const text = '{\n  "id": 12345678901234567890,\n  "ssn": "078-05-1120"\n}';
  expect(new Fields(["ssn"]).remove([{ type: "text", text }])).toEqual([
    { type: "text", text: '{\n  "id": 12345678901234567890\n}' },
  ]);
  expect(stringifyJson(new Fields(["ssn"]).remove(parseJson(text)))).toBe('{"id":12345678901234567890}');
});

test("hidden values go from prose too, short ones only as whole words, and blocks keep their shape", () => {
  const content = [
    { type: "text", text: "Ada (078-05-1120) has code 123, order 91234, and a text" },
    { type: "image", mimeType: "image/png", data: "AAA/123/" },
  ];
  expect(hideValues(content, ["078-05-1120", "123", "text", "a"])).toEqual([
    { type: "text", text: "Ada ([redacted]) has code [redacted], order 91234, and a [redacted]" },
    content[1],
  ]);
});

test("JSON in a string stays JSON when values are hidden in it", () => {
  expect(hideValues('{"total":123,"note":"code 123"}', ["123"])).toBe('{"total":123,"note":"code [redacted]"}');
});

test("what is left after remove fits the schema, through shared and circular definitions", () => {
  const person = {
    type: "object",
    properties: { ssn: { type: "string" }, email: { type: "string" }, boss: { $ref: "#/$defs/Person" } },
    required: ["ssn", "email"],
    additionalProperties: false,
  };
  const schema = {
    properties: { buyer: { $ref: "#/$defs/Person" }, sellers: { items: { anyOf: [{ $ref: "#/$defs/Person" }] } } },
    $defs: { Person: person },
  };
  const one = { ssn: "1", email: "e" };
  const fields = new Fields(["ssn", "buyer.email"]);
  const left = fields.remove({ buyer: { ...one, boss: one }, sellers: [one] });
  const narrowed = fields.removeFromSchema(schema);
  expect(validatorFor(schema)(left).issues).toBeDefined();
  expect(validatorFor(narrowed)(left).issues).toBeUndefined();
  expect(JSON.stringify(narrowed)).not.toContain("ssn");
  expect(person.required).toEqual(["ssn", "email"]);
});
