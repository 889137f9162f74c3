import { execFile, execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, root, scratch } from "../support/paths.ts";

/** A copy of the example, as in a project that has installed toolkernel, and a way to run the command line in it. */
function example(name, env = {}) {
  const folder = scratch();
  cpSync(join(root, "examples", name), folder, {
    recursive: true,
    filter: (path) => !/\.(jsonl|toolkernel)$/.test(path),
  });
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(root, join(folder, "node_modules/toolkernel"));
  symlinkSync(join(root, "node_modules/zod"), join(folder, "node_modules/zod"));
  const run = (...args) =>
    new Promise((resolve) => {
      execFile(
        process.execPath,
        [cli, ...args],
        { cwd: folder, env: { ...process.env, ...env } },
        (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr }),
      );
    });
  const call = async (operator, input) =>
    JSON.parse((await run("call", operator, JSON.stringify(input), "--json")).stdout);
  return { folder, run, call };
}

test("the code review reads a real repository, and posts its findings there as a note", async () => {
  const repo = scratch();
  const git = (...args) => execFileSync("git", args, { cwd: repo, encoding: "utf8" });
  const commit = (files) => {
    for (const [path, text] of Object.entries(files)) writeFileSync(join(repo, path), text);
    git("add", ".");
    git("commit", "--quiet", "--no-gpg-sign", "--message", "Change");
  };
  git("init", "--quiet");
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.com");
  commit({ "old.js": "eval(old);\n" });
  commit({ "old.js": "eval(old);\ndebugger;\n", "new file.js": "export {};\neval(text);\n" });

  const { run, call } = example("code-review", { REVIEW_REPO: repo });
  const outcome = await call("code_review", { base: "HEAD~1" });
  expect(outcome).toMatchObject({ status: "ok", data: { posted: true } });
  expect(git("notes", "--ref=review", "show", "HEAD")).toBe(
    "Findings in HEAD~1..HEAD:\nnew file.js:2 eval runs text as code.\nold.js:2 Remove this debugger statement.\n",
  );
  expect((await run("log", outcome.id)).stdout).toMatch(/diff.*read\[0\].*read\[1\].*analyse.*comment/s);
  expect((await run("show", "code_review")).stdout).toContain("flowchart TD");
  expect(await run("test")).toMatchObject({ code: 0, stdout: expect.stringContaining("code_review") });
});

test("the import chain stores a good feed, and hands a bad one to its handler", async () => {
  const { folder, run, call } = example("ingest");
  const lines = (file) =>
    readFileSync(join(folder, file), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  expect(await call("ingest", { feed: "monday" })).toMatchObject({ status: "ok", data: { stored: 3 } });
  expect(await call("ingest", { feed: "tuesday" })).toMatchObject({
    status: "failed",
    partial: { prepare: { orders_transform: { orders: [{ id: 4 }, { id: 5 }] } } },
  });
  expect(lines("orders.jsonl").map(({ cents }) => cents)).toEqual([1999, 500, 12_050]);
  expect(lines("rejected.jsonl")).toMatchObject([
    { step: "prepare", error: { message: expect.stringContaining("Order 5") } },
  ]);
  expect(await run("check")).toMatchObject({ code: 0 });
});
