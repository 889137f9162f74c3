import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { exportJournal } from "../../src/telemetry/export.ts";
import { start } from "../support/command-line.ts";
import { openKernel, read, times } from "../support/kernel.ts";
import { scratch } from "../support/paths.ts";
import { shopApi } from "../support/rest.ts";

const agents = { support: { allow: ["*"] } };

test("the command line and REST export the same filtered journal, oldest first", async () => {
  const { support, intern, ops, run } = await shopApi();
  for (const text of ["één", "two"]) await support("POST /v1/operators/shop_echo/call", { text });
  await intern("POST /v1/operators/shop_echo/call");
  const { results } = (await ops("GET /v1/calls?agent=support&order=oldest")).json;

  const lines = await ops("GET /v1/export?agent=support");
  expect(lines.text.trim().split("\n").map(JSON.parse)).toEqual(results);
  expect((await run(["log", "--export", "jsonl", "--agent", "support"])).stdout).toBe(lines.text);
  const csv = await ops("GET /v1/export?agent=support&format=csv");
  expect(csv.headers.get("content-type")).toBe("text/csv; charset=utf-8");
  expect(parse(csv.text, { columns: true })).toMatchObject(
    results.map(({ id, input }) => ({ id, input, status: "ok" })),
  );
  expect((await run(["log", "--export", "csv", "--agent", "support"])).stdout).toBe(`\ufeff${csv.text}`);
  expect((await ops("GET /v1/export?format=xml")).status).toBe(400);
});

test("an export ends quietly when its reader has had enough", async () => {
  const folder = scratch();
  const kernel = await openKernel({ operators: [read("look")], agents }, { folder });
  await times(3000, () => kernel.agent().call("look", {}));
  writeFileSync(join(folder, "toolkernel.yaml"), JSON.stringify({ agents }));
  const { child, ended } = start(["log", "--export", "csv"], { cwd: folder });
  child.stdout.once("data", () => child.stdout.destroy());
  expect((await ended).stderr).toBe("");
});

test("no cell of the CSV would be a formula, a number or a date in a spreadsheet", async () => {
  const kernel = await openKernel({ agents });
  const guarded = [
    "=1+1",
    "+1",
    "-1",
    "@SUM(A1)",
    "\t=1",
    " =1",
    "＝1",
    "00123",
    "9007199254740993",
    "1e5",
    "3/4",
    "TRUE",
    "'x",
  ];
  const kept = ['a "quote", and a comma', "two\nlines", "a-b=c"];
  for (const name of [...guarded, ...kept, "x;=1+1"]) await kernel.agent().call(name);
  let text = "";
  for await (const piece of exportJournal(kernel, "csv", {})) text += piece;
  const names = parse(text, { columns: true, bom: true }).map(({ operator }) => operator);
  expect(names.slice(0, guarded.length).filter((name) => !name.startsWith("'"))).toEqual([]);
  expect(names.slice(guarded.length)).toEqual([...kept, "x;'=1+1"]);
  expect(names).toEqual(expect.arrayContaining(["'=1+1", "'00123"]));
});

test("an export of many pages has each call once, and ends though calls keep coming", async () => {
  const kernel = await openKernel({ operators: [read("look")], agents });
  const made = await times(1200, () => kernel.agent().call("look", {}));
  const ids = [];
  for await (const piece of exportJournal(kernel, "jsonl", {})) {
    ids.push(
      ...piece
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).id),
    );
    await times(600, () => kernel.agent().call("look", {}));
  }
  expect(ids).toEqual(made.map(({ id }) => id).sort());
});
