import fc from "fast-check";
import { expect, test } from "vitest";
import { Patterns } from "./names.ts";

test("filed patterns give the places of exactly those that fit a name, in order", () => {
  const textOf = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 5 });
  fc.assert(
    fc.property(fc.array(textOf("a", "b", "*"), { maxLength: 30 }), textOf("a", "b"), (patterns, name) => {
      const fits = (pattern, place) => (new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(name) ? [place] : []);
      const filed = new Patterns(patterns);
      expect([filed.fitting(name), filed.fitting(name)]).toEqual(Array(2).fill(patterns.flatMap(fits)));
    }),
    { seed: 3, numRuns: 500 },
  );
});
