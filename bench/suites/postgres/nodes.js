// Several gateways on one database.

import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { createKernel } from "../../../dist/index.js";
import { newDatabase } from "../../../test/support/postgres.js";
import { toolkernel } from "../../harness/gateways.js";
import { mcpClient } from "../../harness/mcp-client.js";
import { usage } from "../../harness/processes.js";
import { drive, interleave, median } from "../../harness/rounds.js";
import { printTable, printTarget } from "../../harness/table.js";

const ADMIN = "the-token-of-the-benchmark's-admin";
const CHANGES = 20;

const three = (settings) => Promise.all([0, 1, 2].map(() => toolkernel(settings)));

/** The worst case for the store: every write, on every node, is charged to one budget. */
export async function nodes(server, { rounds, seconds }) {
  const operators = { echo_write: { idempotency: { key: "input.text" }, cost: { usd: 1 } } };
  const agent = { confirm: "never", budgets: [{ unit: "usd", limit: 1e12, per: "day" }] };
  const gateways = await three({ config: { store: await newDatabase(server.url), operators }, agent });
  let serial = 0;
  const through = (count) => async () => {
    const clients = await Promise.all(gateways.slice(0, count).map((gateway) => mcpClient(gateway)));
    const task = async () => {
      const text = `hello ${serial++}`;
      const { content } = await clients[serial % count].call("echo_write", { text, amount: 1 });
      if (content[0].text !== text) throw new Error(`Sent ${text}, and got ${content[0].text}`);
    };
    await drive(task, { callers: 96, seconds: seconds / 2 });
    const { cpuMs } = usage(server.pid);
    const figures = await drive(task, { callers: 96, seconds });
    for (const client of clients) client.close();
    return { ...figures, serverUs: ((usage(server.pid).cpuMs - cpuMs) * 1000) / figures.count };
  };
  const rows = await interleave({ "one node": through(1), "three nodes": through(3) }, { rounds });
  await Promise.all(gateways.map((gateway) => gateway.stop()));
  const columns = { perSecond: "a second", p50Ms: "p50 ms", p99Ms: "p99 ms", serverUs: "PostgreSQL CPU µs" };
  printTable("writes on one budget, 96 callers", rows, columns);
}

export async function spread(server) {
  const config = { store: await newDatabase(server.url), admins: { ops: { token: ADMIN } } };
  const env = { TOOLKERNEL_KEY: randomBytes(32).toString("base64") };
  const gateways = await three({ config, env, agent: { ask: [{ match: "echo_echo", when: 'input.text != "x"' }] } });
  const own = { store: config.store, agents: { bench: {} } };
  const kernel = await createKernel(own, { folder: gateways[0].folder, env, jobs: false });

  const send = ({ port }, method, path, token, body) =>
    fetch(`http://127.0.0.1:${port}/v1/${path}`, {
      method,
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    }).then((reply) => reply.json());
  const call = (node, token, text) => send(node, "POST", "operators/echo_echo/call", token ?? node.token, { text });
  const until = async (condition) => {
    while (!(await condition())) await sleep(5);
  };
  const everywhere = (allowed, token) =>
    Promise.all(
      gateways.map((node) => until(async () => ((await call(node, token, "x")).status === "ok") === allowed)),
    );

  /** Each makes its change, and returns what waits for that to show. */
  const changes = {
    async "a change of status holds on every node"(n) {
      await send(gateways[n % 3], "PATCH", "operators/echo_echo", ADMIN, { status: n % 2 ? null : "disabled" });
      return () => everywhere(n % 2 === 1);
    },
    async "a revoked token is refused by every node"() {
      const { id, token } = await kernel.tokens.create({ role: "agent", name: "bench" });
      await everywhere(true, token);
      await kernel.tokens.revoke(id);
      return () => everywhere(false, token);
    },
    async "a call that another node approved has run"(n) {
      const maker = gateways[n % 3];
      const { id } = await call(maker, undefined, `ask ${n}`);
      await send(gateways[(n + 1) % 3], "POST", `calls/${id}/approve`, ADMIN, {});
      const ran = async () => (await send(maker, "GET", `calls/${id}`, maker.token)).status === "ok";
      return () => until(ran);
    },
  };
  await everywhere(true);
  const rows = {};
  for (const [name, change] of Object.entries(changes)) {
    const times = [];
    for (let n = 0; n < CHANGES; n++) {
      const shown = await change(n);
      const start = performance.now();
      await shown();
      times.push(performance.now() - start);
    }
    rows[name] = { median: median(times), most: Math.max(...times) };
  }
  await Promise.all([kernel.close(), ...gateways.map((node) => node.stop())]);
  printTable("ms until", rows, { median: "median", most: `longest of ${CHANGES}` });
  for (const [name, { most }] of Object.entries(rows)) printTarget(`${name}, within a second`, 1000 / most, 1);
}
