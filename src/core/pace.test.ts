import { expect, test } from "vitest";
import { mapPaced } from "./pace.ts";

test("a long job lets waiting work run before it ends, and keeps its order", async () => {
  let served = false;
  setImmediate(() => {
    served = true;
  });
  function* untilServed() {
    for (let n = 0; !served && n < 1e7; n++) yield n;
  }
  const made = await mapPaced(untilServed(), (n) => n * 2);
  expect(served).toBe(true);
  expect(made.every((value, n) => value === n * 2)).toBe(true);
});
