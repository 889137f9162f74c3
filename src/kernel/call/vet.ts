// The stages that need no store: find, authorize, validate input, rules. `explain` runs exactly these.

import { describeIssues } from "../../core/contract/validate.ts";
import { messageOf, toFailure } from "../../core/failure.ts";
import { canonicalJson, copyJson, limitPassed, stringifyJson } from "../../core/json.ts";
import { didYouMean } from "../../core/names.ts";
import type { Checked } from "../../core/operator.ts";
import type { Refused } from "../../core/outcome.ts";
import { formatSize } from "../../core/units.ts";
import type { Registered } from "../registry/registered.ts";
import { stopFor } from "../registry/switches.ts";
import { type Amounts, ONE_CALL, toAmount } from "../state/amounts.ts";
import type { Call, Vetted } from "./call.ts";
import { previewOf } from "./previews.ts";

export const STAGES = ["find", "authorize", "validate input", "rules"] as const;
export type Stopped = { stage: (typeof STAGES)[number]; refusal: Refused };

const DEEPEST_FAMILY = 16;
const LONGEST_KEY = 1024;
const JUST_A_CALL: Amounts = new Map([["calls", ONE_CALL]]);
const FREE: Amounts = new Map();

function find(call: Call): Registered | Refused {
  const { runtime, caller, name, options, entry } = call;
  const { registry } = runtime;
  const latest = registry.find(name);
  if (!latest) {
    const shown = entry.operator;
    if (registry.awaits(name)) {
      const why = caller.grants.every((grant) => grant.covers(name)) && runtime.whyDown?.(name);
      const message = `${shown} is not available${why ? `. ${why}` : ": its source has not come up yet. Try again shortly."}`;
      return call.refuse("unavailable", message, { retryable: true });
    }
    const known = caller.list(registry).map((listing) => listing.name);
    const hint = didYouMean(name, known) || " List the tools to see what there is.";
    return call.refuse("not_found", `There is no operator named ${shown}.${hint}`);
  }
  const version = options.version ?? entry.version;
  if (version === undefined || caller.denial(latest)) return latest;
  const have =
    latest.versions.length > 0 ? `It has ${latest.versions.sort((a, b) => a - b).join(", ")}.` : "It has none.";
  return latest.version(version, registry) ?? call.refuse("not_found", `${name} has no version ${version}. ${have}`);
}

function authorize(call: Call, target: Registered, caller = call.caller): Refused | undefined {
  const { runtime } = call;
  const { name, status, held, settings } = target.listing;
  const deny = (rule: string, message: string) => call.refuse("denied", message, { details: { rule } });
  const denial = caller.denial(target);
  if (denial) return deny(denial.rule, `${denial.message} Use another tool, or ask an admin.`);
  if (caller.expiresAt <= runtime.clock() && !call.resumed) return deny("worker.ttl", "This worker has expired.");
  const stop = stopFor(runtime.stops.values, caller.name, target.listing);
  if (stop) {
    const why = stop.reason ? ` (${stop.reason})` : "";
    return deny(
      `stop ${stop.target}`,
      `An admin has stopped ${stop.target.replace(":", " ")}${why}. Do not try another way.`,
    );
  }
  const instead = settings.replacedBy ? ` Use ${settings.replacedBy}.` : "";
  if (status === "disabled" && !(call.open?.durable && call.open.holds)) {
    return deny(`operators.${name}.status`, `${name} is disabled.${instead}`);
  }
  if (held) return call.refuse("unavailable", `${name} is held: ${held}`, { details: { rule: "contract" } });
  return undefined;
}

/** Asked once a call has waited, so that whatever was stopped, disabled or revoked meanwhile holds for it too. */
export function reauthorize({ call, target, value }: Vetted): Refused | undefined {
  const { callers, registry } = call.runtime;
  const caller = callers.current(call.caller);
  const latest = registry.find(call.name);
  const present = latest && latest.listing.version === target.listing.version ? latest : target;
  const refusal = authorize(call, present, caller);
  if (refusal || caller === call.caller) return refusal;
  const { denial } = caller.judge(present, value);
  return denial && call.refuse("denied", denial.message, { details: { rule: denial.rule } });
}

/** Takes a copy, so that what is checked and approved is what is sent, whatever the caller does with its own. */
function takeInput(call: Call): Refused | undefined {
  const { runtime, entry, options } = call;
  const { input: mostBytes, depth } = runtime.settings.limits;
  const given = call.input ?? {};
  const tooLarge = () =>
    call.refuse("too_large", `The input is larger than the limit of ${formatSize(mostBytes)}. Send less at a time.`);
  const passed = limitPassed(given, depth, mostBytes);
  if (passed === "length") return tooLarge();
  if (passed === "depth") {
    return call.refuse(
      "too_large",
      `The input nests more than ${depth} deep, or refers to itself. Send a flatter one.`,
    );
  }
  let text: string;
  try {
    call.input = copyJson(given);
    text = stringifyJson(call.input);
  } catch (error) {
    return call.refuse("invalid_input", `The input is not JSON: ${messageOf(error)}.`);
  }
  if (text.length * 3 > mostBytes && Buffer.byteLength(text) > mostBytes) return tooLarge();
  entry.inputHash = runtime.vault.hash(entry.effect === "read" ? text : canonicalJson(call.input));
  entry.input = previewOf(call, call.input, text, false);
  const { key } = options;
  if (key !== undefined && (typeof key !== "string" || key.trim() === "" || key.length > LONGEST_KEY)) {
    return call.refuse("invalid_input", `An idempotency key must be text of 1 to ${LONGEST_KEY} characters.`);
  }
  return undefined;
}

function estimate(call: Call, { listing, expressions }: Registered, input: unknown): Amounts | Refused {
  const base = listing.kind === "skill" || listing.kind === "plan" || listing.kind === "builtin" ? FREE : JUST_A_CALL;
  if (expressions.cost.length === 0) return base;
  const cost = new Map(base);
  for (const { unit, estimate } of expressions.cost) {
    let why = "it is negative, or not a number";
    try {
      const amount = toAmount(estimate.evaluate({ input }));
      if (amount !== undefined) {
        cost.set(unit, amount);
        continue;
      }
    } catch (error) {
      why = messageOf(error);
    }
    const message = `The cost of this call in ${unit} (${estimate.source}) cannot be worked out: ${why}. Correct the input.`;
    return call.refuse("invalid_input", message, { details: { rule: `operators.${listing.name}.cost.${unit}` } });
  }
  return cost;
}

function applyRules(call: Call, target: Registered, checked: Checked): Vetted | Stopped {
  if (checked.issues) {
    const message = `The input of ${call.name} is not valid: ${describeIssues(checked.issues)}. Correct it and call again.`;
    const details = { issues: checked.issues.slice(0, 20) };
    return { stage: "validate input", refusal: call.refuse("invalid_input", message, { details }) };
  }
  const verdict = call.caller.judge(target, checked.value);
  if (verdict.denial) {
    const { rule, message } = verdict.denial;
    return { stage: "rules", refusal: call.refuse("denied", message, { details: { rule } }) };
  }
  const cost = estimate(call, target, checked.value);
  if ("status" in cost) return { stage: "rules", refusal: cost };
  return { call, target, value: checked.value, ask: verdict.ask, cost };
}

export function vet(call: Call): Vetted | Stopped | Promise<Vetted | Stopped> {
  const target = find(call);
  if ("status" in target) return { stage: "find", refusal: target };
  const { effect, version, status, settings } = target.listing;
  call.target = target;
  call.entry.effect = effect;
  call.entry.version = version;
  // Taken first so that the journal shows what a denied call asked for.
  const unfit = takeInput(call);
  const denied =
    call.depth > DEEPEST_FAMILY
      ? call.refuse(
          "too_large",
          `Calls nest more than ${DEEPEST_FAMILY} deep: operators may be calling each other in a circle.`,
        )
      : authorize(call, target);
  if (denied) return { stage: "authorize", refusal: denied };
  if (unfit) return { stage: "validate input", refusal: unfit };
  if (status === "deprecated") {
    call.warn(`${call.name} is deprecated.${settings.replacedBy ? ` Use ${settings.replacedBy}.` : ""}`);
  }

  const unchecked = (thrown: unknown): Stopped => {
    const { code, message, transient: retryable } = toFailure(thrown);
    const why = `The input of ${call.name} could not be checked: ${message}`;
    return {
      stage: "validate input",
      refusal: call.refuse(code === "tool_error" ? "invalid_input" : code, why, { retryable }),
    };
  };
  let checked: Checked | Promise<Checked>;
  try {
    checked = target.validator("input", call.caller.name)?.(call.input, call.caller.name) ?? { value: call.input };
  } catch (error) {
    return unchecked(error);
  }
  return checked instanceof Promise
    ? checked.then((settled) => applyRules(call, target, settled), unchecked)
    : applyRules(call, target, checked);
}
