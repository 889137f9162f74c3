// Keyed writes from two real processes on one SQLite file, against a bank that never deduplicates, with copies,
// timeouts, 5xx and SIGKILL. A caller that is cut off sends its call again, as a client would.

import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { createKernel } from "../../src/index.ts";
import { startBank } from "../support/bank.ts";

export const CRASH_POINTS = [
  "during admission",
  "after the intent",
  "before dispatch",
  "after the effect",
  "before settlement",
  "before the answer",
  "at random",
];
const FAULTS = ["500", "hang", "reset", "400", "503 first", "409"];
const CALLERS = 24;

function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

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

function planOf({ writes, kills, seed }) {
  const random = seeded(seed);
  const pick = (list) => list[Math.floor(random() * list.length)];
  // Crashes come in the first 70%, while there is budget left for a write to reach every point.
  const every = Math.floor((writes * 0.7) / kills);
  return Array.from({ length: writes }, (_, n) => {
    const crash =
      n % every === every - 1 && n < every * kills
        ? CRASH_POINTS[Math.floor(n / every) % CRASH_POINTS.length]
        : undefined;
    const fault = !crash && random() < 0.06 ? pick(FAULTS) : undefined;
    const inCode = crash === "before dispatch" || crash === "before settlement" || random() < 0.2;
    return {
      // One operator has callers' keys, and the other a business key.
      call: {
        operator: inCode ? "refund" : "bank_refund",
        body: { requestId: `w${n}`, amount: (1 + Math.floor(random() * 999)) / 100, fault },
        key: inCode ? `w${n}` : undefined,
      },
      crash,
      copies: crash ? 1 : pick([1, 1, 2, 4]),
      first: pick([0, 1]),
      delayMs: random() * 20,
    };
  });
}

async function judge({ bank, answers, limit, config, folder }) {
  const violations = [];
  const made = new Map();
  for (const { requestId } of bank.effects) made.set(requestId, (made.get(requestId) ?? 0) + 1);
  for (const [requestId, count] of made) if (count > 1) violations.push(`made twice: ${requestId}`);
  const cents = bank.effects.reduce((sum, { amount }) => sum + Math.round(amount * 100), 0);
  if (cents > limit * 100) violations.push(`over budget: ${cents / 100} of ${limit}`);

  const kernel = await createKernel(
    { ...config, sources: {}, operators: {} },
    { folder, lenient: true, log: () => {} },
  );
  const [{ used }] = await kernel.budgets();
  if (Math.round(used * 100) < cents)
    violations.push(`uncharged: ${cents / 100} was spent, and the ledger has ${used}`);
  const journal = new Map();
  for (
    let page = await kernel.calls({ limit: 1000 });
    page;
    page = page.next && (await kernel.calls({ limit: 1000, before: page.next }))
  ) {
    for (const { id, status } of page.results) journal.set(id, status);
  }
  await kernel.close();
  for (const [id, status] of journal) if (status === "pending") violations.push(`never ended: ${id}`);
  for (const { requestId, outcome } of answers) {
    if (journal.get(outcome.id) !== outcome.status)
      violations.push(`not in the journal: ${outcome.id}, answered ${outcome.status}`);
    if (outcome.status === "ok" && !made.has(requestId)) violations.push(`ok with no effect: ${requestId}`);
  }
  const admitted = new Set(
    answers.filter(({ outcome }) => outcome.status !== "refused").map(({ requestId }) => requestId),
  );
  for (const requestId of made.keys()) if (!admitted.has(requestId)) violations.push(`refused, but made: ${requestId}`);
  return violations;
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
  const tally = {};
  for (const { outcome } of answers) {
    const kind = outcome.replayed ? "replayed" : outcome.status === "refused" ? outcome.error.code : outcome.status;
    tally[kind] = (tally[kind] ?? 0) + 1;
  }
  return {
    violations: await judge({ bank, answers, limit, config, folder }),
    kills,
    effects: bank.effects.length,
    tally,
  };
}
