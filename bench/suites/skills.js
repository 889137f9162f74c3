// What a durable step costs, beside Mastra and LangGraph with their SQLite stores, and how forEach grows.
// Parts: `langgraph`, `mastra`, `forEach`. Each contender has its own process, and meets toolkernel on the same
// Node: Mastra needs 22 (set BENCH_NODE, or have one in .ci/tools), and LangGraph's driver is built for this one.

import { execFile } from "node:child_process";
import { closeSync, existsSync, fdatasyncSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { scratchFolder } from "../harness/processes.js";
import { interleave, median } from "../harness/rounds.js";
import { printTable, printTarget } from "../harness/table.js";

const installed = join(
  import.meta.dirname,
  `../../.ci/tools/node_modules/node-${process.platform}-${process.arch}/bin/node`,
);
const modern = Number.parseInt(process.versions.node, 10) >= 22 ? process.execPath : undefined;
const modernNode = process.env.BENCH_NODE ?? modern ?? (existsSync(installed) ? installed : undefined);

export async function measure(node, script, ...args) {
  const env = { ...process.env, TOOLKERNEL_KEY: Buffer.alloc(32).toString("base64"), MASTRA_TELEMETRY_DISABLED: "1" };
  const argv = ["--expose-gc", join(import.meta.dirname, "skills", script), scratchFolder(), ...args.map(String)];
  const { stdout } = await promisify(execFile)(node, argv, { env });
  return JSON.parse(stdout.trim().split("\n").at(-1));
}

/** What the disk takes to make a small write safe from power loss. toolkernel waits for that before each write. */
export function syncUs() {
  const file = openSync(join(scratchFolder(), "sync"), "w");
  const times = Array.from({ length: 200 }, () => {
    writeSync(file, Buffer.alloc(4096), 0, 4096, 0);
    const start = performance.now();
    fdatasyncSync(file);
    return (performance.now() - start) * 1000;
  });
  closeSync(file);
  return median(times);
}

async function against(peers, node, { rounds, seconds }) {
  const names = ["toolkernel, reads", "toolkernel, reads that wait", "toolkernel, writes", ...peers];
  const contenders = names.map((name) => [name, () => measure(node, "steps.js", name, seconds)]);
  const rows = await interleave(Object.fromEntries(contenders), { rounds });
  const [peer] = peers;
  const columns = { oneUs: "one run at a time", cpuUs: "of which CPU", manyUs: "32 runs at once" };
  printTable(`µs a step, Node ${rows[peer].node}`, rows, columns);
  for (const [name, target] of Object.entries({
    "toolkernel, reads": 10,
    "toolkernel, reads that wait": 10,
    "toolkernel, writes": 3,
  })) {
    for (const metric of ["oneUs", "manyUs"]) {
      printTarget(`${name} against ${peer}, ${columns[metric]}`, rows[peer][metric] / rows[name][metric], target);
    }
  }
  console.log(`One bare sync of this disk takes ${Math.round(syncUs())} µs.`);
}

const langgraph = (options) => against(["langgraph", "langgraph, synced"], process.execPath, options);
const mastra = (options) =>
  modernNode ? against(["mastra"], modernNode, options) : console.log("Skipping Mastra: it needs Node 22.");

async function forEach({ rounds }) {
  const sizes = [1000, 10_000, 40_000].map((size) => [
    `${size} items`,
    () => measure(process.execPath, "for-each.js", size),
  ]);
  const columns = { ms: "ms", itemUs: "µs an item", heapMb: "most live heap, MB over idle", afterMb: "left after, MB" };
  printTable("forEach", await interleave(Object.fromEntries(sizes), { rounds }), columns);
}

export default async function skills(options) {
  for (const [name, part] of Object.entries({ langgraph, mastra, forEach })) {
    if (!options.part || options.part === name) await part(options);
  }
}
