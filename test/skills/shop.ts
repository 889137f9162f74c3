// A kernel over a few operators that note every call, for skills to be written against.

import { onTestFinished } from "vitest";
import { parse } from "yaml";
import * as z from "zod";
import { createKernel, defineOperator } from "../../src/index.ts";
import { scratch } from "../support/paths.ts";
import { storeFor } from "../support/stores.ts";

const Invoice = z.object({
  id: z.string(),
  cents: z.int(),
  state: z.enum(["open", "paid"]),
  note: z.string().optional(),
  po: z.string().nullable(),
});
export const invoices = [
  { id: "in_1", cents: 1999, state: "open", po: null },
  { id: "in_2", cents: 50_000, state: "paid", po: "PO-7", note: "rush" },
];
const Tag = z.object({ tag: z.string(), note: z.string().optional() });

/** A promise that a test settles. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

/** `on` replaces what an operator does; `look` and `mark` are keyed by their tag. */
export function shop(on = {}) {
  const folder = scratch();
  const calls = [];
  const operator = (name, effect, input, output, run, more?) =>
    defineOperator({
      ...{ name, description: `The shop's ${name}.`, effect, input, output, retry: 0, ...more },
      run(given, context) {
        calls.push(given.tag ?? name);
        return (on[given.tag ?? name] ?? run)(given, context) ?? run(given);
      },
    });
  const operators = [
    operator("list", "read", z.object({ customer: z.string() }), z.object({ invoices: z.array(Invoice) }), () => ({
      invoices,
    })),
    operator(
      "refund",
      "write",
      z.object({ invoice: z.string(), cents: z.int() }),
      z.object({ id: z.string(), cents: z.int() }),
      ({ invoice, cents }) => ({ id: `re_${invoice}`, cents }),
    ),
    operator("look", "read", Tag, Tag, (given) => given),
    operator("mark", "write", Tag, Tag, (given) => given),
    operator("put", "write", Tag, Tag, (given) => given, { idempotent: true }),
    operator("echo", "read", { type: "object" }, undefined, (given) => given),
  ];
  const open = async (yaml, options?) => {
    const config = {
      ...(await storeFor(folder)),
      operators,
      agents: { clerk: { allow: ["*"], confirm: "never" } },
      ...(typeof yaml === "string" ? parse(yaml) : yaml),
    };
    const kernel = await createKernel(config, { folder, log() {}, ...options });
    onTestFinished(() => kernel.close());
    return kernel;
  };
  return { open, calls, operators, folder };
}

/** The config of a skill named `job`, from the YAML of its steps and of its other keys. */
export const job = (steps, more = "") => ({
  skills: { job: { description: "A job.", steps: parse(steps), ...parse(more) } },
});

export async function runJob(steps, { more = "", on = {}, input = {}, config = {} } = {}) {
  const { open, calls } = shop(on);
  const kernel = await open({ ...job(steps, more), ...config });
  const agent = kernel.agent();
  return { outcome: await agent.call("job", input), calls, kernel, agent };
}

export const fails = (message) => () => {
  throw new Error(message);
};
