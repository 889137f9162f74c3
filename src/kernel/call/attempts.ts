// Attempts: rate limit, breaker, timeout, retry. What decides whether to try again is how far the last request got.

import { backoff } from "../../core/clock.ts";
import { type Delivery, Failure, messageOf, toFailure } from "../../core/failure.ts";
import type { Paused, Result } from "../../core/operator.ts";
import { DEFAULT_TIMEOUT_MS } from "../../core/settings.ts";
import { formatDuration } from "../../core/units.ts";
import type { Closed } from "../state/gates.ts";
import { priorityOf } from "./admit.ts";
import type { Admitted, Call } from "./call.ts";
import type { Enter } from "./children.ts";
import { Context } from "./context.ts";
import { describeClosed, gatesFor, leaveGates, openBackoff, tryGates, waitForSlot } from "./limits.ts";
import { amend } from "./ownership.ts";
import { reauthorize } from "./vet.ts";

export type Attempted =
  | { result: Result }
  | { paused: Paused }
  /** `doubt`: a write that may have happened. `closed`: the limit that stopped it before anything was sent. */
  | { failure: Failure; doubt: boolean; closed?: Closed }
  | { taken: true };

const DELIVERIES: readonly Delivery[] = ["unsent", "rejected", "reported", "lost"];
const RETRY = { attempts: 3, backoff: 100, maxBackoff: 2000 };

const unsent = (message: string, options: ConstructorParameters<typeof Failure>[1]) =>
  new Failure(message, { ...options, delivery: "unsent" });

const withDelivery = (failure: Failure, delivery: Delivery) => new Failure(failure.message, { ...failure, delivery });

function timeoutOf({ target: { listing } }: Admitted): number {
  return listing.settings.timeout ?? (listing.kind === "skill" ? Number.POSITIVE_INFINITY : DEFAULT_TIMEOUT_MS);
}

function retryOf({ target: { listing } }: Admitted): typeof RETRY {
  const { retry = listing.kind === "skill" ? 0 : RETRY } = listing.settings;
  if (typeof retry === "object") return retry === RETRY ? RETRY : { ...RETRY, ...retry };
  return { ...RETRY, attempts: typeof retry === "number" ? retry + 1 : 1 };
}

function runOnce(admitted: Admitted, enter: Enter): Promise<Result | Paused | Failure> {
  const { call, target, value } = admitted;
  const own = timeoutOf(admitted);
  const timeoutMs = Math.min(own, call.deadline - Date.now());
  return new Promise((resolve) => {
    let stopped: Failure | undefined;
    let ended = false;
    const end = (answer: Result | Paused | Failure) => {
      ended = true;
      Context.end(context);
      call.stop.removeEventListener("abort", cancel);
      resolve(answer);
    };
    const stop = (failure: Failure) => {
      stopped ??= failure;
      // A skill ends when its steps have. Any other operator gets one turn to say that it had sent nothing.
      if (target.listing.kind !== "skill") setImmediate(end, failure);
      Context.abort(context, failure);
    };
    const cancel = () => stop(new Failure("The call was cancelled.", { code: "cancelled", delivery: "lost" }));
    const context = new Context(admitted, enter, timeoutMs, () => {
      const limit = timeoutMs < own ? "by the caller's deadline" : `within ${formatDuration(own)}`;
      stop(
        new Failure(`${call.name} did not answer ${limit}.`, {
          code: "timeout",
          delivery: "lost",
          transient: timeoutMs >= own,
        }),
      );
    });
    const failed = (thrown: unknown) => {
      const failure = toFailure(thrown);
      if (!stopped) return end(failure);
      const { code, transient } = stopped;
      const message = target.listing.kind === "skill" ? `${stopped.message} ${failure.message}` : stopped.message;
      const delivery = failure.delivery === "unsent" || target.listing.kind === "skill" ? failure.delivery : "lost";
      end(new Failure(message, { code, transient, delivery, partial: failure.partial, details: failure.details }));
    };
    if (call.stop.aborted) cancel();
    else call.stop.addEventListener("abort", cancel);
    try {
      target.operator.run(value, context).then((answer) => {
        if (!stopped || (target.listing.kind === "skill" && !("pausedOn" in answer))) end(answer);
        else if (!ended) end(stopped);
      }, failed);
    } catch (thrown) {
      failed(thrown);
    }
  });
}

/** Waits where the call is one that waits. Undefined once it has passed. */
async function passGates(admitted: Admitted, first: boolean): Promise<Closed | undefined> {
  const { call, target } = admitted;
  const priority = priorityOf(admitted);
  const { cheaper, batch } = target.listing.settings;
  const hasOtherWays = first && priority !== "critical" && (priority === "low" || batch !== undefined);
  const waitsForRate =
    !hasOtherWays && (!first || priority === "critical" || call.resumed || (call.patient && !cheaper));
  const until = Math.min(call.deadline, Date.now() + Math.min(timeoutOf(admitted), 10 * DEFAULT_TIMEOUT_MS));
  const busy =
    priority !== "critical" &&
    gatesFor(admitted).find((gate) => gate.concurrency && call.runtime.lines.isBusy(gate.id));
  let closed: Closed | undefined = busy ? { gate: busy, full: true } : await tryGates(admitted, true);
  while (closed && !hasOtherWays) {
    if (closed.full) closed = await waitForSlot(admitted, closed, until);
    if (!closed || closed.full || !waitsForRate || Date.now() + closed.waitMs > until) break;
    if (!(await call.sleep(closed.waitMs))) break;
    closed = await tryGates(admitted, true);
  }
  return closed;
}

function whyUnwanted({ call, target }: Admitted): Failure | undefined {
  // A cancelled run is replayed once more, sending nothing, to report what its steps had done.
  if (call.stop.aborted && call.resumed && call.steps?.size && target.listing.kind === "skill") return undefined;
  if (call.stop.aborted) return unsent("The call was cancelled before it was sent.", { code: "cancelled" });
  if (call.deadline > Date.now()) return undefined;
  return unsent("The caller's deadline passed before the call was sent.", { code: "timeout" });
}

function whyHeldBack(admitted: Admitted, waited: boolean): Failure | undefined {
  const { call, target } = admitted;
  const refusal = waited && reauthorize(admitted);
  if (refusal) return unsent(refusal.error.message, { ...refusal.error, transient: false });
  const retryAfterMs = call.runtime.breakers.enter(target.faultDomain, target.placement.profile.breaker);
  if (retryAfterMs === 0) return undefined;
  const message = `The ${target.faultDomain} keeps failing, so calls to it are held back. Try again in ${formatDuration(retryAfterMs)}.`;
  return unsent(message, { code: "unavailable", retryAfterMs, details: { rule: "breaker" } });
}

function rateLimited(closed: Closed): Failure {
  const retryAfterMs = closed.full ? undefined : Math.ceil(closed.waitMs);
  return unsent(describeClosed(closed), { code: "rate_limited", retryAfterMs, details: { rule: closed.gate.id } });
}

function isRejection({ call, target, value }: Admitted, failure: Failure): boolean {
  const { rejectedWhen } = target.expressions;
  // Only the tool's own words can say that it did nothing, never our timeout or a broken connection.
  if (!rejectedWhen || (failure.delivery === "lost" && failure.details?.status === undefined)) return false;
  const { code, message, details } = failure;
  try {
    return (
      rejectedWhen.evaluate({ input: value, error: { ...details, code, message, details: details ?? {} } }) === true
    );
  } catch (error) {
    call.note("rejectedWhen", `It could not be evaluated: ${messageOf(error)}`);
    return false;
  }
}

function judgeHealth({ call, target }: Admitted, { code, delivery, transient }: Failure): void {
  const { breakers, alerts } = call.runtime;
  // These come of the caller or of this one call, and say nothing of the source.
  const ownFault =
    code === "cancelled" || code === "too_large" || (!transient && (code === "timeout" || code === "crashed"));
  if (ownFault || target.listing.kind === "skill") return;
  const unwell = delivery === "lost" || (code === "unavailable" && transient);
  if (!unwell) {
    if (delivery !== "unsent") breakers.succeeded(target.faultDomain);
  } else if (breakers.failed(target.faultDomain, target.placement.profile.breaker)) {
    alerts.raise({
      type: "source",
      message: `The ${target.faultDomain} keeps failing, and its breaker is open.`,
      operator: call.name,
    });
  }
}

/** Whether the intent must be written, or the lease confirmed, before a write is sent. */
const needsIntent = ({ open, ownedUntil, runtime }: Call) =>
  open !== undefined && (!open.sent || ownedUntil <= runtime.clock());

/** A skill sends nothing itself: its steps do. */
const sendsWrite = ({ target: { listing } }: Admitted) => listing.effect === "write" && listing.kind !== "skill";

/** How long to wait before another attempt, if there is to be one. */
function retryIn(admitted: Admitted, failure: Failure, tries: number, doubt: boolean): number | undefined {
  const { call, target } = admitted;
  const { code, delivery, transient, retryAfterMs = 0 } = failure;
  const writes = sendsWrite(admitted);
  const retry = retryOf(admitted);
  const safe = !call.wrote && (!writes || delivery === "unsent" || target.repeatable);
  // A read that has used its whole timeout is not given another unless the config asks for retries.
  const worthIt =
    code === "timeout"
      ? transient && (writes || target.listing.settings.retry !== undefined)
      : transient || (doubt && code !== "cancelled");
  const wait = Math.max(retryAfterMs, backoff(tries, retry.backoff, retry.maxBackoff));
  const inTime = wait <= Math.max(retry.maxBackoff, 5000) && Date.now() + wait < call.deadline;
  return safe && worthIt && inTime && tries < retry.attempts ? wait : undefined;
}

/** A call has got as far as the furthest of its attempts, whatever became of the last. */
function furthest(earlier: Failure | undefined, failure: Failure): Failure {
  const further = earlier && DELIVERIES.indexOf(earlier.delivery) > DELIVERIES.indexOf(failure.delivery);
  return further ? withDelivery(failure, earlier.delivery) : failure;
}

export async function attempt(admitted: Admitted, enter: Enter): Promise<Attempted> {
  const { call, target } = admitted;
  const { runtime } = call;
  const writes = sendsWrite(admitted);
  const gated = gatesFor(admitted).length > 0;
  // A write that is taken up again after it was unknown is still in doubt, whatever happens now.
  let doubt = call.wasSent;
  let sofar: Failure | undefined;

  for (let tries = 1; ; tries++) {
    let answer: Result | Paused | Failure;
    try {
      const limited = gated || runtime.backoffs.values.has(call.name);
      const closed = limited ? await passGates(admitted, tries === 1) : undefined;
      const held = whyUnwanted(admitted) ?? whyHeldBack(admitted, limited || tries > 1);
      if (held) return { failure: sofar ?? held, doubt };
      if (closed) return sofar ? { failure: sofar, doubt } : { failure: rateLimited(closed), doubt, closed };
      while (writes && needsIntent(call)) {
        if (!(await amend(call, (open) => ({ ...open, sent: true }), { durable: true }))) return { taken: true };
        const unwanted = whyUnwanted(admitted);
        if (unwanted) return { failure: sofar ?? unwanted, doubt };
      }
      call.entry.attempts++;
      answer = await runOnce(admitted, enter);
    } finally {
      if (gated) leaveGates(call);
    }
    if (!(answer instanceof Error)) {
      runtime.breakers.succeeded(target.faultDomain);
      return "pausedOn" in answer ? { paused: answer } : { result: answer };
    }

    const failure = isRejection(admitted, answer) ? withDelivery(answer, "rejected") : answer;
    const { code, delivery, transient, retryAfterMs } = failure;
    sofar = furthest(sofar, failure);
    doubt ||= writes && delivery === "lost";
    if (retryAfterMs && transient && delivery !== "unsent") await openBackoff(runtime, call.name, retryAfterMs);
    const wait = retryIn(admitted, failure, tries, doubt);
    if (wait !== undefined) {
      call.note("retry", `Attempt ${tries} ended with ${code}; trying again in ${formatDuration(wait)}.`);
      if (await call.sleep(wait)) continue;
    }
    judgeHealth(admitted, failure);
    return { failure: sofar, doubt };
  }
}
