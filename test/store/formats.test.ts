// formats/ holds a store of every format there has been, on each database.

import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { codeOf } from "../support/kernel.ts";
import { scratch } from "../support/paths.ts";
import { sql } from "../support/postgres.js";
import { postgresForFile } from "../support/stores.ts";
import { newFile } from "./connect.ts";
import { openScene, WRITTEN_AT } from "./formats/scene.js";

const postgres = await postgresForFile();
const formats = join(import.meta.dirname, "formats");
const names = readdirSync(formats).filter((name) => name.endsWith(".sqlite") || (postgres && name.endsWith(".sql")));

async function restore(path) {
  const store = path.endsWith(".sql") ? await postgres.newDatabase() : newFile();
  if (path.endsWith(".sql")) await sql(store, readFileSync(path, "utf8"));
  else copyFileSync(path, store);
  return store;
}

test.each(names)("the store %s keeps its keys, spending and credentials, and its paused run goes on", async (name) => {
  const { kernel, agent, sent } = await openScene(await restore(join(formats, name)), scratch(), WRITTEN_AT + 600_000);
  onTestFinished(() => kernel.close());
  const pay = (note) => agent.call("pay", { note }, { key: note });
  expect(await pay("made")).toMatchObject({ status: "ok", replayed: true, data: { note: "made" } });
  expect([(await pay("lost")).status, codeOf(await agent.call("old", {})), sent]).toEqual(["unknown", "denied", []]);
  expect([await agent.budgets(), kernel.secrets.list(), kernel.tokens.list()]).toMatchObject([
    [{ used: "4.5" }],
    [{ name: "crm", readable: true }],
    [{ label: "kept" }],
  ]);

  const [step] = (await kernel.calls({ operator: "close" })).results;
  await kernel.approve(step.id);
  await expect.poll(async () => (await kernel.calls({ operator: "settle" })).results).toMatchObject([{ status: "ok" }]);
  expect(sent).toEqual(["close in a run"]);
});
