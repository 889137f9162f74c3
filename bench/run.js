// Runs the benchmark suites: `node bench/run.js [suite[:part]...] [--rounds N] [--seconds S]`.
// A suite is a file in suites/ whose default export takes `{ rounds, seconds, part }` and prints its own tables.

import { readdirSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "3" }, seconds: { type: "string", default: "2" } },
});
const suites = readdirSync(new URL("suites", import.meta.url))
  .filter((file) => file.endsWith(".js"))
  .map((file) => file.slice(0, -3));
// The soak and the scale suite take minutes each, so they run only when they are named.
const chosen = (
  positionals.length > 0 ? positionals : suites.filter((name) => name !== "soak" && name !== "scale")
).map((text) => text.split(":"));
const [rounds, seconds] = [Number(values.rounds), Number(values.seconds)];

const unknown = chosen.find(([name]) => !suites.includes(name));
if (unknown || !(rounds >= 1 && seconds > 0)) {
  console.error(`Usage: node bench/run.js [${suites.join("|")}][:part]... [--rounds N] [--seconds S]`);
  process.exit(2);
}

// Exiting runs the handlers that stop servers and remove folders.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));

console.log(`Node ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
for (const [name, part] of chosen) {
  const suite = await import(`./suites/${name}.js`);
  await suite.default({ rounds, seconds, part });
}
