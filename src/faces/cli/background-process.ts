// The process behind `call --background`: it makes one call, reports that it has begun, and stays until it ends.

import { once } from "node:events";
import { messageOf } from "../../core/failure.ts";
import { parseJson, stringifyJson } from "../../core/json.ts";
import type { Job, JobAnswer } from "./background.ts";
import { Cli } from "./cli.ts";
import { waitFor } from "./wait.ts";

// The command may have gone already, and the call goes on all the same.
const answer = (message: JobAnswer) => new Promise((sent) => process.send?.(stringifyJson(message), sent));

const [message] = await once(process, "message");
const job = parseJson(message) as Job;
const cli = new Cli(job.shared);
try {
  const agent = (await cli.spaceForCalls()).agent(job.agent);
  const outcome = await agent.call(job.name, job.input, { ...job.options, background: true });
  await answer({ outcome });
  const last = await waitFor(agent, outcome, { waitMs: Number.POSITIVE_INFINITY, signal: cli.interruption() });
  if (last.status === "pending" && last.reason === "running") await agent.cancel(last.id);
} catch (thrown) {
  await answer({ error: messageOf(thrown) });
}
await cli.close();
process.exit();
