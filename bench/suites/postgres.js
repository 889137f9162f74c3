// toolkernel on a PostgreSQL server of the run's own, with its default settings, so every commit waits for the disk.
// Parts: `calls` (beside mcp-proxy), `skills` (beside DBOS), `nodes` (writes through several), `spread` (how soon other
// nodes hear of a change), `engines` (graphile-worker beside DBOS's queues).

import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { hasPostgres, newDatabase, sql, startPostgres } from "../../test/support/postgres.js";
import { mcpProxy, measure, toolkernel } from "../harness/gateways.js";
import { mcpClient } from "../harness/mcp-client.js";
import { usage } from "../harness/processes.js";
import { drive, interleave } from "../harness/rounds.js";
import { printTable, printTarget } from "../harness/table.js";
import { nodes, spread } from "./postgres/nodes.js";
import { measure as measureSteps, syncUs } from "./skills.js";

async function calls(server, { rounds, seconds }) {
  const store = await newDatabase(server.url);
  const config = { store, operators: { echo_write: { idempotency: { key: "input.text" }, cost: { usd: 1 } } } };
  const agent = { confirm: "never", budgets: [{ unit: "usd", limit: 1e12, per: "day" }] };
  const [ours, proxy] = [await toolkernel({ config, agent }), await mcpProxy()];
  const size = async () => Number((await sql(store, "SELECT pg_database_size(current_database()) AS n"))[0].n);
  let serial = 0;
  const contender = (gateway, tool, callers) => async () => {
    const client = await mcpClient(gateway);
    const task = async () => {
      const text = `hello ${serial++}`;
      const { content } = await client.call(gateway.prefix + tool, { text, ...(tool === "write" && { amount: 1 }) });
      if (content[0].text !== text) throw new Error(`Sent ${text}, and got ${content[0].text}`);
    };
    await drive(task, { callers, seconds: seconds / 2 });
    const [bytes, { cpuMs }] = [await size(), usage(server.pid)];
    const figures = await measure(gateway, task, { callers, seconds }).finally(client.close);
    const serverUs = ((usage(server.pid).cpuMs - cpuMs) * 1000) / figures.count;
    return { ...figures, ...(gateway === ours && { serverUs, bytes: ((await size()) - bytes) / figures.count }) };
  };
  const rows = await interleave(
    {
      "mcp-proxy, 32 callers": contender(proxy, "echo", 32),
      "reads, 32 callers": contender(ours, "echo", 32),
      "keyed, budgeted writes, 32 callers": contender(ours, "write", 32),
      "reads, one caller": contender(ours, "echo", 1),
      "keyed, budgeted writes, one caller": contender(ours, "write", 1),
    },
    { rounds },
  );
  await Promise.all([ours.stop(), proxy.stop()]);
  const columns = { perSecond: "a second", p50Ms: "p50 ms", cpuUs: "gateway CPU µs", serverUs: "PostgreSQL CPU µs" };
  printTable("tools/call", rows, { ...columns, bytes: "bytes stored" });
  const [peer, ...names] = Object.keys(rows);
  for (const name of names.slice(0, 2))
    printTarget(`${name}, against mcp-proxy`, rows[name].perSecond / rows[peer].perSecond, 2);
}

async function skills(server, { rounds, seconds }) {
  const names = ["toolkernel, reads that wait", "toolkernel, writes", "dbos"];
  const run = (name) => async () =>
    measureSteps(process.execPath, "steps.js", name, seconds, await newDatabase(server.url));
  const rows = await interleave(Object.fromEntries(names.map((name) => [name, run(name)])), { rounds });
  const columns = { oneUs: "one run at a time", manyUs: "32 runs at once" };
  printTable("µs a step", rows, columns);
  for (const name of names.slice(0, 2)) {
    for (const [metric, how] of Object.entries(columns)) {
      printTarget(`${name} against DBOS, ${how}`, rows.dbos[metric] / rows[name][metric], 2);
    }
  }
}

async function engines(server, { rounds }) {
  const run =
    (name, ...more) =>
    async () => {
      const args = [join(import.meta.dirname, "postgres/engine.js"), name, await newDatabase(server.url), ...more];
      const { stdout } = await promisify(execFile)(process.execPath, args);
      return JSON.parse(stdout.trim().split("\n").at(-1));
    };
  const contenders = {
    "graphile-worker": run("graphile"),
    DBOS: run("dbos"),
    "DBOS, polling every 50 ms": run("dbos", "50"),
  };
  printTable("job engine", await interleave(contenders, { rounds }), {
    pickUpMs: "ms to start a job",
    perSecond: "jobs a second",
  });
}

export default async function postgres(options) {
  if (!hasPostgres) return console.log("Skipping: PostgreSQL is not installed.");
  const server = await startPostgres();
  try {
    for (const [name, part] of Object.entries({ calls, skills, nodes, spread, engines })) {
      if (!options.part || options.part === name) await part(server, options);
    }
    console.log(`One bare sync of this disk takes ${Math.round(syncUs())} µs.`);
  } finally {
    await server.close();
  }
}
