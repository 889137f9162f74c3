// TOOLKERNEL_TEST_CAMPAIGN=full runs it at full size, which takes a few minutes.

import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root, scratch } from "../support/paths.ts";
import { campaign } from "./campaign.ts";

const full = process.env.TOOLKERNEL_TEST_CAMPAIGN === "full";
const size = full ? { writes: 13_000, kills: 140, seed: 2 } : { writes: 500, kills: 7, seed: 1 };

test("under copies, faults and SIGKILL, nothing is made twice, overspent or missing from the journal", {
  timeout: 900_000,
}, async () => {
  const { violations, kills, effects, tally } = await campaign({
    dist: join(root, "dist"),
    folder: scratch(),
    ...size,
  });
  if (full) console.log({ ...size, kills, effects, tally });
  expect(violations).toEqual([]);
  expect(kills).toBeGreaterThanOrEqual(full ? 100 : 3);
  expect(Object.keys(tally)).toEqual(expect.arrayContaining(["ok", "replayed", "unknown", "failed", "over_budget"]));
});

test.each([
  ["keys", "kernel/state/keys.js", /export function precedentOf\(.*\{/, "$& return undefined;", "made twice"],
  ["the budget", "kernel/state/ledger.js", /export function shortfall\(.*\{/, "$& return undefined;", "over budget"],
  ["the journal", "store/space-store.js", /append\(entry\) \{/, "$& return Promise.resolve();", "not in the journal"],
])(
  "it fails when the protection of %s is taken out",
  { timeout: 300_000 },
  async (_, file, pattern, broken, violation) => {
    const folder = scratch();
    const dist = join(folder, "dist");
    cpSync(join(root, "dist"), dist, { recursive: true });
    cpSync(join(root, "package.json"), join(folder, "package.json"));
    symlinkSync(join(root, "node_modules"), join(folder, "node_modules"));
    writeFileSync(join(dist, file), readFileSync(join(dist, file), "utf8").replace(pattern, broken));
    const { violations } = await campaign({ dist, folder, writes: 150, kills: 1, seed: 1 });
    expect(violations).toContainEqual(expect.stringContaining(violation));
  },
);
