// Keyed writes from two real processes on one SQLite file, against a bank that never deduplicates, with copies,
// timeouts, 5xx and SIGKILL. A caller that is cut off sends its call again, as a client would.

import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { startBank } from "../support/bank.ts";
import { judge, tallyOf } from "./judge.ts";
import { planOf } from "./plan.ts";

const CALLERS = 24;

/** A process that is started again whenever it dies. `send` resolves to undefined when it dies first. */
function supervised(args, folder, onKilled) {
  let tickets = 0;
  let stopped = false;
  const start = () => {
    const child = fork(join(import.meta.dirname, "node.js"), args, { cwd: folder, execArgv: [] });
    const waiting = new Map();
    const exited = once(child, "exit");
    const ready = Promise.race([once(child, "message"), exited]);
    child.on("message", ({ ticket, outcome }) => waiting.get(ticket)?.(outcome));
    child.on("error", () => {});
    void exited.then(([code, signal]) => {
      if (stopped) return;
      if (signal !== "SIGKILL") throw new Error(`A process ended by itself, with code ${code}`);
      onKilled();
      node.current = start();
      for (const answer of waiting.values()) answer(undefined);
    });
    return { child, waiting, ready, exited };
  };
  const node = {
    current: start(),
    async send(call) {
      const { child, waiting, ready } = node.current;
      await ready;
      if (node.current.child !== child) return undefined;
      const ticket = tickets++;
      const answer = new Promise((resolve) => waiting.set(ticket, resolve));
      child.send({ ticket, ...call }, () => {});
      return answer.finally(() => waiting.delete(ticket));
    },
    kill: () => node.current.child.kill("SIGKILL"),
    async stop() {
      stopped = true;
      node.kill();
      await node.current.exited;
    },
  };
  return node;
}

/** `dist` is the built product. */
export async function campaign({ dist, folder, ...size }) {
  const plan = planOf(size);
  const killAfterEffect = new Map();
  const bank = await startBank(folder, { onEffect: ({ requestId }) => killAfterEffect.get(requestId)?.() });
  const limit = Math.floor(plan.reduce((sum, { call }) => sum + call.body.amount, 0) * 0.8);
  const config = {
    sources: { bank: bank.source },
    operators: {
      "*refund": { cost: { usd: "input.body.amount" }, timeout: "500ms" },
      bank_refund: { idempotency: { key: "input.body.requestId" } },
    },
    agents: { support: { allow: ["refund", "bank_refund"], budgets: [{ unit: "usd", limit }] } },
  };
  let kills = 0;
  const args = [pathToFileURL(join(dist, "index.js")).href, JSON.stringify(config)];
  const nodes = [0, 1].map(() => supervised(args, folder, () => kills++));
  const answers = [];

  const insist = async ({ call, crash, delayMs }, node) => {
    const { requestId } = call.body;
    if (crash === "after the effect") killAfterEffect.set(requestId, node.kill);
    if (crash === "at random") void node.current.ready.then(() => setTimeout(node.kill, delayMs));
    let outcome = await node.send({ ...call, crash });
    killAfterEffect.delete(requestId);
    for (let tries = 0; !outcome || outcome.error?.retryable; tries++) {
      if (tries === 100) throw new Error(`${requestId} got no answer: ${JSON.stringify(outcome)}`);
      if (outcome) answers.push({ requestId, outcome }, ...(await sleep(200, [])));
      outcome = await nodes[tries % 2].send(call);
    }
    answers.push({ requestId, outcome });
  };
  try {
    const queue = plan.values();
    const caller = async () => {
      for (const write of queue) {
        await Promise.all(
          Array.from({ length: write.copies }, (_, copy) => insist(write, nodes[(write.first + copy) % 2])),
        );
      }
    };
    await Promise.all(Array.from({ length: CALLERS }, caller));
  } finally {
    await Promise.all(nodes.map((node) => node.stop()));
    await bank.close();
  }
  return {
    violations: await judge({ bank, answers, limit, config, folder }),
    kills,
    effects: bank.effects.length,
    tally: tallyOf(answers),
  };
}
