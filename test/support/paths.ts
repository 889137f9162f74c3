import { existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { onTestFinished } from "vitest";

export const root = resolve(import.meta.dirname, "../..");

/** The built command line; `npm test` builds it first. */
export const cli = join(root, "dist/faces/cli/bin.js");

/** A folder that is removed when the running test ends. */
export function scratch() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "toolkernel-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** Whether a suite can run. One that cannot says why and skips, except in CI, which installs everything. */
export function available(what, present) {
  if (present) return true;
  if (process.env.CI) throw new Error(`${what} is missing, and CI must provide it`);
  console.warn(`Skipping: ${what} is missing.`);
  return false;
}

/** A path in the public test data, which is kept outside the repository; undefined when it is absent. */
export function publicData(path) {
  const found = join(process.env.TOOLKERNEL_TEST_DATA ?? resolve(root, "../shared/data"), path);
  if (existsSync(found)) return found;
  console.warn(`Skipping: the public test data (${path}) is missing. Set TOOLKERNEL_TEST_DATA to its folder.`);
  return undefined;
}
