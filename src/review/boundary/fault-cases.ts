// Cases about things going wrong. A real tool cannot be made to drop a connection on demand, so most put a stand-in
// behind the operator's own settings and see what a caller is told. Those that a real tool can answer are live.

import { randomUUID } from "node:crypto";
import { Failure } from "../../core/failure.ts";
import { canonicalJson } from "../../core/json.ts";
import type { RunContext } from "../../core/operator.ts";
import type { Outcome } from "../../core/outcome.ts";
import { isRepeatable, keyingOf } from "../../core/settings.ts";
import { type Case, type CaseKind, errorOf, failed, PASSED, skipped, told, type Verdict } from "./case.ts";
import type { Inputs } from "./inputs.ts";
import { faultIn } from "./judge.ts";
import type { Probe, StandIn } from "./probe.ts";

const raise = (failure: Failure) => Promise.reject(failure);
const hang = (context: RunContext) => new Promise((_, reject) => context.onAbort(reject));

export function standInCases(probe: Probe, { base, full }: Inputs): Case[] {
  const { effect, settings } = probe.listing;
  const write = effect === "write";
  const keyed = keyingOf(settings);
  const repeatable = !write || isRepeatable(settings);
  // A key that reads an optional field is the duplicate case's finding, and should not fail every other.
  const input = keyed.key ? full : base;
  const expecting = (holds: boolean, outcome: Outcome, { runs }: StandIn, sent: unknown = input): Verdict =>
    holds
      ? PASSED
      : failed(`The tool was reached ${runs} time${runs === 1 ? "" : "s"}, and the caller got ${told(outcome)}`, sent);
  const standing = (kind: CaseKind, name: string, ...rest: Parameters<typeof probe.withStandIn<Verdict>>): Case => ({
    kind,
    name,
    live: false,
    run: () => probe.withStandIn(...rest),
  });
  const cutOff = (outcome: Outcome, code: string) =>
    outcome.status === (write ? "unknown" : "failed") && errorOf(outcome)?.code === code;

  const cases = [
    standing(
      "unauthorized",
      "is refused to an agent with no grant",
      () => null,
      async (standIn) => {
        const outcome = await standIn.callUngranted(input);
        return expecting(outcome.status === "refused" && standIn.runs === 0, outcome, standIn);
      },
    ),
    standing(
      "connection",
      repeatable ? "reports a broken connection" : "is unknown after a broken connection, and is not sent again",
      () => raise(new Failure("socket hang up", { code: "unavailable", delivery: "lost" })),
      async (standIn) => {
        const outcome = await standIn.call(input);
        return expecting(cutOff(outcome, "unavailable") && (repeatable || standIn.runs === 1), outcome, standIn);
      },
    ),
    standing(
      "rate-limit",
      "waits out a rate limit, or tells the caller to",
      (run) =>
        run > 1 || raise(new Failure("slow down", { code: "rate_limited", delivery: "rejected", retryAfterMs: 1 })),
      async (standIn) => {
        const outcome = await standIn.call(input);
        return expecting(outcome.status === "ok" || errorOf(outcome)?.retryable === true, outcome, standIn);
      },
    ),
    standing(
      "timeout",
      `is given up at its timeout${write ? ", as unknown" : ""}`,
      (_, context) => hang(context),
      async (standIn) => {
        const outcome = await standIn.call(input);
        return expecting(cutOff(outcome, "timeout") && (repeatable || standIn.runs === 1), outcome, standIn);
      },
      { timeout: 5 },
    ),
    {
      kind: "cancellation",
      name: "hears its caller cancel",
      live: false,
      run() {
        const controller = new AbortController();
        const behave = (_: number, context: RunContext) => {
          setImmediate(() => controller.abort());
          return hang(context);
        };
        return probe.withStandIn(behave, async (standIn) => {
          const outcome = await standIn.call(input, { signal: controller.signal });
          return expecting(errorOf(outcome)?.code === "cancelled" && standIn.runs === 1, outcome, standIn);
        });
      },
    } satisfies Case,
    standing(
      "retry",
      "is tried again when the request never left",
      (run) => run > 1 || raise(new Failure("connection refused", { code: "unavailable", delivery: "unsent" })),
      async (standIn) => {
        const outcome = await standIn.call(input);
        if (errorOf(outcome)?.retryable && standIn.runs === 1)
          return skipped("Its settings leave retries to the caller.");
        return expecting(outcome.status === "ok" && standIn.runs === 2, outcome, standIn);
      },
    ),
  ];
  if (!write) return cases;
  const how = keyed.key ? "with no key from the caller" : "under one key";
  return cases.concat(
    standing(
      "duplicate",
      `is sent once when it is called twice ${how}`,
      () => null,
      async (standIn) => {
        const options = keyed.key ? {} : { key: randomUUID() };
        await standIn.call(base, options);
        const second = await standIn.call(base, options);
        return expecting(second.replayed === true && standIn.runs === 1, second, standIn, base);
      },
    ),
  );
}

export function liveFaultCases(probe: Probe, { base }: Inputs): Case[] {
  const { effect, settings, contract } = probe.listing;

  const twice = async (compare: (first: Outcome, second: Outcome) => Verdict | undefined, key?: string) => {
    const first = await probe.send(base, { key });
    if (first.status !== "ok") return skipped(`The first call did not succeed: ${told(first)}`);
    const second = await probe.send(base, { key });
    return faultIn(second, base) ?? compare(first, second) ?? PASSED;
  };

  if (effect === "write") {
    if (!isRepeatable(settings) && !contract.hints?.idempotentHint) return [];
    // Two answers may differ in a time or a count and still be one write; a second id is a second thing.
    const idsOf = (outcome: Outcome) =>
      canonicalJson(outcome.status === "ok" ? outcome.data : null)
        .match(/"(?:id|uuid|number)":[^,}]+/g)
        ?.join();
    const run = () =>
      twice((first, second) => {
        if (idsOf(first) === undefined || second.status !== "ok") return skipped("Its answers hold no ids to compare.");
        return idsOf(first) === idsOf(second)
          ? undefined
          : failed(`It made ${idsOf(first)}, and then ${idsOf(second)}.`, base);
      }, randomUUID());
    return [{ kind: "duplicate", name: "does no more when it is sent twice, as it claims", live: true, run }];
  }
  return [
    {
      kind: "retry",
      name: "answers the same read twice",
      live: true,
      run: () =>
        twice((_, second) => (second.status === "ok" ? undefined : failed(`The second time: ${told(second)}`, base))),
    },
    {
      kind: "cancellation",
      name: "still answers after a call is cancelled",
      live: true,
      async run() {
        if (faultIn(await probe.send(base), base)) return skipped("It does not answer in good order to begin with.");
        await probe.send(base, { cancel: true });
        const fault = faultIn(await probe.send(base, { atOnce: true }), base);
        return fault ? { ...fault, message: `After a cancellation: ${fault.message}` } : PASSED;
      },
    },
  ];
}
