import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseJson } from "../json.ts";
import { bounded } from "./guard.ts";
import { compilePattern } from "./pattern.ts";
import { describeIssues, validatorFor } from "./validate.ts";

const said = (schema, value) => {
  const { issues } = validatorFor(schema)(value);
  return issues && describeIssues(issues);
};
const object = (properties, more = {}) => ({ type: "object", properties, ...more });
const string = { type: "string" };

describe("messages", () => {
  const order = object(
    {
      customerId: string,
      status: { enum: ["open", "paid"] },
      items: { type: "array", items: object({ sku: string, count: { type: "integer", minimum: 1 } }) },
    },
    { required: ["customerId"], additionalProperties: false },
  );

  test("name each field and what was expected there", () => {
    expect(said(order, { status: "new", items: [{ sku: "a" }, { sku: 7, count: 0 }] })).toBe(
      'customerId: required (a string); status: expected "open" or "paid"; ' +
        "items[1].sku: expected a string, got a number; items[1].count: expected at least 1",
    );
  });

  test("offer the nearest field for an unknown one, or else list the fields", () => {
    expect(said(order, { customerId: "c", staus: "open" })).toBe("staus: unknown field. Did you mean status?");
    expect(said(order, { customerId: "c", colour: 1 })).toBe(
      "colour: unknown field. The fields are customerId, status and items",
    );
  });

  test("never repeat a value", () => {
    const secret = "hunter2-hunter2";
    const strict = [{ enum: ["a"] }, { const: 1 }, { pattern: "^x$" }, { maxLength: 2 }, { format: "email" }];
    for (const schema of [...strict, { type: "number" }, { anyOf: strict }, { not: {} }]) {
      expect(said(object({ password: schema }), { password: secret })).toMatch(/^password: (?!.*hunter)/);
    }
  });

  test("stay few and short however much is wrong", () => {
    const lists = { type: "array", items: string };
    expect(said(lists, Array(100).fill(1))).toMatch(/^(\[\d\]: expected a string, got a number; ){5}and more$/);
    expect(said(lists, Array(1e6).fill(1))).toBe("[0]: expected a string, got a number");
    expect(said(order, { customerId: "c", ["x".repeat(1e4)]: 1 }).length).toBeLessThan(200);
  });

  test("explain a union by the branch that was meant", () => {
    const card = object({ kind: { const: "card" }, last4: string }, { required: ["kind", "last4"] });
    const bank = object({ kind: { const: "bank" }, iban: string }, { required: ["kind", "iban"] });
    const schema = object({ pay: { oneOf: [{ $ref: "#/$defs/card" }, bank, { type: "null" }] } }, { $defs: { card } });
    expect(said(schema, { pay: { kind: "bank", iban: 5 } })).toBe("pay.iban: expected a string, got a number");
    expect(said(schema, { pay: { kind: "cash" } })).toBe('pay.kind: expected "card" or "bank"');
    expect(said(schema, { pay: "card" })).toBe("pay: expected an object or null, got a string");
    expect(said({ anyOf: [{ required: ["id"] }, { required: ["email"] }] }, {})).toBe(
      "fits none of the allowed forms. Mend one of: (id: required) or (email: required)",
    );
    expect(said({ oneOf: [{ minimum: 1 }, { maximum: 9 }] }, 5)).toMatch(/more than one/);
  });
});

describe("drafts", () => {
  const draft = (name) => `http://json-schema.org/${name}/schema#`;

  test("draft-04 has boolean exclusive bounds and `id`", () => {
    const schema = { $schema: draft("draft-04"), id: "urn:x", minimum: 0, exclusiveMinimum: true };
    expect([said(schema, 0), said(schema, 1)]).toEqual(["expected more than 0", undefined]);
  });

  test("what stands beside a reference counts from 2019-09 on", () => {
    const schema = ($schema) => ({ $schema, $ref: "#/definitions/s", maxLength: 1, definitions: { s: string } });
    expect(said(schema(draft("draft-06")), "ab")).toBeUndefined();
    expect(said(schema(draft("draft-07")), "ab")).toBeUndefined();
    expect(said(schema("https://json-schema.org/draft/2019-09/schema"), "ab")).toBe("expected at most 1 character");
    expect(said(schema(undefined), "ab")).toBe("expected at most 1 character");
  });

  test("2019-09 has lists of items and recursive references", () => {
    const $schema = "https://json-schema.org/draft/2019-09/schema";
    expect(said({ $schema, items: [string], additionalItems: false }, ["a", 1])).toBe("expected at most 1 item");
    const tree = object({ child: { $recursiveRef: "#" } }, { $schema, $recursiveAnchor: true });
    expect(said(tree, { child: { child: 1 } })).toBe("child.child: expected an object, got a number");
  });
});

describe("schemas as people write them", () => {
  test("$async does not make every value pass", () => {
    expect(said({ $async: true, type: "string" }, 1)).toBe("expected a string, got a number");
  });

  test("nullable works with a type and is harmless without one", () => {
    expect(said({ type: "string", nullable: true }, null)).toBeUndefined();
    expect(said({ nullable: true, anyOf: [string] }, null)).toBeUndefined();
    expect(said({ nullable: true, anyOf: [string] }, 1)).toBeDefined();
  });

  test("an id may be repeated, within a schema and between schemas", () => {
    const shared = { $id: "Name", type: "string" };
    expect(said(object({ a: shared, b: { ...shared }, c: { $ref: "Name" } }), { b: "x", c: 1 })).toMatch(/^c: /);
    expect(said({ $id: "Name", type: "number" }, 1)).toBeUndefined();
  });

  test("patterns of other languages keep their meaning", () => {
    expect(said({ pattern: "^[a-z\\_\\-]+\\:$" }, "a_b-c:")).toBeUndefined();
    expect(said({ pattern: "(?i)\\A(?P<word>abc)\\Z" }, "ABC")).toBeUndefined();
    expect(said({ pattern: "\\Aabc\\z" }, "Aabcz")).toBeDefined();
  });

  test("19.99 is a multiple of 0.01, and 19.995 is not", () => {
    const money = { multipleOf: 0.01 };
    for (let cents = 1; cents < 1e7; cents += 999) expect(said(money, cents / 100)).toBeUndefined();
    expect(said({ multipleOf: 0.01 }, 19.995)).toBe("expected a multiple of 0.01");
  });

  test("a 64-bit id is an integer, and the value is passed on untouched", () => {
    const value = parseJson('{"id": 9223372036854775807}');
    const checked = validatorFor(object({ id: { type: "integer" }, page: { default: 1 } }))(value);
    expect(checked.value).toBe(value);
    expect(value).toEqual({ id: "9223372036854775807" });
  });

  test("a reference to another document throws, and is not fetched", () => {
    expect(() => said({ $ref: "https://example.invalid/schema.json" }, 1)).toThrow(/can't resolve reference/);
  });
});

describe("schemas that would stall the process", () => {
  test("a pattern that backtracks gets its true answer", () => {
    expect(said({ pattern: "^(a+)+$" }, `${"a".repeat(5000)}!`)).toMatch(/^expected text that matches/);
    expect(said({ pattern: "\\s+$" }, `${" ".repeat(300_000)}!`)).toMatch(/^expected text that matches/);
  });

  test("one that also looks ahead is given up, and goes on working", () => {
    const schema = { pattern: "^(?=a)(a+)+$" };
    expect(said(schema, `${"a".repeat(60)}!`)).toMatch(/^could not be checked/);
    expect(said(schema, "aaa")).toBeUndefined();
  });

  test("references that fan out, or loop, are given up", () => {
    const twice = (next) => ({ anyOf: [{ $ref: `#/$defs/${next}` }, { $ref: `#/$defs/${next}` }] });
    const $defs = Object.fromEntries(Array.from({ length: 60 }, (_, at) => [at, at < 59 ? twice(at + 1) : string]));
    expect(said({ $ref: "#/$defs/0", $defs }, 1)).toMatch(/^could not be checked/);
    expect(said({ $ref: "#" }, 1)).toMatch(/^could not be checked/);
  });

  test("uniqueItems copes with 100,000 objects", () => {
    const items = Array.from({ length: 1e5 }, (_, id) => ({ id, tag: "x" }));
    expect(said({ uniqueItems: true }, items)).toBeUndefined();
    expect(said({ uniqueItems: true }, [...items, { tag: "x", id: 3 }])).toMatch(/items 3 and 100000 are equal/);
  });

  test("definitions that no value reaches are never compiled", () => {
    const $defs = { used: string, broken: { type: "nonsense" } };
    const schema = object({ a: { $ref: "#/$defs/used" }, b: { $ref: "#/$defs/broken" } }, { $defs });
    expect(said(schema, { a: "x" })).toBeUndefined();
    expect(() => said(schema, { b: "x" })).toThrow(/not a JSON type/);
  });
});

test("a pattern matches what JavaScript's own engine matches, whichever engine runs it", () => {
  const atom = fc.constantFrom(
    ...String.raw`a b . \s \S \w \W \d \b [^a] [\s,] [^\s] [\S] [a-c] é 🙂 \. \u00e9 \p{L} (a|b) (?:ab) $ ^`.split(" "),
  );
  const piece = fc.tuple(atom, fc.constantFrom("", "", "*", "+", "?", "{2}", "{1,2}"));
  const pattern = fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.flat().join(""));
  const text = fc.string({ unit: fc.constantFrom(..."ab1.,é🙂 \n\r\u00a0\u2028\v"), maxLength: 4 });
  const agrees = (source, texts) => {
    let native;
    try {
      native = new RegExp(source, "u");
    } catch {
      return;
    }
    const compiled = compilePattern(source);
    for (const each of texts)
      expect(
        bounded(
          () => compiled.test(each),
          () => 60_000,
        ),
        JSON.stringify(each),
      ).toBe(native.test(each));
  };
  fc.assert(fc.property(pattern, fc.array(text, { minLength: 8 }), agrees), { seed: 1, numRuns: 1500 });
});

describe("large schemas", () => {
  const names = Array.from({ length: 2500 }, (_, n) => `field${n}`);
  const fields = Object.fromEntries(names.map((name) => [name, string]));

  test("an object of thousands of fields is checked field by field", () => {
    const wide = object(fields, { additionalProperties: false, required: ["field7"] });
    expect(said(wide, { field7: "a", field2499: "b" })).toBeUndefined();
    expect(said(wide, { field7: "a", field2499: 1 })).toBe("field2499: expected a string, got a number");
    expect(said(wide, { field7: "a", feild2499: "b" })).toContain("unknown field. Did you mean field2499?");
    expect(said(wide, {})).toContain("field7: required");
  });

  test("a union is judged by the branches that its constant field names", () => {
    const branch = (kind, field) => object({ kind, [field]: string }, { required: [field] });
    const oneOf = names.slice(0, 300).map((name) => branch({ const: `with_${name}` }, name));
    const $defs = { Either: branch({ enum: ["with_field1", "other"] }, "extra") };
    const union = { oneOf: [...oneOf, { $ref: "#/$defs/Either" }], $defs };
    expect(said(union, { kind: "with_field299", field299: "a" })).toBeUndefined();
    expect(said(union, { kind: "other", extra: "a" })).toBeUndefined();
    expect(said(union, { field5: "a" })).toBeUndefined();
    expect(said(union, { kind: "with_field299", field5: "a" })).toBe("field299: required (a string)");
    expect(said(union, { kind: "with_field1", field1: "a", extra: "b" })).toContain("more than one");
    expect(said(union, { kind: "with_feild299" })).toMatch(/^kind: expected .* Did you mean with_field299\?$/);
  });
});
