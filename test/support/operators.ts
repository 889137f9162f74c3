// Code operators whose progress a test controls and can see.

import * as z from "zod";
import { defineOperator } from "../../src/core/define.ts";

export function testOperators() {
  const seen = { refunds: [], waiting: 0, aborted: 0 };
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  const read = (name, more) => defineOperator({ name, description: name, effect: "read", ...more });
  const operators = [
    read("echo", { input: z.looseObject({}), run: (input) => input }),
    read("context", { run: (_, { conversation, trace }) => ({ conversation, trace }) }),
    read("wait", {
      input: z.object({ label: z.string().optional() }),
      async run({ label }, { signal, progress }) {
        seen.waiting++;
        progress({ progress: 1, total: 2, message: label });
        await Promise.race([released, new Promise((resolve) => signal.addEventListener("abort", resolve))]);
        if (signal.aborted) seen.aborted++;
        else if (!label) progress({ progress: 2, total: 2 });
        return "released";
      },
    }),
    defineOperator({
      name: "refund",
      description: "Refunds an amount.",
      input: z.object({ amount: z.number(), note: z.string().optional() }),
      output: z.object({ refundId: z.number() }),
      run: ({ amount }) => ({ refundId: seen.refunds.push(amount) }),
    }),
  ];
  return { operators, seen, release };
}
