// The package as a user gets it. It fetches dependencies and may compile SQLite, so it runs only when asked to:
// TOOLKERNEL_TEST_PACKAGING=1 npx vitest run test/packaging

import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { exampleConfigs } from "../docs/pages.ts";
import { exampleWith } from "../docs/trials.ts";
import { root, scratch } from "../support/paths.ts";

const PROGRAM = `import { createKernel, defineOperator } from "toolkernel";
import * as z from "zod";

const double = defineOperator({
  name: "double",
  description: "Doubles a number.",
  effect: "read",
  input: z.object({ n: z.number() }),
  run: ({ n }) => ({ doubled: n * 2 }),
});
const kernel = await createKernel({ operators: [double], agents: { main: { allow: ["double"] } } });
const outcome = await kernel.agent().call("double", { n: 21 });
if (outcome.status === "ok") console.log(outcome.data.doubled.toFixed(0));
// @ts-expect-error The input is typed.
await kernel.agent().call("double", { n: "21" });
await kernel.close();
`;

async function sh(cwd, command, ...args) {
  // What `npm test` tells its children would point a nested npm back at this checkout.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local)/.test(name)),
  );
  const failed = (error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`));
  return (await promisify(execFile)(command, args, { cwd, env, maxBuffer: 1e8 }).catch(failed)).stdout;
}

/** A repository of the tracked files as they stand, with nothing built. */
async function freshCheckout() {
  const checkout = join(scratch(), "toolkernel");
  const files = (await sh(root, "git", "ls-files", "-z"))
    .split("\0")
    .filter((file) => file && existsSync(join(root, file)));
  for (const file of files) cpSync(join(root, file), join(checkout, file));
  await sh(checkout, "git", "init", "-q");
  await sh(checkout, "git", "add", "-A");
  await sh(checkout, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "All");
  return checkout;
}

async function packed(checkout) {
  symlinkSync(join(root, "node_modules"), join(checkout, "node_modules"));
  return join(checkout, (await sh(checkout, "npm", "pack", "--silent")).trim().split("\n").at(-1));
}

describe.runIf(process.env.TOOLKERNEL_TEST_PACKAGING)("installed outside the checkout", () => {
  test.each([
    ["npm pack", packed],
    ["a git URL", (checkout) => `git+file://${checkout}`],
  ])("from %s, the command line and the typed import work", { timeout: 1_800_000 }, async (_, source) => {
    const { dependencies, devDependencies, exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
    const app = join(scratch(), "app");
    mkdirSync(app);
    writeFileSync(join(app, "package.json"), JSON.stringify({ private: true, type: "module" }));
    const beside = [`zod@${dependencies.zod}`, `@types/node@${devDependencies["@types/node"]}`];
    await sh(app, "npm", "install", "--no-audit", "--no-fund", await source(await freshCheckout()), ...beside);

    const toolkernel = (...args) => sh(app, join(app, "node_modules/.bin/toolkernel"), ...args);
    expect(JSON.parse(await toolkernel("demo", "--json")).budgets).toMatchObject([{ used: "490" }]);
    await toolkernel("init");
    expect(JSON.parse(await toolkernel("log", "--json"))).toEqual([]);

    writeFileSync(join(app, "main.ts"), PROGRAM);
    const strict = ["--strict", "--module", "nodenext", "--target", "es2023", "--types", "node"];
    const compile = (...args) => sh(app, join(root, "node_modules/.bin/tsc"), ...strict, ...args);
    await compile("main.ts");
    expect(await sh(app, process.execPath, "main.js")).toBe("42\n");

    // The other suites use the AI SDK's last version for Node 20.
    await sh(app, "npm", "install", "--no-audit", "--no-fund", "ai@7");
    const given = 'declare const kernel: import("toolkernel").Kernel, model: string, prompt: string;';
    writeFileSync(join(app, "adapter.ts"), exampleWith("docs/adapters.md", "toAiSdk") + given);
    await compile("--skipLibCheck", "adapter.ts");

    await sh(app, "sh", "-c", exampleWith("docs/telemetry.md", "npm install"));
    const otlp = 'import { exportSpans } from "./node_modules/toolkernel/dist/telemetry/otlp.js";';
    await sh(
      app,
      process.execPath,
      "--input-type=module",
      "-e",
      `${otlp} await (await exportSpans("1", console.log)).close();`,
    );

    const absent = [...Object.values(exports), ...exampleConfigs].filter(
      (file) => !existsSync(join(app, "node_modules/toolkernel", file)),
    );
    expect(absent).toEqual([]);
  });
});
