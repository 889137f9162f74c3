// The kernel that wrote the stores in this folder, and that must go on reading them.

import { createKernel, defineOperator, Failure } from "../../../dist/index.js";

export const WRITTEN_AT = Date.UTC(2027, 0, 1, 12);
const env = { TOOLKERNEL_KEY: "the key of the test's stores, which guards nothing" };

/** Its clock starts at `time`. `sent` collects what reaches its tools. */
export async function openScene(store, folder, time) {
  const sent = [];
  const operator = (name, settings) =>
    defineOperator({
      name,
      description: name,
      input: { type: "object", properties: { note: { type: "string" } } },
      run({ note }) {
        sent.push(`${name} ${note}`);
        if (note === "lost") throw new Failure("No answer.", { delivery: "lost" });
        return { note };
      },
      ...settings,
    });
  const steps = ["pay", "close"].map((call) => ({ id: call, call, with: { note: "in a run" } }));
  const config = {
    store,
    operators: [operator("pay", { cost: { usd: 1.5 } }), operator("close"), operator("old")],
    skills: { settle: { description: "Pays, then closes.", input: { type: "object" }, steps } },
    agents: {
      support: { allow: ["pay", "close", "old", "settle"], ask: ["close"], budgets: [{ unit: "usd", limit: 9 }] },
    },
  };
  const offset = time - Date.now();
  const kernel = await createKernel(config, { folder, env, clock: () => Date.now() + offset, log() {} });
  return { kernel, agent: kernel.agent(), sent };
}
