// Each feature through each face that offers it, at a small, a usual and a tenfold size. A part (scale/parts) is a
// scene and a table of work. Each size is measured in a new process, so that memory and caches start from nothing.

import { fork } from "node:child_process";
import { once } from "node:events";
import { hasPublicData } from "../harness/public-data.js";
import { figure, printTable } from "../harness/table.js";

const FACES = { library: "library", adapter: "adapter", mcp: "MCP", stdio: "MCP, stdio", rest: "REST", cli: "command" };
/** Below this, the ratio of two times is noise. */
const LEAST_MS = 5;

async function measure(part, size, rounds) {
  const child = fork(new URL("scale/measure.js", import.meta.url), [part, size, rounds]);
  let figures;
  child.on("message", (message) => {
    figures = message;
  });
  const stop = () => child.kill();
  process.on("exit", stop);
  await once(child, "close");
  process.off("exit", stop);
  if (!figures) throw new Error(`The part ${part} failed at size ${size}`);
  return figures;
}

/** Takes the figures of one piece of work at each size, by face. The last three columns are those of the worst face. */
function rowOf(sizes) {
  const [, usual, tenfold] = sizes;
  const faces = Object.keys(tenfold);
  const worst = (of) => Math.max(0, ...faces.map(of));
  return {
    ...Object.fromEntries(faces.map((face) => [face, sizes.map((size) => figure(size[face].ms, 2)).join(" / ")])),
    growth: figure(worst((face) => (tenfold[face].ms < LEAST_MS ? 0 : tenfold[face].ms / usual[face].ms)) || "", 2),
    stall: Math.round(worst((face) => tenfold[face].stallMs)),
    memory: Math.round(worst((face) => tenfold[face].mb)),
  };
}

export default async function scale({ rounds, part }) {
  if (!hasPublicData()) return;
  const parts = await import("./scale/parts.js");
  if (part && !parts[part]) throw new Error(`The parts are ${Object.keys(parts).join(", ")}`);
  for (const name of part ? [part] : Object.keys(parts)) {
    const { sizes, unit, missing } = parts[name];
    if (missing) {
      console.log(`Skipping ${name}: ${missing} is not installed.`);
      continue;
    }
    const all = [];
    for (const size of sizes) all.push(await measure(name, size, rounds));
    const rows = Object.keys(all[0]).map((work) => [work, rowOf(all.map((figures) => figures[work]))]);
    const used = Object.entries(FACES).filter(([face]) => rows.some(([, row]) => face in row));
    printTable(`${name}: ms at ${sizes.map((size) => figure(size)).join(" / ")} ${unit}`, Object.fromEntries(rows), {
      ...Object.fromEntries(used),
      growth: "growth",
      stall: "stall ms",
      memory: "MB",
    });
  }
}
