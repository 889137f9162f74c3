// One part at one size: `node measure.js PART SIZE ROUNDS`. It gives `{ work: { face: { ms, stallMs, mb } } }`.
//
// A part's `scene(size, folder)` gives `{ config, fill, work, close }`. `fill(agent, kernel)` puts in the store what the
// work needs. An entry of `work` has what to do under each face (see hosts.js), and:
//   expect   text that every answer must hold
//   first    it is timed once, since what matters is the first time

import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { dump } from "js-yaml";
import { scratchFolder } from "../../harness/processes.js";
import { HOSTS, openKernel, PROBE, TOKENS } from "./hosts.js";
import * as parts from "./parts.js";

/** Work that has been done twice is not repeated once it has taken this long. */
const ENOUGH_MS = 200;

process.on("SIGTERM", () => process.exit(130));
const [part, size, rounds] = process.argv.slice(2);
const folder = scratchFolder();
const [file, stalls] = [join(folder, "toolkernel.yaml"), join(folder, "stalls")];
Object.assign(process.env, { TOOLKERNEL_KEY: randomBytes(32).toString("base64"), STALLS: stalls });
const now = () => performance.timeOrigin + performance.now();

function longestStall(pid, since) {
  const lines = readFileSync(stalls, "utf8").split("\n");
  const own = lines.map((line) => line.split(" ").map(Number)).filter(([of, end]) => of === pid && end > since);
  return Math.max(0, ...own.map(([, , ms]) => ms));
}

const peakMb = (pid) => Number(/^VmHWM:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) * 0.001024;

/** Gives a function for how far the process's memory has since been above what it is now. */
function watchMemory(pid) {
  writeFileSync(`/proc/${pid}/clear_refs`, "5");
  const before = peakMb(pid);
  return () => peakMb(pid) - before;
}

async function time({ pid }, act, check, times) {
  await sleep(3);
  const grown = pid && watchMemory(pid);
  const [since, took, answers] = [now(), [], []];
  while (took.length < times && (took.length < 2 || now() - since < ENOUGH_MS)) {
    const start = now();
    answers.push(await act());
    took.push(now() - start);
    await sleep(2);
  }
  const figures = { ms: Math.min(...took), stallMs: longestStall(pid, since), mb: grown ? grown() : 0 };
  answers.forEach(check);
  return figures;
}

const { scene } = new Map(Object.entries(parts)).get(part);
const { config, fill, work, close } = await scene(Number(size), folder);
const bench = { token: TOKENS.agent, allow: ["*"], confirm: "never", ...config.agents?.bench };
const whole = { ...config, agents: { ...config.agents, bench }, admins: { ops: { token: TOKENS.admin } } };
writeFileSync(file, dump(whole, { noRefs: true }));
writeFileSync(stalls, "");
await import(PROBE);
if (fill) {
  const kernel = await openKernel(file);
  await fill(kernel.agent("bench"), kernel);
  await kernel.close();
}

const figures = Object.fromEntries(["start", ...Object.keys(work)].map((name) => [name, {}]));
for (const { open, faces, starts } of HOSTS) {
  if (!Object.values(work).some((each) => faces.some((face) => each[face]))) continue;
  const since = now();
  const host = await open(file);
  if (starts) figures.start[starts] = { ms: now() - since, stallMs: 0, mb: peakMb(host.pid) };
  for (const [name, { expect, first, ...ways }] of Object.entries(work)) {
    for (const face of faces.filter((each) => ways[each])) {
      const check = (answer) => {
        const text = typeof answer === "string" || Buffer.isBuffer(answer) ? answer : (JSON.stringify(answer) ?? "");
        if (!text.includes(expect)) throw new Error(`${name}, by ${face}, lacks ${expect}: ${text.slice(0, 600)}`);
      };
      const times = first || face === "cli" ? 1 : Number(rounds);
      figures[name][face] = await time(host, () => host[face](ways[face]), check, times);
    }
  }
  await host.close();
}
await close?.();
if (process.send) process.send(figures, () => process.exit());
else console.log(figures);
