// Keyed and budgeted writes through the gateway, each with its intent synced to disk, beside mcp-proxy with no
// protection at all. `writes:million` also fills a store with a million such calls, and measures again on that.

import { randomUUID } from "node:crypto";
import { mcpProxy, measure, toolkernel } from "../harness/gateways.js";
import { mcpClient } from "../harness/mcp-client.js";
import { drive, interleave } from "../harness/rounds.js";
import { printTable, printTarget } from "../harness/table.js";

const CALLERS = 32;
const protections = {
  config: { operators: { echo_write: { cost: { usd: "input.amount" } } } },
  agent: { allow: ["echo_write"], budgets: [{ unit: "usd", limit: 1e9, per: "day" }] },
};

async function writer(gateway) {
  const client = await mcpClient(gateway);
  const task = async () => {
    const text = randomUUID();
    const result = await client.call(
      `${gateway.prefix}write`,
      { text, amount: 19.99 },
      { "toolkernel/idempotencyKey": text },
    );
    if (result.content[0].text !== text) throw new Error("wrong answer");
  };
  await drive(task, { callers: CALLERS, count: 5000 });
  return { gateway, task, stop: () => gateway.stop(client.close()) };
}

export default async function writes({ rounds, seconds, part }) {
  const writers = {
    toolkernel: await writer(await toolkernel(protections)),
    "mcp-proxy": await writer(await mcpProxy()),
  };
  const filled = "toolkernel, after a million";
  if (part === "million") {
    writers[filled] = await writer(await toolkernel(protections));
    await drive(writers[filled].task, { callers: 4 * CALLERS, count: 1_000_000 });
  }
  const contenders = Object.entries(writers).map(([name, { gateway, task }]) => [
    name,
    () => measure(gateway, task, { callers: CALLERS, seconds }),
  ]);
  const rows = await interleave(Object.fromEntries(contenders), { rounds });
  printTable(`writes, ${CALLERS} callers`, rows, {
    perSecond: "calls/s",
    p99Ms: "p99 ms",
    cpuUs: "CPU µs a call",
    rssMb: "MB",
  });
  printTarget("against mcp-proxy", rows.toolkernel.perSecond / rows["mcp-proxy"].perSecond, 3);
  if (rows[filled])
    printTarget("a full store against an empty one", rows[filled].perSecond / rows.toolkernel.perSecond, 0.8);
  for (const { stop } of Object.values(writers)) await stop();
}
