// A library call with default settings (validation both ways, scrubbing, the journal on SQLite), beside two ways
// of wrapping the same function that keep no journal: LangChain's tool, and ajv + cockatiel + pino to a file.

import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { tool } from "@langchain/core/tools";
import Ajv from "ajv";
import * as cockatiel from "cockatiel";
import pino from "pino";
import * as z from "zod/v4";
import { createKernel, defineOperator } from "../../dist/index.js";
import { scratchFolder } from "../harness/processes.js";
import { drive, interleave } from "../harness/rounds.js";
import { printTable, printTarget } from "../harness/table.js";

const input = z.object({ id: z.string(), fields: z.array(z.string()) });
const output = z.object({ id: z.string(), name: z.string(), balance: z.number() });
const description = "Gives one customer, by id.";
const lookUp = async ({ id }) => ({ id, name: "Acme & Sons", balance: 12.5 });

async function governed(folder) {
  const operators = [defineOperator({ name: "getCustomer", description, effect: "read", input, output, run: lookUp })];
  const agents = { bench: { token: randomBytes(24).toString("hex"), allow: ["get*"] } };
  const env = { TOOLKERNEL_KEY: randomBytes(32).toString("base64") };
  const kernel = await createKernel({ operators, agents }, { folder, env });
  const agent = kernel.agent();
  return { call: async (given) => (await agent.call("getCustomer", given)).data, close: () => kernel.close() };
}

function stack(folder) {
  const ajv = new Ajv();
  const [fitsInput, fitsOutput] = [input, output].map((each) =>
    ajv.compile(z.toJSONSchema(each, { target: "draft-7" })),
  );
  const { circuitBreaker, ConsecutiveBreaker, ExponentialBackoff, handleAll, retry, timeout, wrap } = cockatiel;
  const policy = wrap(
    retry(handleAll, { maxAttempts: 2, backoff: new ExponentialBackoff() }),
    circuitBreaker(handleAll, { halfOpenAfter: 5000, breaker: new ConsecutiveBreaker(5) }),
    timeout(30_000, cockatiel.TimeoutStrategy.Aggressive),
  );
  const log = pino(pino.destination(join(folder, "calls.log")));
  return async (given) => {
    if (!fitsInput(given)) throw new Error("invalid input");
    const result = await policy.execute(() => lookUp(given));
    if (!fitsOutput(result)) throw new Error("invalid output");
    log.info({ tool: "getCustomer", input: given, result });
    return result;
  };
}

export default async function library({ rounds, seconds }) {
  // cockatiel listens to one shared signal for each call in flight.
  setMaxListeners(0);
  const folder = scratchFolder();
  const ours = await governed(folder);
  const langchain = tool(lookUp, { name: "getCustomer", description, schema: input });
  const calls = {
    toolkernel: ours.call,
    LangChain: (given) => langchain.invoke(given),
    "ajv + cockatiel + pino": stack(folder),
  };
  const task = (call) => async (n) => {
    const id = `c_${n}`;
    if ((await call({ id, fields: ["name", "balance"] }))?.id !== id) throw new Error("wrong answer");
  };
  for (const call of Object.values(calls)) await drive(task(call), { callers: 8, seconds: 0.5 });

  for (const [callers, target] of [
    [32, 2],
    [1, 1],
  ]) {
    const contenders = Object.entries(calls).map(([name, call]) => [
      name,
      () => drive(task(call), { callers, seconds }),
    ]);
    const rows = await interleave(Object.fromEntries(contenders), { rounds });
    printTable(`a library call, ${callers} at once`, rows, { perSecond: "calls/s", p50Ms: "p50 ms", p99Ms: "p99 ms" });
    const { toolkernel, ...peers } = rows;
    for (const [name, peer] of Object.entries(peers))
      printTarget(`against ${name}`, toolkernel.perSecond / peer.perSecond, target);
  }
  await ours.close();
}
