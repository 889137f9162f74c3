// Mixed, paced work on one gateway for each store, for ten minutes (300 times --seconds), to see whether anything grows.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hasPostgres, startPostgres } from "../../test/support/postgres.js";
import { toolkernel } from "../harness/gateways.js";
import { ERAS, mcpClient } from "../harness/mcp-client.js";
import { scratchFolder } from "../harness/processes.js";
import { drive, median } from "../harness/rounds.js";
import { printTable, printTarget } from "../harness/table.js";

const ADMIN = "the-token-of-the-benchmark's-admin";
const SAMPLES = 10;
const PAUSE_MS = 20;

const text = { text: "${{ input.text }}" };
const FILES = {
  "notes.csv": `id,text\n${Array.from({ length: 5000 }, (_, n) => `${n},a note on order ${n % 100} and its late parcel`).join("\n")}`,
  "apart.mjs": `import { defineOperator } from "${new URL("../../dist/index.js", import.meta.url)}";
    export const shout = defineOperator({ name: "shout", description: "Shouts.", effect: "read",
      input: { type: "object", properties: { text: { type: "string" } } }, run: ({ text }) => text.toUpperCase() });`,
};
const config = {
  sources: {
    echo: { command: process.execPath, args: [join(import.meta.dirname, "../harness/echo-server.js"), "20"] },
    notes: { dataset: "notes.csv" },
    apart: { module: "apart.mjs", isolation: "process" },
  },
  admins: { ops: { token: ADMIN } },
  operators: { echo_write: { idempotency: { key: "input.text" }, cost: { usd: 1 }, concurrency: 64 } },
  skills: {
    both: {
      description: "Reads, then writes.",
      input: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
      steps: [
        { id: "read", call: "echo_echo", with: text },
        { id: "write", call: "echo_write", with: { ...text, amount: 1 } },
      ],
    },
  },
};
const agent = { confirm: "never", ask: ["echo_lookup_3"], budgets: [{ unit: "usd", limit: 1e12, per: "day" }] };

function workOn(gateway, client) {
  const rest = async (path, token, body, wanted) => {
    const request = { method: body ? "POST" : "GET", headers: { authorization: `Bearer ${token}` } };
    const reply = await fetch(`http://127.0.0.1:${gateway.port}/v1/${path}`, {
      ...request,
      body: JSON.stringify(body),
    });
    const answer = await reply.json();
    if (!wanted.includes(reply.status)) throw new Error(`${path}: ${JSON.stringify(answer)}`);
    return answer;
  };
  return [
    (text) => client.call("echo_echo", { text }),
    (text) => client.call("echo_large", { text, bytes: 100_000 }),
    (text) => Promise.all([0, 1].map(() => client.call("echo_write", { text, amount: 1 }))),
    (text) => client.call("both", { text }),
    () => client.request("tools/list"),
    async (text) => {
      const passing = await mcpClient(gateway, ERAS[1]);
      await passing.call("echo_echo", { text }).finally(passing.close);
    },
    () => rest("operators/echo_echo/call", gateway.token, { text: 1, extra: true }, [400]),
    async (query) => {
      const { id } = await rest("operators/echo_lookup_3/call", gateway.token, { query, limit3: 1 }, [202]);
      await rest(`calls/${id}/reject`, ADMIN, {}, [200]);
    },
    async (query) => {
      const { id } = await rest("operators/echo_lookup_3/call", gateway.token, { query, limit3: 2 }, [202]);
      await rest(`calls/${id}/approve`, ADMIN, {}, [200, 202]);
      await client.call("toolkernel_status", { id, waitSeconds: 30 });
    },
    (text) => client.call("notes_search", { text: `note ${text.slice(-2)}` }),
    (text) => client.call("apart_shout", { text }),
    () => rest("calls?operator=both&limit=20", ADMIN, undefined, [200]),
  ];
}

const childrenOf = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean).length;

async function soak(store, seconds) {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(folder, name), text);
  const gateway = await toolkernel({ folder, config: { ...config, ...store }, agent });
  const client = await mcpClient(gateway);
  const work = workOn(gateway, client);
  let done = 0;
  const task = () => work[done % work.length](`item ${done++}`).then(() => sleep(PAUSE_MS));
  const samples = [];
  while (samples.length < SAMPLES) {
    await drive(task, { callers: 8, seconds: seconds / SAMPLES });
    const { pid } = gateway;
    samples.push({ done, ...gateway.usage(), files: readdirSync(`/proc/${pid}/fd`).length, children: childrenOf(pid) });
  }
  client.close();
  await gateway.stop();
  return samples;
}

export default async function soakAll({ seconds }) {
  const server = hasPostgres ? await startPostgres() : undefined;
  const stores = Object.entries({ SQLite: {}, ...(server && { PostgreSQL: { store: server.url } }) });
  const results = await Promise.all(stores.map(([, store]) => soak(store, seconds * 300))).finally(server?.close);
  for (const [index, samples] of results.entries()) {
    const rows = Object.fromEntries(
      samples.map((sample, n) => [`${(((n + 1) * seconds * 300) / SAMPLES).toFixed(1)} s`, sample]),
    );
    printTable(stores[index][0], rows, { done: "tasks", rssMb: "RSS MB", files: "descriptors", children: "children" });
    for (const metric of ["rssMb", "files", "children"]) {
      const level = (from) => median(samples.slice(from, from + 3).map((sample) => sample[metric]));
      printTarget(`${metric}, once warm, against the end`, level(2) / level(SAMPLES - 3), 0.9);
    }
  }
}
