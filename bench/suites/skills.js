// What a durable step costs, beside Mastra and LangGraph with their SQLite stores, and how forEach grows.
// Parts: `steps`, `forEach`. Every contender runs in a process of its own, and each peer meets toolkernel on the same
// Node: Mastra needs 22 (set BENCH_NODE, or have one in .ci/tools), and LangGraph's driver is built for this one.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { scratchFolder } from "../harness/processes.js";
import { interleave } from "../harness/rounds.js";
import { printTable, printTarget } from "../harness/table.js";

const installed = join(
  import.meta.dirname,
  `../../.ci/tools/node_modules/node-${process.platform}-${process.arch}/bin/node`,
);
const modern = Number.parseInt(process.versions.node, 10) >= 22 ? process.execPath : undefined;
const modernNode = process.env.BENCH_NODE ?? modern ?? (existsSync(installed) ? installed : undefined);

async function measure(node, script, ...args) {
  const env = { ...process.env, TOOLKERNEL_KEY: Buffer.alloc(32).toString("base64"), MASTRA_TELEMETRY_DISABLED: "1" };
  const argv = ["--expose-gc", join(import.meta.dirname, "skills", script), scratchFolder(), ...args.map(String)];
  const { stdout } = await promisify(execFile)(node, argv, { env });
  return JSON.parse(stdout.trim().split("\n").at(-1));
}

async function steps({ rounds, seconds }) {
  if (!modernNode) console.log("Skipping Mastra: it needs Node 22.");
  for (const [peer, node] of [
    ["langgraph", process.execPath],
    ["mastra", modernNode],
  ]) {
    if (!node) continue;
    const names = ["toolkernel, reads", "toolkernel, writes", peer];
    const rows = await interleave(
      Object.fromEntries(names.map((name) => [name, () => measure(node, "steps.js", name, seconds)])),
      { rounds },
    );
    printTable(`A step of ten, Node ${rows[peer].node}`, rows, { wallUs: "wall µs", cpuUs: "CPU µs" });
    for (const [name, target] of [
      [names[0], 10],
      [names[1], 3],
    ]) {
      printTarget(`${name} against ${peer}, wall time`, rows[peer].wallUs / rows[name].wallUs, target);
      printTarget(`${name} against ${peer}, CPU`, rows[peer].cpuUs / rows[name].cpuUs, target);
    }
  }
}

async function forEach({ rounds }) {
  const sizes = [1000, 10_000, 40_000].map((size) => [
    `${size} items`,
    () => measure(process.execPath, "for-each.js", size),
  ]);
  const columns = { ms: "ms", itemUs: "µs an item", heapMb: "most live heap, MB over idle", afterMb: "left after, MB" };
  printTable("forEach", await interleave(Object.fromEntries(sizes), { rounds }), columns);
}

export default async function skills(options) {
  for (const [name, part] of Object.entries({ steps, forEach })) {
    if (!options.part || options.part === name) await part(options);
  }
}
