import fc from "fast-check";
import { expect, test } from "vitest";
import { Needles } from "./needles.ts";

test("needles that begin alike, hold one another or overlap are each found wherever they stand", () => {
  const needle = (minLength) => fc.string({ unit: fc.constantFrom("a", "b"), minLength, maxLength: minLength + 6 });
  const batch = fc.constantFrom(8, 13, 40).chain((length) => fc.array(needle(length), { minLength: 1, maxLength: 20 }));
  const picks = fc.array(fc.tuple(fc.nat(), fc.nat(3), fc.constantFrom("", " ", "ab")), { maxLength: 60, size: "max" });
  fc.assert(
    fc.property(batch, batch, picks, (first, second, chosen) => {
      const all = [...first, ...second];
      const text = chosen.map(([which, cut, gap]) => all[which % all.length].slice(cut > 2 ? 1 : 0) + gap).join("");
      const expected = [...text];
      for (const each of all) {
        for (let at = text.indexOf(each); at >= 0; at = text.indexOf(each, at + 1))
          expected.fill("*", at, at + each.length);
      }
      const needles = new Needles();
      for (const texts of [first, second]) needles.add(texts.map((text) => ({ text })));
      expect(needles.replace(text, "*")).toBe(expected.join(""));
    }),
    { seed: 5, numRuns: 300 },
  );
});
