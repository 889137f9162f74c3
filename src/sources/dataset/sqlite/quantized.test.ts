import { expect, test } from "vitest";
import { dot, normalize } from "../../../core/text/vectors.ts";
import { descending, encode, upperBounds } from "./quantized.ts";

let seed = 7;
const random = () => {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647 - 0.5;
};
const near = (centre, spread) => normalize(centre.map((value) => value + spread * random()));

test("the bounds keep the nearest vectors among tight clusters, and rule most others out", () => {
  const centres = Array.from({ length: 40 }, () => near(new Float32Array(96).fill(0.1), 1));
  const vectors = Array.from({ length: 4000 }, (_, at) => near(centres[at % 40], 0.05));
  const codes = encode(vectors.length, (place) => vectors[place]);
  let [found, read] = [0, 0];
  for (const centre of centres) {
    const query = near(centre, 0.1);
    const exact = vectors.map((vector) => dot(vector, query));
    const tenth = exact.toSorted((a, b) => b - a)[9];
    for (const { ceiling, place } of descending(upperBounds(codes, query))) {
      if (ceiling < tenth) break;
      read++;
      if (exact[place] >= tenth) found++;
    }
  }
  expect(found / 400).toBeGreaterThanOrEqual(0.95);
  expect(read / 40).toBeLessThan(200);
});
