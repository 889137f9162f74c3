// A skill that reads each of COUNT items, eight at a time. It runs twice: against the clock, and then with the heap
// collected and measured at ten points on the way. Usage: node --expose-gc for-each.js FOLDER COUNT

import { createKernel, defineOperator } from "../../../dist/index.js";
import * as z from "../../../node_modules/zod/index.js";

const [folder, count] = [process.argv[2], Number(process.argv[3])];
const Count = z.object({ n: z.number() });
const liveMb = () => gc() ?? process.memoryUsage().heapUsed / 1e6;
let most;

function run({ n }) {
  if (most !== undefined && (n + 1) % (count / 10) === 0) most = Math.max(most, liveMb());
  return { n: n + 1 };
}

const each = {
  description: "Adds one to each number, and sums them.",
  input: z.object({ numbers: z.array(z.number()) }),
  steps: [{ id: "each", call: "add", forEach: "input.numbers", with: { n: "${{ item }}" } }],
  return: "${{ steps.each.map(result, result.n).sum() }}",
};
const operators = [
  defineOperator({ name: "add", description: "Adds one.", effect: "read", input: Count, output: Count, run }),
];
const kernel = await createKernel(
  { operators, skills: { each }, agents: { bench: { allow: ["each", "add"] } } },
  { folder },
);

async function timed(length) {
  const start = performance.now();
  const outcome = await kernel.agent().call("each", { numbers: Array.from({ length }, (_, n) => n) });
  if (outcome.data !== (length * (length + 1)) / 2) throw new Error(JSON.stringify(outcome).slice(0, 500));
  return performance.now() - start;
}

await timed(5000);
const ms = await timed(count);
const idle = liveMb();
most = idle;
await timed(count);
console.log(JSON.stringify({ ms, itemUs: (ms * 1000) / count, heapMb: most - idle, afterMb: liveMb() - idle }));
await kernel.close();
