import fc from "fast-check";
import { expect, test } from "vitest";
import {
  approximate,
  canonicalJson,
  copyJson,
  nestsDeeperThan,
  parseJson,
  stringifyJson,
  textNestsDeeperThan,
} from "./json.ts";

const seeded = { seed: 7, numRuns: 500 };

test("a number that a double cannot hold is read as its digits, and written back as the same number", () => {
  const text =
    '{"id":9007199254740993,"ids":[-18446744073709551615],"text":"9007199254740993 \\" 12345678901234567890","f":0.30000000000000004}';
  const value = parseJson(text);
  expect(value).toMatchObject({ id: "9007199254740993", ids: ["-18446744073709551615"], f: 0.30000000000000004 });
  expect([stringifyJson(value), stringifyJson(copyJson(value))]).toEqual([text, text]);
  expect(approximate(value).id).toBe(2 ** 53);
});

test("any integer survives a round trip, wherever in the text it stands", () => {
  fc.assert(
    fc.property(fc.string(), fc.bigInt({ min: -(10n ** 30n), max: 10n ** 30n }), (before, integer) => {
      const text = `[${JSON.stringify(before)},${integer}]`;
      expect(stringifyJson(parseJson(text))).toBe(text);
    }),
    seeded,
  );
});

test("a copy is what JSON would give back, whatever the value", () => {
  const anything = fc.anything({
    withDate: true,
    withSparseArray: true,
    withNullPrototype: true,
    withMap: true,
    key: fc.constantFrom("a", "b", "__proto__"),
  });
  fc.assert(
    fc.property(fc.array(anything), (value) => {
      expect(JSON.stringify(copyJson(value))).toBe(JSON.stringify(value));
    }),
    seeded,
  );
});

test("equal values have one canonical text, whatever the order of their keys", () => {
  expect(canonicalJson({ b: [{ d: 1, c: 2 }], a: null })).toBe(
    canonicalJson({ a: null, b: [{ c: 2, d: 1 }], z: undefined }),
  );
  expect(canonicalJson([1, 2])).not.toBe(canonicalJson([2, 1]));
});

test("records of a list that differ in their keys, or hold what JSON escapes, each keep their own canonical text", () => {
  const text = fc.string({ unit: fc.constantFrom("a", '"', "\\", "\n", "\ud800", "🙂"), maxLength: 2 });
  const sorted = (record) => Object.fromEntries(Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1)));
  fc.assert(
    fc.property(fc.array(fc.dictionary(text, text, { maxKeys: 2 })), (records) => {
      expect(canonicalJson(records)).toBe(JSON.stringify(records.map(sorted)));
    }),
    seeded,
  );
});

test("a long number is kept under any key and beside a date, and the value that holds it is not changed", () => {
  const text = '{"__proto__":{"":[9007199254740993]},"plain":{"n":1}}';
  const value = parseJson(text);
  expect(stringifyJson([value, new Date(0)])).toBe(`[${text},"1970-01-01T00:00:00.000Z"]`);
  expect(JSON.stringify(approximate(value))).toBe(JSON.stringify(JSON.parse(text)));
  expect(approximate(value.plain)).toBe(value.plain);
  expect(JSON.stringify(value)).toContain('["9007199254740993"]');
});

test("JSON nests as deep as its value does, whatever brackets and quotes its strings hold", () => {
  const text = fc.string({ unit: fc.constantFrom("[", "}", '"', "\\") });
  fc.assert(
    fc.property(fc.anything({ key: text, values: [text], maxDepth: 4, maxKeys: 3 }), fc.nat(4), (value, limit) => {
      expect(textNestsDeeperThan(JSON.stringify(value), limit)).toBe(nestsDeeperThan(value, limit));
    }),
    seeded,
  );
});
