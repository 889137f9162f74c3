// Waiting calls on PostgreSQL, where a job engine offers each to one node.

import { execFile } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { wakes } from "../../src/store/wakes.ts";
import { openKernel, times, write } from "../support/kernel.ts";
import { root, scratch } from "../support/paths.ts";
import { sql } from "../support/postgres.js";
import { postgresForFile } from "../support/stores.ts";
import { connect } from "./connect.ts";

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

const built = (file) => JSON.stringify(join(root, "dist", file));
const runProgram = (program, url) =>
  promisify(execFile)(process.execPath, ["--input-type=module", "-e", program, url], { cwd: scratch(), ...patiently });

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

  test("does not go through every call that it cannot run, however many processes left them", async () => {
    const store = await postgres.newDatabase();
    const elsewhere = { operators: [write("elsewhere", () => {})], agents: { a: { allow: ["*"], ask: ["*"] } } };
    const asked = await times(40, async (n) => {
      const maker = await node(store, { jobs: false }, elsewhere);
      return maker
        .agent()
        .call("elsewhere", { n })
        .finally(() => maker.close());
    });
    const admin = await node(store, { jobs: false });
    for (const { id } of asked) await admin.approve(id);
    await leave(store, 1);
    const [{ last }] = await sql(store, "SELECT max(id) AS last FROM toolkernel_jobs.jobs");
    // A job that has been offered and left is added anew.
    const older = (condition) => sql(store, `SELECT FROM toolkernel_jobs.jobs WHERE ${condition}`, [last]);
    await node(store);
    await expect.poll(() => older("id = $1"), patiently).toEqual([]);
    expect((await older("id < $1 AND run_at < now()")).length).toBeGreaterThan(0);
  });

  test("gives back the job that it holds when its node stops", async () => {
    const store = await postgres.newDatabase();
    const { one, close } = await connect(store);
    await one.transact((tx) => tx.put(wakes, "first", { call: "call_1", owner: "", lane: "work" }));
    await new Promise((closed) => {
      const take = () => {
        closed(close());
        return sleep(200, "lane");
      };
      one.onWake(take, () => {});
    });
    const free = await sql(store, "SELECT key FROM toolkernel_jobs.jobs WHERE locked_at IS NULL");
    expect(free).toEqual([{ key: "wake/one/first" }]);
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

  test("is installed without stopping an application's own graphile-worker in that database", async () => {
    const store = await postgres.newDatabase();
    const application = new pg.Client(store);
    await application.connect();
    onTestFinished(() => application.end());
    const heard = [];
    application.on("notification", ({ payload }) => heard.push(payload));
    // A worker that hears of a breaking migration here shuts down, whichever schema it was in.
    await application.query('LISTEN "worker:migrate"');
    await connect(store);
    await sql(store, `NOTIFY "worker:migrate", 'last'`);
    await expect.poll(() => heard.at(-1), patiently).toBe("last");
    expect(heard).toEqual(["last"]);
  });

  test("does not keep a program from ending", async () => {
    const program = `
      const { createKernel } = await import(${built("index.js")});
      await createKernel({ store: process.argv[1] });
      setTimeout(() => console.log("done"), 1500);`;
    expect(await runProgram(program, await postgres.newDatabase())).toEqual({ stdout: "done\n", stderr: "" });
  });

  test("does not repeat the driver's warnings each time that it is started again", async () => {
    const program = `
      const { Queue } = await import(${built("store/postgres/queue.js")});
      const alive = setInterval(() => {}, 1000);
      let faults = 0;
      new Queue(process.argv[1]).listen("one", async () => "taken", () => ++faults === 2 && clearInterval(alive));`;
    // The driver warns of this mode, and the server does not offer it.
    expect((await runProgram(program, `${postgres.url}?sslmode=require`)).stderr).toBe("");
  });
});
