import { describe, expect, test } from "vitest";
import { checkExpression } from "./check.ts";

const tagged = (kind, field) => ({
  type: "object",
  properties: { kind: { const: kind }, [field]: { type: "string" } },
  required: ["kind", field],
  additionalProperties: false,
});
const input = {
  type: "object",
  properties: {
    amount: { type: "number" },
    count: { type: "integer" },
    note: { type: ["string", "null"] },
    state: { enum: ["open", "paid"] },
    lines: { type: "array", items: { $ref: "#/$defs/line" } },
    labels: { type: "object", additionalProperties: { type: "string" } },
    method: { oneOf: [tagged("card", "last4"), tagged("bank", "iban")] },
  },
  $defs: { line: { type: "object", properties: { sku: { type: "string" }, qty: { type: "integer" } } } },
};
const check = (source, kind?) => checkExpression(source, { input, result: undefined }, kind);

describe("checking an expression", () => {
  test.each([
    ["input.amount > 100", { type: "boolean" }],
    ["input.count + 1", { type: "integer" }],
    ["input.count / 2", { type: "number" }],
    ["input.lines.map(l, l.qty).sum()", { type: "integer" }],
    ["input.lines.map(l, l.sku)", { type: "array", items: { type: "string" } }],
    ["input.labels.anything", { type: "string" }],
    ["input.note.orValue(input.lines[0].sku)", { type: "string" }],
    ["input.note != null ? input.note : input.labels.a", { type: "string" }],
    ["input.method.kind == 'card' ? input.method.last4 : input.method.iban", { type: "string" }],
    ["result.any.thing", {}],
    ["dyn(input).unlisted", {}],
  ])("%s is %j", (source, type) => expect(check(source)).toEqual({ type, problems: [] }));

  test.each([
    ["input.amuont > 100", "input has no field amuont. Did you mean amount?"],
    ["has(input.nte)", "Did you mean note?"],
    ["input.lines.all(l, l.quantity > 0)", "l has no field quantity. It has sku, qty."],
    ["input.amount > '100'", '> cannot take number and "100"'],
    ["input.amount == '100'", "never equal"],
    ["input.state == 'payed'", 'compares "open" or "paid" with "payed"'],
    ["input.lines.length > 0", "Write size(input.lines)"],
    ["input.method.kind == 'card' && input.method.iban != ''", "has no field iban"],
    ["input.amount >", "Cannot read"],
  ])("%s has a problem", (source, message) => {
    expect(check(source).problems).toEqual([expect.stringContaining(message)]);
  });

  test("a result of the wrong kind is a problem when a kind is asked for", () => {
    expect(check("input.amount", "boolean").problems).toEqual(["input.amount is number, but boolean is expected."]);
    expect(check("result.ok", "boolean").problems).toEqual([]);
  });
});
