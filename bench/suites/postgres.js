// toolkernel on a PostgreSQL server of the run's own, with its default settings, so every commit waits for the disk.
// Parts: `calls` (beside mcp-proxy), `skills` (beside DBOS), `spread` (how soon other nodes hear of a change).

import { setTimeout as sleep } from "node:timers/promises";
import { hasPostgres, newDatabase, sql, startPostgres } from "../../test/support/postgres.js";
import { mcpProxy, measure, toolkernel } from "../harness/gateways.js";
import { mcpClient } from "../harness/mcp-client.js";
import { usage } from "../harness/processes.js";
import { drive, interleave, median } from "../harness/rounds.js";
import { printTable, printTarget } from "../harness/table.js";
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

async function spread(server) {
  const admin = "the-token-of-the-benchmark's-admin";
  const config = { store: await newDatabase(server.url), admins: { ops: { token: admin } } };
  const nodes = await Promise.all([0, 1, 2].map(() => toolkernel({ config })));
  const send = ({ port }, method, path, token, body) =>
    fetch(`http://127.0.0.1:${port}/v1/operators/echo_echo${path}`, {
      method,
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    }).then((reply) => reply.json());
  const until = async (node, allowed) => {
    while (((await send(node, "POST", "/call", node.token, { text: "x" })).status === "ok") !== allowed) await sleep(5);
  };
  await Promise.all(nodes.map((node) => until(node, true)));
  const times = [];
  for (let change = 0; change < 30; change++) {
    const allowed = change % 2 === 1;
    await send(nodes[change % 3], "PATCH", "", admin, { status: allowed ? null : "disabled" });
    const start = performance.now();
    await Promise.all(nodes.map((node) => until(node, allowed)));
    times.push(performance.now() - start);
  }
  await Promise.all(nodes.map((node) => node.stop()));
  const row = { median: median(times), most: Math.max(...times) };
  printTable("ms until three nodes obey", { "a change of status": row }, { median: "median", most: "longest of 30" });
}

export default async function postgres(options) {
  if (!hasPostgres) return console.log("Skipping: PostgreSQL is not installed.");
  const server = await startPostgres();
  try {
    for (const [name, part] of Object.entries({ calls, skills, spread })) {
      if (!options.part || options.part === name) await part(server, options);
    }
    console.log(`One bare sync of this disk takes ${Math.round(syncUs())} µs.`);
  } finally {
    await server.close();
  }
}
