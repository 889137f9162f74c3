// The upstream side alone: a governed library call to each kind of source, beside the official client's bare call.

import { randomBytes } from "node:crypto";
import { fileURLToPath } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { createKernel } from "../../dist/index.js";
import { freePort, launch, scratchFolder } from "../harness/processes.js";
import { drive, interleave } from "../harness/rounds.js";
import { printTable } from "../harness/table.js";

const file = (path) => fileURLToPath(new URL(path, import.meta.url));

async function official(transport) {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(transport);
  return client;
}

export default async function sources({ rounds, seconds }) {
  const port = await freePort();
  const server = await launch([file("sources/http-server.js"), String(port)], { port });
  const stdio = { command: process.execPath, args: [file("../harness/echo-server.js")] };
  const http = { url: `http://127.0.0.1:${port}/mcp` };
  const module = (isolation) => ({ module: file("sources/operators.js"), isolation });
  const all = { stdio, http, inline: module("inline"), worker: module("worker"), process: module("process") };
  const kernel = await createKernel(
    { sources: all, agents: { bench: { allow: ["*"] } } },
    { folder: scratchFolder(), env: { TOOLKERNEL_KEY: randomBytes(32).toString("base64") }, startMs: 60_000 },
  );
  const agent = kernel.agent();
  const clients = {
    stdio: await official(new StdioClientTransport(stdio)),
    http: await official(new StreamableHTTPClientTransport(new URL(http.url))),
  };

  const calls = {};
  for (const name of Object.keys(all)) {
    calls[`${name}, toolkernel`] = async (text) => (await agent.call(`${name}_echo`, { text })).data;
    if (!clients[name]) continue;
    calls[`${name}, official client`] = async (text) =>
      (await clients[name].callTool({ name: "echo", arguments: { text } })).content[0].text;
  }
  const contenders = {};
  for (const [name, call] of Object.entries(calls)) {
    const task = async (n) => {
      if ((await call(`call ${n}`)) !== `call ${n}`) throw new Error(`${name} gave a wrong answer`);
    };
    await drive(task, { callers: 32, seconds: 1 });
    contenders[name] = async () => ({
      perSecond: (await drive(task, { callers: 32, seconds })).perSecond,
      p50Ms: (await drive(task, { seconds: seconds / 4 })).p50Ms,
    });
  }
  const columns = { perSecond: "calls/s, 32 callers", p50Ms: "p50 ms, one caller" };
  printTable("source", await interleave(contenders, { rounds }), columns);
  await Promise.all([kernel, ...Object.values(clients)].map((each) => each.close()));
  await server.stop();
}
