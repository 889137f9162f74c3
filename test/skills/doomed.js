// A skill of reads and writes whose process can be told to die at a named point. Each call leaves a line in a file.
// Run as a program (FOLDER POINT), it starts the run and dies; imported, it gives the same config to whoever recovers.

import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { createKernel, defineOperator } from "../../dist/index.js";

const step = (id, call, note) => ({ id, call, with: { tag: id, note } });

export function configFor(folder, doom) {
  const reach = (point) => point === doom && process.kill(process.pid, "SIGKILL");
  async function run({ tag, note }) {
    reach(`${tag}:sent`);
    appendFileSync(join(folder, "effects"), `${tag}\n`);
    reach(`${tag}:done`);
    // By then the kernel has the answer, and may or may not have recorded it.
    setImmediate(() => reach(`${tag}:answered`));
    return { tag, note };
  }
  const input = { properties: { tag: { type: "string" }, note: { type: "string" } } };
  const steps = [
    step("r1", "look", "start"),
    step("w1", "mark", "${{ steps.r1.note }}"),
    { id: "each", call: "mark", forEach: ["w2", "w3"], with: { tag: "${{ item }}", note: "${{ steps.w1.note }}" } },
    { id: "nested", call: "inner", with: { note: "${{ steps.each[1].note }}" } },
  ];
  const inner = [step("r2", "look", "${{ input.note }}"), step("w4", "mark", "${{ steps.r2.note }}")];
  return {
    reach,
    config: {
      operators: [
        defineOperator({ name: "look", description: "Reads.", effect: "read", input, run }),
        defineOperator({ name: "mark", description: "Writes.", input, run }),
      ],
      skills: { job: { description: "A job.", steps }, inner: { description: "Its end.", input, steps: inner } },
      agents: { clerk: { allow: ["*"], confirm: "never" } },
    },
  };
}

if (process.argv[1] === import.meta.filename) {
  const [folder, doom] = process.argv.slice(2);
  const { config, reach } = configFor(folder, doom);
  const kernel = await createKernel(config, { folder });
  kernel.on("entry", ({ step, status }) => status === "ok" && reach(`${step}:recorded`));
  await kernel.agent().call("job", {}, { key: "once" });
  await kernel.close();
}
