// Waiting calls on PostgreSQL, where a job engine offers each to one node.

import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test, vi } from "vitest";
import { openKernel, times, write } from "../support/kernel.ts";
import { root, scratch } from "../support/paths.ts";
import { sql } from "../support/postgres.js";
import { postgresForFile } from "../support/stores.ts";

const postgres = await postgresForFile();
const agents = { a: { allow: ["*"], ask: ["guarded"], confirm: "never" } };
const patiently = { timeout: 30_000 };

/** A kernel whose two operators note each run. */
async function node(store, options, more) {
  const run = vi.fn((input) => input);
  const config = { store, operators: [write("work", run), write("guarded", run)], agents, ...more };
  return Object.assign(await openKernel(config, options), { run });
}

/** Leaves calls for whichever node will take them. */
async function leave(store, count) {
  const leaver = await node(store, { jobs: false });
  await times(count, (n) => leaver.agent().call("work", { n }, { background: true }));
  await leaver.close();
}

const jobsIn = (store) => sql(store, "SELECT key FROM toolkernel_jobs.jobs");
const listening = async (store) =>
  (await sql(store, "SELECT FROM pg_stat_activity WHERE query LIKE 'LISTEN%' AND datname = current_database()")).length;

describe.runIf(postgres)("the job engine", () => {
  test("shares waiting calls among nodes, runs each once, and is left with nothing", async () => {
    const store = await postgres.newDatabase();
    const nodes = await times(2, () => node(store));
    await expect.poll(() => listening(store), patiently).toBe(2);
    await leave(store, 200);
    const ran = () => nodes.flatMap(({ run }) => run.mock.calls.map(([{ n }]) => n));
    await expect.poll(() => jobsIn(store), patiently).toEqual([]);
    await expect.poll(() => ran().length, patiently).toBe(200);
    expect([new Set(ran()).size, ...nodes.map(({ run }) => run.mock.calls.length > 0)]).toEqual([200, true, true]);
  });

  test("gives an approved call back to the node that made it", async () => {
    const store = await postgres.newDatabase();
    const other = await node(store);
    await expect.poll(() => listening(store), patiently).toBe(1);
    const maker = await node(store);
    const asked = await times(10, (n) => maker.agent().call("guarded", { n }));
    for (const { id } of asked) await other.approve(id);
    await expect.poll(() => maker.run.mock.calls.length, patiently).toBe(10);
    expect(other.run).not.toHaveBeenCalled();
  });

  test("lets an approval expire when its time comes, and not before", async () => {
    const kernel = await node(await postgres.newDatabase(), {}, { approvals: { expires: "2s" } });
    const { id } = await kernel.agent().call("guarded");
    await expect.poll(async () => (await kernel.entry(id)).error?.code, patiently).toBe("expired");
    expect((await kernel.entry(id)).durationMs).toBeGreaterThanOrEqual(2000);
  });

  test.each([
    [
      "were locked by a node that died",
      "UPDATE toolkernel_jobs._private_jobs SET locked_by = 'dead', locked_at = now() - interval '11 seconds'",
    ],
    ["have used up their attempts", "UPDATE toolkernel_jobs._private_jobs SET attempts = max_attempts"],
    ["were not in the backup", "DROP SCHEMA toolkernel_jobs CASCADE"],
  ])("runs calls whose jobs %s", async (_, damage) => {
    const store = await postgres.newDatabase();
    await leave(store, 3);
    expect(await jobsIn(store)).toHaveLength(3);
    await sql(store, damage);
    const { run } = await node(store);
    await expect.poll(() => run.mock.calls.length, patiently).toBe(3);
    await expect.poll(() => jobsIn(store), patiently).toEqual([]);
  });

  test("goes on after the server has crashed", async () => {
    const store = await postgres.newDatabase();
    const { run } = await node(store);
    await expect.poll(() => listening(store), patiently).toBe(1);
    await postgres.crash();
    await postgres.start();
    await leave(store, 3);
    await expect.poll(() => run.mock.calls.length, patiently).toBe(3);
    await expect.poll(() => jobsIn(store), patiently).toEqual([]);
  });

  test("that cannot start says why, and waiting calls run all the same", async () => {
    const store = await postgres.newDatabase();
    await leave(store, 3);
    await sql(store, "DROP VIEW toolkernel_jobs.jobs");
    const { run, logs } = await node(store);
    await expect.poll(() => run.mock.calls.length, patiently).toBe(3);
    await expect
      .poll(() => logs.map(({ message }) => message).join(), patiently)
      .toMatch(/job engine .* does not exist/);
  });

  test("does not keep a program from ending", async () => {
    const program = `
      const { createKernel } = await import(${JSON.stringify(join(root, "dist/index.js"))});
      await createKernel({ store: process.argv[1] });
      setTimeout(() => console.log("done"), 1500);`;
    const args = ["--input-type=module", "-e", program, await postgres.newDatabase()];
    const ended = await promisify(execFile)(process.execPath, args, { cwd: scratch(), ...patiently });
    expect(ended).toEqual({ stdout: "done\n", stderr: "" });
  });
});
