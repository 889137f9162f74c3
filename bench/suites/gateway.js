// toolkernel with every default protection on, beside gateways that have none, in front of one stdio server.

import { mcpProxy, measure, nativeGateways, supergateway, toolkernel } from "../harness/gateways.js";
import { ERAS, mcpClient, resultOf } from "../harness/mcp-client.js";
import { scratchFolder } from "../harness/processes.js";
import { drive, interleave, median } from "../harness/rounds.js";
import { printTable, printTarget } from "../harness/table.js";

const LAUNCHERS = { toolkernel, "mcp-proxy": mcpProxy, supergateway };
const LOAD = { perSecond: "a second", p50Ms: "p50 ms", p99Ms: "p99 ms", cpuUs: "gateway CPU µs", rssMb: "RSS MB" };

const peers = ({ toolkernel: _, ...others }, metric) => Object.values(others).map((row) => row[metric]);
const timesMore = (rows, metric) => rows.toolkernel[metric] / Math.max(...peers(rows, metric));
const timesLess = (rows, metric) => Math.min(...peers(rows, metric)) / rows.toolkernel[metric];

const echo = (client, gateway) => async (n) => {
  const text = `hello ${n}`;
  const { content } = await client.call(`${gateway.prefix}echo`, { text });
  if (content[0].text !== text) throw new Error(`Sent ${text}, and got ${content[0].text}`);
};

const large = (client, gateway) => async (n) => {
  const text = `${n}:`;
  const [block] = (await client.call(`${gateway.prefix}large`, { text, bytes: 100_000 })).content;
  if (block.text.length !== 100_000 || !block.text.startsWith(text)) throw new Error("The result was changed");
};

/** Parsing a list costs more than serving it, so the first is parsed, and the rest must hold the same bytes. */
function list(client) {
  let expected;
  return async () => {
    const reply = await client.request("tools/list");
    const from = reply.body.indexOf('"tools":[') + 8;
    if (!expected) {
      const { tools } = resultOf(reply);
      if (tools.length < 1000) throw new Error(`Only ${tools.length} tools were listed`);
      expected = Buffer.from(JSON.stringify(tools));
    }
    if (!expected.equals(reply.body.subarray(from, from + expected.length))) throw new Error("The list was changed");
  };
}

/** Starts every gateway, warms it with the same work, and measures them in turns. */
async function compare(title, work, { era, callers, tools, rounds, seconds, launchers = LAUNCHERS }) {
  const running = [];
  const contenders = {};
  try {
    for (const [name, launch] of Object.entries(launchers)) {
      const gateway = await launch({ tools });
      running.push(gateway.stop);
      const client = await mcpClient(gateway, era);
      running.push(client.close);
      const task = work(client, gateway);
      await drive(task, { callers, seconds: seconds * 1.5 });
      contenders[name] = () => measure(gateway, task, { callers, seconds }).finally(client.close);
      client.close();
    }
    const rows = await interleave(contenders, { rounds });
    printTable(title, rows, LOAD);
    return rows;
  } finally {
    for (const stop of running.reverse()) await stop();
  }
}

async function firstCall(launch) {
  const start = performance.now();
  const gateway = await launch();
  const client = await mcpClient(gateway);
  await echo(client, gateway)(0);
  const figures = { ms: performance.now() - start, ...gateway.usage() };
  client.close();
  await gateway.stop();
  return figures;
}

const parts = {
  async calls(options) {
    for (const era of ERAS) {
      const rows = await compare(`tools/call, 32 callers, ${era}`, echo, { ...options, era, callers: 32 });
      printTarget("calls a second, against the best peer", timesMore(rows, "perSecond"), 4);
      printTarget("memory under load, against the best peer", timesLess(rows, "rssMb"), 1);
    }
  },

  async latency(options) {
    const rows = await compare("tools/call, one caller", echo, { ...options, callers: 1 });
    printTarget("p50, against the best peer", timesLess(rows, "p50Ms"), 1);
    printTarget("p99, against the best peer", timesLess(rows, "p99Ms"), 2);
  },

  async large(options) {
    const rows = await compare("a 100 kB result, 8 callers", large, { ...options, callers: 8 });
    printTarget("calls a second, against the best peer", timesMore(rows, "perSecond"), 2);
  },

  async list(options) {
    const rows = await compare("listing 1,000 tools, one caller", list, { ...options, callers: 1, tools: 1000 });
    printTarget("lists a second, against the best peer", timesMore(rows, "perSecond"), 10);
  },

  async start({ rounds, launchers: given = LAUNCHERS }) {
    const folder = scratchFolder();
    const launchers = { ...given, toolkernel: () => toolkernel({ folder }) };
    const contenders = Object.entries(launchers).map(([name, launch]) => [name, () => firstCall(launch)]);
    const rows = await interleave(Object.fromEntries(contenders), { rounds: rounds * 3 });
    printTable("start to first call", rows, { ms: "ms", cpuMs: "gateway CPU ms", rssMb: "RSS MB" });
    printTarget("start to first call, against the best peer", timesLess(rows, "ms"), 1);
  },

  /** The same work beside compiled gateways, in the 2025 revision, which all of them speak. */
  async native(given) {
    const launchers = { toolkernel, ...nativeGateways() };
    if (Object.keys(launchers).length === 1) return;
    const options = { ...given, launchers };
    const rows = await compare("tools/call, 32 callers", echo, { ...options, callers: 32 });
    printTarget("calls a second, against the best peer", timesMore(rows, "perSecond"), 4);
    for (const part of ["latency", "large", "list", "start"]) await parts[part](options);
  },

  async million() {
    const gateway = await toolkernel();
    const client = await mcpClient(gateway);
    const rows = {};
    for (let fifth = 1; fifth <= 5; fifth++) {
      // Memory rises and falls with each collection, so one reading says little.
      const readings = [];
      const reader = setInterval(() => readings.push(gateway.usage().rssMb), 200);
      const figures = await measure(gateway, echo(client, gateway), { callers: 32, count: 200_000 });
      clearInterval(reader);
      rows[(fifth * 200_000).toLocaleString("en-US")] = {
        ...figures,
        rssMb: median(readings),
        peakMb: Math.max(...readings),
      };
    }
    client.close();
    await gateway.stop();
    printTable("toolkernel, after this many calls", rows, { ...LOAD, rssMb: "median RSS MB", peakMb: "peak" });
    printTarget("memory after 200,000 calls, against 1,000,000", rows["200,000"].rssMb / rows["1,000,000"].rssMb, 0.95);
  },
};

export default async function gateway({ part, ...options }) {
  if (part && !parts[part]) throw new Error(`The gateway suite's parts are ${Object.keys(parts).join(", ")}`);
  for (const run of part ? [parts[part]] : Object.values(parts)) await run(options);
}
