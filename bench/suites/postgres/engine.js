// One job engine, on a database of its own: how soon it starts a job, and how many empty jobs it gets through.
// Usage: engine.js NAME POSTGRES_URL [POLL_MS]

import { setTimeout as sleep } from "node:timers/promises";
import { median } from "../../harness/rounds.js";

const [name, url, pollMs] = process.argv.slice(2);
const JOBS = 500;
let started;

const engines = {
  async graphile() {
    const { Logger, run } = await import("../../../node_modules/graphile-worker/dist/index.js");
    const logger = new Logger(() => () => {});
    const runner = await run({ connectionString: url, concurrency: 4, logger, taskList: { job: () => started() } });
    return () => runner.addJob("job");
  },
  async dbos() {
    const { DBOS } = await import("@dbos-inc/dbos-sdk");
    const job = DBOS.registerWorkflow(async () => started(), { name: "job" });
    DBOS.setConfig({ name: "bench", systemDatabaseUrl: url, logLevel: "error", runAdminServer: false });
    await DBOS.launch();
    await DBOS.registerQueue("jobs", pollMs ? { minPollingIntervalMs: Number(pollMs) } : {});
    return () => DBOS.startWorkflow(job, { queueName: "jobs" })();
  },
};
const add = await engines[name]();

async function timeOf(count) {
  let left = count;
  const all = new Promise((resolve) => {
    started = () => void (--left === 0 && resolve());
  });
  const start = performance.now();
  await Promise.all([all, ...Array.from({ length: count }, add)]);
  return performance.now() - start;
}

await timeOf(20);
const waits = [];
// At uneven times, so as not to fall in step with a poll.
for (let n = 0; n < 7; n++) waits.push(await sleep(20 + n * 47).then(() => timeOf(1)));
console.log(JSON.stringify({ pickUpMs: median(waits), perSecond: (JOBS * 1000) / (await timeOf(JOBS)) }));
process.exit();
