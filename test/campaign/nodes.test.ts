// The write campaign on three nodes and PostgreSQL, through a load balancer, while nodes are killed and frozen and the
// server crashes. TOOLKERNEL_TEST_CAMPAIGN=full runs it at full size, which takes a few minutes.

import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { startBank } from "../support/bank.ts";
import { times } from "../support/kernel.ts";
import { available, scratch } from "../support/paths.ts";
import { hasPostgres, startPostgres } from "../support/postgres.js";
import { haproxy, startCluster } from "./cluster.ts";
import { judge, tallyOf } from "./judge.ts";
import { planOf } from "./plan.ts";

const full = process.env.TOOLKERNEL_TEST_CAMPAIGN === "full";
const { writes, rounds } = full ? { writes: 6000, rounds: 6 } : { writes: 600, rounds: 1 };
const ROUND = ["kill", "crash", "freeze", "kill", "crash"];
/** Longer than a lease, so that its calls are taken from it. */
const FROZEN_MS = 13_000;
const CALLERS = 24;
const [AGENT, ADMIN] = ["token-of-the-support-agent", "token-of-the-only-admin"];

const refundTwice = {
  description: "Refunds in two parts.",
  input: {
    type: "object",
    properties: { requestId: { type: "string" }, amount: { type: "number" }, fault: { type: "string" } },
    required: ["requestId", "amount"],
  },
  steps: [
    { id: "before", call: "plain_findRefunds", with: { requestId: "${{ input.requestId }}" } },
    {
      id: "first",
      call: "plain_refund",
      with: { body: { requestId: "${{ input.requestId }}-first", amount: 1, fault: "${{ input.fault }}" } },
    },
    {
      id: "last",
      call: "plain_refund",
      with: { body: { requestId: "${{ input.requestId }}", amount: "${{ input.amount }}" } },
    },
  ],
};

/** Every fifth is a run, and half of those are in the background. Of the rest, some have a business key. */
function requestOf({ body, key }, n) {
  const keyed = { "idempotency-key": body.requestId };
  if (n % 5 === 0) return ["refund_twice", body, { ...keyed, ...(n % 2 && { prefer: "respond-async" }) }];
  return key ? ["plain_refund", { body }, keyed] : ["bank_refund", { body }, {}];
}

/** Undefined when the balancer had no answer to give. */
const ask = (url, token, body, headers) =>
  fetch(url, {
    method: body ? "POST" : "GET",
    body: JSON.stringify(body),
    headers: { authorization: `Bearer ${token}`, ...headers },
  })
    .then((reply) => reply.json())
    .catch(() => undefined);

async function deploy(limit, onEffect) {
  const folder = scratch();
  const postgres = await startPostgres();
  onTestFinished(postgres.close);
  const bank = await startBank(folder, { onEffect });
  onTestFinished(bank.close);
  const config = {
    store: postgres.url,
    sources: { bank: bank.source, plain: bank.source },
    operators: {
      "*_refund": { cost: { usd: "input.body.amount" }, timeout: "1s" },
      bank_refund: { idempotency: { key: "input.body.requestId" } },
    },
    skills: { refund_twice: refundTwice },
    agents: { support: { token: AGENT, allow: ["*"], confirm: "never", budgets: [{ unit: "usd", limit }] } },
    admins: { ops: { token: ADMIN } },
  };
  return { folder, postgres, bank, config, ...(await startCluster(folder, config)) };
}

const installed = available("PostgreSQL", hasPostgres) && available("HAProxy", haproxy);

test.runIf(installed)(
  "on three nodes, nothing is made twice, overspent or missing, and every run ends or pauses with a reason",
  { timeout: 1_200_000 },
  async () => {
    const plan = planOf({ writes, kills: 0, seed: 3 });
    const limit = Math.floor(plan.reduce((sum, { call }) => sum + call.body.amount, 0) * 0.8);
    let onEffect;
    const { folder, postgres, bank, config, url, nodes, problems } = await deploy(limit, () => onEffect?.());

    const faults = {
      kill: (node) => node.kill().then(node.up),
      async freeze(node) {
        node.signal("SIGSTOP");
        await sleep(FROZEN_MS);
        node.signal("SIGCONT");
      },
      crash: () => postgres.crash().then(postgres.start),
    };
    const schedule = Array.from({ length: rounds }, () => ROUND).flat();
    // They strike just after an effect, in the first 70% of the writes, while there is budget left.
    const every = Math.floor((writes * 0.7) / (schedule.length + 1));
    let struck = 0;
    let striking;
    const answers = [];
    const insist = async (call, n) => {
      const [operator, input, headers] = requestOf(call, n);
      for (const giveUpAt = Date.now() + 120_000; Date.now() < giveUpAt; await sleep(200)) {
        const outcome = await ask(`${url}/v1/operators/${operator}/call`, AGENT, input, headers);
        if (outcome?.id) answers.push({ requestId: call.body.requestId, outcome });
        if (outcome?.id && (!outcome.error?.retryable || outcome.replayed)) return;
      }
      problems.push(`no answer: ${call.body.requestId}`);
    };
    const queue = plan.entries();
    await times(CALLERS, async () => {
      for (const [n, { call, copies }] of queue) {
        // Calls go on during a fault, but do not run ahead to the next one.
        const due = Math.min(Math.floor(n / every), schedule.length);
        while (due > struck && striking) await striking;
        if (due > struck) {
          onEffect ??= () => {
            onEffect = undefined;
            striking = faults[schedule[struck]](nodes[struck++ % 3]).then(() => {
              striking = undefined;
            });
          };
        }
        await times(copies, () => insist(call, n));
      }
    });
    await striking;

    const calls = async (status) => (await ask(`${url}/v1/calls?status=${status}&limit=1000`, ADMIN)).results;
    const moving = async () => (await calls("pending")).filter(({ reason }) => reason !== "paused");
    await expect.poll(moving, { timeout: 60_000, interval: 500 }).toEqual([]);
    const evidence = { bank, answers, limit, config, folder };
    expect([...problems, ...(await judge(evidence))]).toEqual([]);
    const tally = tallyOf(answers);
    const paused = (await calls("pending")).length;

    // Once an admin has said what became of each step in doubt, every run goes on to its end.
    const unfinished = async () => {
      for (const { id, input, parent } of await calls("unknown")) {
        const made = bank.effects.some(({ requestId }) => input.includes(`"${requestId}"`));
        if (parent) await ask(`${url}/v1/calls/${id}/resolve`, ADMIN, { as: made ? "ok" : "failed" });
      }
      return calls("pending");
    };
    await expect.poll(unfinished, { timeout: 60_000, interval: 500 }).toEqual([]);
    expect(await judge(evidence)).toEqual([]);

    if (full) console.log({ writes, struck, effects: bank.effects.length, paused, tally });
    expect(struck).toBe(schedule.length);
    expect(Object.keys(tally)).toEqual(
      expect.arrayContaining(["ok", "replayed", "unknown", "pending", "unavailable", "over_budget"]),
    );
  },
);

test.runIf(installed)(
  "a frozen node's run is finished by another, and it sends nothing when it wakes",
  { timeout: 300_000 },
  async () => {
    const { bank, nodes } = await deploy(100, () => bank.effects.length === 1 && nodes[0].signal("SIGSTOP"));
    const calls = async (query) => (await ask(`${nodes[1].url}/v1/calls?${query}`, ADMIN)).results;
    const answer = ask(`${nodes[0].url}/v1/operators/refund_twice/call`, AGENT, { requestId: "r", amount: 5 });
    await expect.poll(() => bank.effects.length).toBe(1);
    const frozenAt = Date.now();
    await expect
      .poll(() => calls("operator=refund_twice"), { timeout: 60_000, interval: 250 })
      .toMatchObject([{ reason: "paused" }]);
    if (full) console.log({ takenOverAfterMs: Date.now() - frozenAt });
    const [step] = await calls("status=unknown");
    await ask(`${nodes[2].url}/v1/calls/${step.id}/resolve`, ADMIN, { as: "ok" });
    await expect.poll(() => calls("operator=refund_twice")).toMatchObject([{ status: "ok" }]);

    nodes[0].signal("SIGCONT");
    expect(await answer).toMatchObject({ status: "ok", id: step.parent });
    expect(bank.effects.map(({ requestId }) => requestId)).toEqual(["r-first", "r"]);
  },
);
