import fc from "fast-check";
import { expect, test } from "vitest";
import { parseJson, stringifyJson } from "../../core/json.ts";
import { encodeResult, partsOf } from "./encode.ts";

const joined = (encoded) => Buffer.concat(partsOf(encoded).map((part) => Buffer.from(part, "latin1"))).toString();

test("long text of any characters is written exactly as JSON.stringify writes it", () => {
  const unit = fc.oneof(fc.constantFrom('"', "\\", "\n", "\0", "\x1f", " ", "#", "]", "é", "日", "😀"), fc.string());
  const long = fc
    .tuple(fc.array(unit, { minLength: 1 }), fc.integer({ min: 4096, max: 140_000 }), fc.boolean())
    .map(([units, length, whole]) => "x".padEnd(length, units.join("") || "y") + (whole ? "" : "\ud800"));
  fc.assert(
    fc.property(long, long, (text, other) => {
      const content = [text, "brève", other].map((words) => ({ type: "text", text: words }));
      const result = { content, structuredContent: { other, nested: [[[[text]]]] } };
      expect(joined(encodeResult(result)) === JSON.stringify(result)).toBe(true);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test("a number that a double cannot hold stays exact beside long text", () => {
  const text = "x".repeat(5000);
  const result = parseJson(
    `{"content":[{"text":"${text}"}],"structuredContent":{"id":9007199254740993,"text":"${text}"}}`,
  );
  expect(Array.isArray(encodeResult(result))).toBe(true);
  expect(joined(encodeResult(result))).toBe(stringifyJson(result));
});
