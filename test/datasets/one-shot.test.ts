import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { TICKETS } from "../support/datasets.ts";
import { openKernel } from "../support/kernel.ts";
import { scratch } from "../support/paths.ts";

test("a one-shot command waits for a dataset's first load, past its patience for other sources", async () => {
  const folder = scratch();
  writeFileSync(join(folder, "t.csv"), TICKETS);
  const kernel = await openKernel({ sources: { t: { dataset: "t.csv" } } }, { folder, jobs: false, startMs: 1 });
  expect(kernel.sources()).toMatchObject([{ health: { state: "up" }, operators: 3 }]);
});
