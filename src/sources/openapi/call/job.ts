// A 202 that names an address to poll. The work has been accepted by then, so nothing that goes wrong while
// polling may look like a rejection, or invite the kernel to send the request again.

import { setTimeout as sleep } from "node:timers/promises";
import { backoff, LONGEST_TIMER_MS, retryAfterMs } from "../../../core/clock.ts";
import { Failure, toFailure } from "../../../core/failure.ts";
import type { Result, RunContext } from "../../../core/operator.ts";
import { objectAt, textAt } from "../document/document.ts";
import type { Conversation } from "./conversation.ts";
import { failureOf, resultOf, wordsOf } from "./reply.ts";
import { headerOf, isRedirect, linkOf, type Reply } from "./transport.ts";

const MONITORS = ["operation-location", "azure-asyncoperation", "location"];
const UNDER_WAY =
  /^(accepted|creating|deleting|enqueued|inprogress|notstarted|pending|processing|provisioning|queued|running|scheduled|started|starting|submitted|updating|waiting|working)$/;
const FAILED = /^(aborted|cancell?ed|error|errored|expired|failed|failure|rejected|timedout)$/;
const SHORTEST_WAIT_MS = 100;

/** Where to poll, if that is on the service's own origin. */
export function monitorOf(reply: Reply): URL | undefined {
  return MONITORS.map((name) => linkOf(reply, name)).find((url) => url?.origin === reply.request.origin);
}

function stateOf(data: unknown): string {
  const { status, state, done, error } = objectAt(data);
  if (typeof done === "boolean") return done ? (error ? "failed" : "done") : "running";
  return (textAt(status) ?? textAt(state) ?? "").replace(/[\s_-]/g, "").toLowerCase();
}

function report(context: RunContext, data: unknown, polls: number): void {
  const { percentComplete, progress = percentComplete } = objectAt(data);
  const message = stateOf(data) || undefined;
  context.progress(typeof progress === "number" ? { progress, message } : { progress: polls, message });
}

export async function awaitJob(
  accepted: Reply,
  first: URL,
  conversation: Conversation,
  context: RunContext,
  timeoutMs: number,
): Promise<Result> {
  await context.detach(timeoutMs);
  let monitor = first;
  let last: Reply | undefined = accepted;
  const lost = ({ message, details }: Failure) =>
    new Failure(`The service accepted the job, but its state cannot be read. ${message}`, {
      delivery: "lost",
      details: { ...details, job: monitor.pathname },
    });
  for (let polls = 1; ; polls++) {
    const asked = last && retryAfterMs(headerOf(last, "retry-after"));
    const wait = Math.min(Math.max(asked ?? backoff(polls, 250, 10_000), SHORTEST_WAIT_MS), LONGEST_TIMER_MS);
    await sleep(wait, undefined, { signal: context.signal }).catch(() => {
      throw lost(new Failure("Polling was stopped."));
    });
    last = await conversation.get(monitor).catch((thrown) => {
      if (!toFailure(thrown).transient || conversation.isClosed) throw lost(toFailure(thrown));
      return undefined;
    });
    if (!last) continue;
    if (isRedirect(last.status) && last.status !== 302)
      return { data: { status: last.status, location: linkOf(last, "location")?.href } };
    if (last.status >= 300) {
      if (failureOf(last, conversation.scrub).transient) continue;
      throw lost(failureOf(last, conversation.scrub));
    }
    if (!last.body) return { data: null, warnings: ["The job has ended, but its result is too large to take in."] };
    const result = await resultOf(last, last.body, true);
    // After a redirect, this is the job's product, whose own `status` says nothing of the job.
    const isMonitor = last.request.path.split("?")[0] === monitor.pathname || last.status === 202;
    const state = isMonitor ? stateOf(result.data) : "";
    if (FAILED.test(state)) {
      throw new Failure(
        `The job ended as ${state}: ${wordsOf(result.data, conversation.scrub) ?? "the service gave no reason"}`,
        {
          details: { job: monitor.pathname, body: result.data },
        },
      );
    }
    if (last.status !== 202 && !UNDER_WAY.test(state)) return result;
    if (last.status === 202) monitor = monitorOf(last) ?? monitor;
    report(context, result.data, polls);
  }
}
