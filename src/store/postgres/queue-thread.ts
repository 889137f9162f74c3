// The thread that runs graphile-worker. Anything that goes wrong ends it, and its node starts another.

import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import type { JobHelpers, WorkerEvents } from "graphile-worker";
import { type Verdict, wakes } from "../wakes.ts";
import type { Answer, Offer } from "./queue.ts";
import { JOBS, openEngine, poolFor } from "./queue-engine.ts";

/** How long this node passes over a lane, or an owner, after it has left one of its jobs to others. */
const PASSED_OVER_MS = 1000;
const SWEEP_EVERY_MS = 10_000;

/**
 * graphile-worker keeps a dead worker's job locked for four hours, and ours take milliseconds. Wakes that have no job,
 * as after a restore, get one.
 */
const SWEEP = `
  SELECT ${JOBS}.force_unlock_workers(ARRAY(
    SELECT DISTINCT locked_by FROM ${JOBS}.jobs WHERE locked_at < now() - interval '10 seconds'));
  SELECT count(*) FROM ${JOBS}.complete_jobs(ARRAY(
    SELECT id FROM ${JOBS}.jobs WHERE attempts >= max_attempts AND locked_at IS NULL));
  SELECT toolkernel.enqueue(array_agg(place)) FROM toolkernel.records
    WHERE place > '${wakes.name}/' AND place < '${wakes.name}0'
      AND NOT EXISTS (SELECT FROM ${JOBS}.jobs WHERE key = place COLLATE "default")
    HAVING count(*) > 0`;

const node = parentPort as MessagePort;
const answers = new Map<string, (verdict: Verdict) => void>();
const passedOver = new Set<string>();

const pool = poolFor(workerData as string);

async function wake(_: unknown, { job }: JobHelpers): Promise<void> {
  const place = job.key ?? "";
  const [, space = "", id = ""] = place.split("/");
  const verdict = await new Promise<Verdict>((resolve) => {
    answers.set(job.id, resolve);
    node.postMessage({ job: job.id, space: decodeURIComponent(space), wake: id } satisfies Offer);
  });
  answers.delete(job.id);
  if (verdict === "taken") return;
  for (const flag of Object.keys(job.flags ?? {}).filter((each) => each.startsWith(verdict))) {
    passedOver.add(flag);
    setTimeout(() => passedOver.delete(flag), PASSED_OVER_MS);
  }
  await pool.query("SELECT toolkernel.enqueue($1)", [[place]]);
}

function fail(error: unknown): void {
  setImmediate(() => {
    throw error;
  });
}

// While the server is down this fails, before the engine has been loaded for nothing.
await pool.query(SWEEP);
const { engine, options } = await openEngine();
const events: WorkerEvents = new EventEmitter();
// The engine would carry on, with task numbers that a server which has crashed may have forgotten.
events.on("pool:listen:error", ({ error }) => fail(error)).on("worker:getJob:error", ({ error }) => fail(error));
events.once("pool:listen:success", () => node.postMessage("running"));
const settings = { events, concurrency: 4, pollInterval: 500, forbiddenFlags: () => [...passedOver] };
const workers = engine.runTaskList({ ...options, ...settings }, { wake }, pool);
workers.then(() => process.exit(), fail);
node.on("message", (message: Answer | "stop") => {
  if (message === "stop") void workers.gracefulShutdown();
  else answers.get(message.job)?.(message.verdict);
});
for (;;) {
  await sleep(SWEEP_EVERY_MS);
  await pool.query(SWEEP);
}
