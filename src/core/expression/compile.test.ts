import { describe, expect, test } from "vitest";
import { parseJson, stringifyJson } from "../json.ts";
import { compileExpression, compileTemplate } from "./compile.ts";

const input = parseJson(`{
  "amount": 100, "price": 19.99, "n": 1, "name": "Zoë 🙂", "none": null, "tags": ["a", "b"],
  "id": 9007199254740993, "ids": [9007199254740993, 9007199254740995], "at": "2030-01-31T09:00:00Z",
  "lines": [{ "sku": "x", "cost": 0.1 }, { "sku": "y", "cost": 0.2, "note": "gift" }],
  "huge": 1.00000000000000000001e999999999
}`);
const value = (source) => compileExpression(source, ["input"]).evaluate({ input });
const mapped = (template) => stringifyJson(compileTemplate(template, ["input"]).evaluate({ input }));

describe("an expression", () => {
  test.each([
    ["input.amount == 100", true],
    ["input.amount == 100.0", true],
    ["input.amount + 1", 101],
    ["input.n in [1, 2]", true],
    ["input.tags[input.n]", "b"],
    ["input.price * 100", 1999],
    ["input.lines.map(l, l.cost).sum()", 0.3],
    ["0.3 / 0.1", 3],
    ["7 / 2", 3.5],
    ["1 / 3", 1 / 3],
    ["-7 % 4", -3],
    ["0 * -1", 0],
    ["round(1.005, 2)", 1.01],
    ["[floor(-1.5), ceil(-1.5), round(-1.5), int(-1.5)]", [-2, -1, -2, -1]],
    ["size(input.name)", 5],
    ["input.name.substring(4)", "🙂"],
    ["input.id > 9007199254740992", true],
    ["input.id == 9007199254740992", false],
    ["input.id in input.ids", true],
    ["string(input.id + 1)", "9007199254740994"],
    ["input.lines.filter(l, has(l.note)).map(l, l.sku)", ["y"]],
    ["input.lines.map(l, l.cost > 0.1, l.sku)", ["y"]],
    ["input.lines.exists(l, l.note == 'gift')", true],
    ["input.tags.map(a, input.tags.map(b, a + b)).flatten()", ["aa", "ab", "ba", "bb"]],
    ["input.missing > 1 || true", true],
    ["input.?missing.deeper.orValue(5)", 5],
    ["input.none.orValue(5)", 5],
    ["[has(input.none), has(input.missing.deeper), has(input.constructor)]", [true, false, false]],
    ["{'a': [1, {'b': 2}]} == {'a': [1.0, {'b': 2}]}", true],
    ["type(input.name) == string && type(input.n) == int", true],
    ["cel.bind(x, input.n + 1, x * x)", 4],
    ["timestamp(input.at) + duration('1h30m')", "2030-01-31T10:30:00Z"],
    ["input.name.matches('^Z.ë')", true],
    ["${{ input.amount > 5 }}", true],
  ])("%s gives %j", (source, expected) => expect(value(source)).toEqual(expected));

  test.each([
    ["input.missing", "input.missing is missing"],
    ["input.?missing", "input.?missing is missing"],
    ["input.tags[2]", "the list has 2 items"],
    ["input.tags.length", "input.tags is an array, not an object"],
    ["input.name > 1", "> cannot take a string and a number"],
    ["input.none.x", "input.none is null, not an object"],
    ["input.amount / 0", "division by zero"],
    ["input.huge + 1", "out of range"],
    ["input.missing > 1 && true", "input.missing is missing"],
    ["input.amount ? 1 : 2", "not true or false"],
  ])("%s cannot be evaluated", (source, message) => expect(() => value(source)).toThrow(message));

  test.each([
    ["inptu.amount", "Did you mean input?"],
    ["input.amount = 1", "To compare, write =="],
    ["input.a and input.b", "write &&"],
    ["input.name.startswith('a')", "Did you mean startsWith?"],
    ["size()", "wrong number of arguments"],
    ["input.name.matches('(?=a)')", "RE2"],
    ["", "Cannot read"],
  ])("`%s` is refused before it runs", (source, message) =>
    expect(() => compileExpression(source, ["input"])).toThrow(message),
  );

  test("matches ends on a pattern that would backtrack for years", () => {
    const hostile = compileExpression("text.matches('^(a+)+$')", ["text"]);
    expect(hostile.evaluate({ text: `${"a".repeat(5000)}!` })).toBe(false);
  });
});

describe("a template", () => {
  test("keeps the type of a lone expression, and makes text of the rest", () => {
    expect(
      mapped({ a: "${{ input.n }}", b: ["n=${{ input.n }}, ${{ input.tags }}"], c: 2, d: "${{ input.n }}\n" }),
    ).toBe('{"a":1,"b":["n=1, [\\"a\\",\\"b\\"]"],"c":2,"d":1}');
  });

  test("passes large numbers on with every digit, as numbers", () => {
    expect(mapped({ id: "${{ input.id }}", rest: "${{ input.ids.filter(i, i != input.id) + [input.id] }}" })).toBe(
      '{"id":9007199254740993,"rest":[9007199254740995,9007199254740993]}',
    );
    expect(mapped(parseJson('{"id":9007199254740993}'))).toBe('{"id":9007199254740993}');
  });

  test("leaves out an optional field that is absent, and fails on any other", () => {
    expect(mapped({ note: "${{ input.?note }}" })).toBe("{}");
    expect(() => mapped({ note: "${{ input.note }}" })).toThrow("input.note is missing");
    expect(() => mapped("key-${{ input.none }}")).toThrow("input.none is null");
  });

  test("is not ended by the braces of a map or a string", () => {
    expect(mapped("${{ {'a': {'b': '}}'}} }}")).toBe('{"a":{"b":"}}"}}');
    expect(() => mapped("${{ input.n }")).toThrow("no closing");
  });

  test("treats __proto__ as a name like any other", () => {
    expect(mapped("${{ {'__proto__': {'admin': true}} }}")).toBe('{"__proto__":{"admin":true}}');
  });
});

test("a long list that is looked in for each item of another answers as a short one does, and as it now stands", () => {
  const found = compileExpression("input.wanted.filter(x, x in input.list)", ["input"]);
  const list = Array.from({ length: 100 }, (_, n) => (n % 2 ? n : `${n}`));
  const wanted = ["a", "2", 2, 3, "3", null];
  expect(found.evaluate({ input: { wanted, list } })).toEqual(["2", 3]);
  list.push("3");
  expect(found.evaluate({ input: { wanted, list } })).toEqual(["2", 3, "3"]);
  const exact = parseJson(`{"wanted":[1,2,1e20],"list":[${Array(50).fill(0)},100000000000000000000]}`);
  expect(found.evaluate({ input: exact })).toEqual([1e20]);
});
