// What plans, turns and adapters add to a library call, one call at a time, with default settings on SQLite.

import { randomBytes } from "node:crypto";
import { toOpenAi } from "../../dist/faces/adapters/openai.js";
import { createKernel, defineOperator } from "../../dist/index.js";
import { scratchFolder } from "../harness/processes.js";
import { drive, interleave } from "../harness/rounds.js";
import { printTable } from "../harness/table.js";

const STEPS = 10;

export default async function plans({ rounds, seconds }) {
  const input = { type: "object", properties: { id: { type: "integer" } }, required: ["id"] };
  const kernel = await createKernel(
    {
      operators: [
        defineOperator({ name: "look_up", description: "Looks.", effect: "read", input, run: ({ id }) => id }),
      ],
      plans: { review: { description: "Reviews.", steps: Array(STEPS).fill("Look with look_up.") } },
      agents: { bench: { allow: ["*"] } },
    },
    { folder: scratchFolder(), env: { TOOLKERNEL_KEY: randomBytes(32).toString("base64") } },
  );
  const agent = kernel.agent();
  const call = async (name, given, options) => {
    const outcome = await agent.call(name, given, options);
    if (outcome.status !== "ok") throw new Error(outcome.error.message);
  };
  let groups = 0;
  const turnsOf = (size) => (id) => {
    if (id % size === 0) groups++;
    return call("look_up", { id }, { conversation: "c", turn: { id: `t${groups}`, bulk: true } });
  };
  const { run } = toOpenAi(agent);
  const tasks = {
    "a call": (id) => call("look_up", { id }),
    async "through the OpenAI adapter"(id) {
      const [{ content }] = await run({
        tool_calls: [{ id: `call_${id}`, function: { name: "look_up", arguments: `{"id":${id}}` } }],
      });
      if (content !== String(id)) throw new Error(content);
    },
    "in a turn of 20": turnsOf(20),
    "in a turn of 150": turnsOf(150),
    async "and a verified step after it"(id) {
      if (id % STEPS === 0) await call("review", {}, { conversation: `c${++groups}` });
      await call("look_up", { id }, { conversation: `c${groups}` });
      await call("toolkernel_next_step", {}, { conversation: `c${groups}` });
    },
  };
  const contenders = Object.entries(tasks).map(([name, task]) => [name, () => drive(task, { seconds })]);
  const rows = await interleave(Object.fromEntries(contenders), { rounds });
  printTable("a read", rows, { perSecond: "a second", p50Ms: "p50 ms" });
  await kernel.close();
}
