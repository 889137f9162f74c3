// From what an operator answered to an outcome: validate output, omit, scrub.

import { describeIssues } from "../../core/contract/validate.ts";
import { type Failure, messageOf } from "../../core/failure.ts";
import { isObject, nestsDeeperThan, stringifyJson, textOf } from "../../core/json.ts";
import type { Checked, Result } from "../../core/operator.ts";
import type { CallError, ErrorCode, Ok } from "../../core/outcome.ts";
import { hideValues } from "../../core/redaction/fields.ts";
import { cut } from "../../core/text/phrases.ts";
import { formatSize } from "../../core/units.ts";
import { actualOf } from "../registry/expressions.ts";
import { type Amounts, formatAmount, formatAmounts } from "../state/amounts.ts";
import type { Ended, Ending } from "../state/transitions.ts";
import type { Call, Vetted } from "./call.ts";
import { masked } from "./previews.ts";

const DEEPEST_RESULT = 512;
const LONGEST_MESSAGE = 8000;

function isEmpty({ call, target, value }: Vetted, { data, content }: Result): boolean {
  try {
    const said = target.expressions.empty?.evaluate({ input: value, result: data });
    if (said !== undefined) return said === true;
  } catch (error) {
    call.note("empty", `It could not be evaluated: ${messageOf(error)}`);
  }
  if (content?.some(({ type }) => type !== "text")) return false;
  const list = isObject(data) ? data.results : data;
  return data === null || data === "" || (Array.isArray(list) && list.length === 0);
}

function resourceOf({ call, target, value }: Vetted, result: unknown): string | undefined {
  try {
    const resource = target.expressions.resource?.evaluate({ input: value, result }) ?? undefined;
    if (resource === undefined) return undefined;
    return call.runtime.scrubber.text(textOf(resource)).slice(0, 256);
  } catch (error) {
    call.note("resource", `Its id could not be read from the result: ${messageOf(error)}`);
    return undefined;
  }
}

function actualCost({ call, target, value, cost }: Vetted, result: unknown): Amounts | undefined {
  const { usage, alerts } = call.runtime;
  let actual: Map<string, bigint> | undefined;
  for (const each of target.expressions.cost) {
    const { unit, actual: expression } = each;
    if (!expression) continue;
    const estimate = cost.get(unit) ?? 0n;
    const amount = actualOf(each, value, result);
    if (amount === undefined) {
      call.warn(`The actual cost in ${unit} (${expression.source}) could not be read, so the estimate was charged.`);
      continue;
    }
    actual = (actual ?? new Map()).set(unit, amount);
    if (amount > estimate)
      call.note("overrun", `It cost ${formatAmount(amount)} ${unit}, and ${formatAmount(estimate)} was reserved.`);
    const drift = usage.drift(call.name, unit, estimate, amount);
    if (drift !== undefined) {
      const message = `${call.name} has lately cost ${drift} its estimate in ${unit}. Correct operators.${call.name}.cost.`;
      alerts.raise({ type: "drift", message, operator: call.name }, `${call.name} ${unit}`);
      call.warn(message);
    }
  }
  if (actual) call.entry.cost = formatAmounts(new Map([...cost, ...actual]));
  return actual;
}

/** Takes the omitted fields out of `data`, and their values out of the prose beside it. */
function shown<Prose>({ runtime, target }: Call, data: unknown, prose: Prose): [unknown, Prose] {
  if (!target?.omit) return [runtime.scrubber.value(data), runtime.scrubber.value(prose)];
  const found: string[] = [];
  const kept = target.omit.remove(data, found);
  const rest = target.omit.remove(prose, found) as Prose;
  return [runtime.scrubber.value(kept), runtime.scrubber.value(hideValues(rest, found))];
}

/** What an operator keeps from its callers is kept whoever answers in its place. */
export function omitFrom(call: Call, outcome: Ended): Ended {
  if (!call.target?.omit) return outcome;
  if (outcome.status !== "ok") return { ...outcome, error: shown(call, undefined, outcome.error)[1] };
  const [data, content] = shown(call, outcome.data, outcome.content);
  return { ...outcome, data, ...(content && { content }) };
}

function succeeded(vetted: Vetted, result: Result, text: string | undefined): Ending {
  const { call } = vetted;
  const [data, { content, meta, warnings }] = shown(call, result.data, {
    content: result.content,
    meta: result.meta,
    warnings: result.warnings,
  });
  for (const warning of warnings ?? []) call.warn(warning);
  call.outputText = data === result.data ? text : undefined;
  const outcome: Ok = { status: "ok", id: call.id, data, empty: isEmpty(vetted, result), durationMs: 0 };
  if (content) outcome.content = content;
  if (result.structured) outcome.structured = true;
  if (meta) outcome.meta = meta;
  const resource = resourceOf(vetted, result.data);
  if (resource !== undefined) outcome.resource = resource;
  return { outcome, fate: "spent", actual: actualCost(vetted, result.data) };
}

/** A read with an unusable result has failed. A write has still happened, and must not look as if it had not. */
function unusable(vetted: Vetted, code: ErrorCode, complaint: string, result: Result, lenient = false): Ending {
  const { call, target } = vetted;
  // A validator may quote the result, which the journal then knows to mask and the caller must not see omitted parts of.
  masked(call, result.data);
  const [, problem] = shown(call, result.data, complaint);
  if (target.listing.effect === "read" && !lenient) {
    const message = `${problem}. The fault is the tool's, so calling again is unlikely to help.`;
    return { outcome: { status: "failed", id: call.id, error: { code, message, retryable: false } }, fate: "spent" };
  }
  const done = target.listing.effect === "write" ? " The write succeeded: do not repeat it." : "";
  call.warn(`${problem}.${done}`);
  return succeeded(vetted, result, undefined);
}

export function conclude(vetted: Vetted, answer: Result): Ending | Promise<Ending> {
  const { call, target } = vetted;
  const result = answer.data === undefined ? { ...answer, data: null } : answer;
  const of = `The result of ${call.name}`;
  const { reply } = call.runtime.settings.limits;
  const nothing = { data: null };
  if (nestsDeeperThan(result, DEEPEST_RESULT)) {
    return unusable(vetted, "too_large", `${of} nests more than ${DEEPEST_RESULT} deep, or refers to itself`, nothing);
  }
  const notJson = (error: unknown) =>
    unusable(vetted, "invalid_output", `${of} is not JSON (${messageOf(error)})`, nothing);
  let text: string;
  try {
    text = textOf(result.data);
  } catch (error) {
    return notJson(error);
  }
  if (text.length > reply) return unusable(vetted, "too_large", `${of} is larger than ${formatSize(reply)}`, nothing);

  const lenient = target.listing.settings.strict === false;
  const unchecked = (error: unknown) =>
    unusable(vetted, "invalid_output", `${of} could not be checked (${messageOf(error)})`, result, true);
  const judge = (checked: Checked): Ending => {
    if (checked.issues) {
      return unusable(
        vetted,
        "invalid_output",
        `${of} does not fit its schema: ${describeIssues(checked.issues)}`,
        result,
        lenient,
      );
    }
    const { value: data } = checked;
    if (data === result.data) return succeeded(vetted, result, text);
    let converted: string;
    try {
      converted = textOf(data);
    } catch (error) {
      return notJson(error);
    }
    return succeeded(vetted, { ...result, data }, converted);
  };
  let checked: Checked | Promise<Checked>;
  try {
    checked = target.validator("output", call.caller.name)?.(result.data) ?? { value: result.data };
  } catch (error) {
    return unchecked(error);
  }
  return checked instanceof Promise ? checked.then(judge, unchecked) : judge(checked);
}

/** What a tool attached to its error, if it is JSON that can be stored and sent. */
function sound<Value>(value: Value): Value | undefined {
  try {
    return value === undefined || nestsDeeperThan(value, DEEPEST_RESULT) || !stringifyJson(value) ? undefined : value;
  } catch {
    return undefined;
  }
}

export function concludeFailure(call: Call, failure: Failure, doubt: boolean): Ending {
  const { code, delivery, transient, retryAfterMs } = failure;
  const { id } = call;
  const [partial, { message: words, details, content }] = shown(call, sound(failure.partial), {
    message: failure.message,
    details: sound(failure.details),
    content: sound(failure.content),
  });
  const message = cut(words, LONGEST_MESSAGE);
  const writes = call.entry.effect === "write" && call.target?.listing.kind !== "skill";
  const nothingDone = !call.wrote && (!writes || delivery === "unsent" || delivery === "rejected");
  const error: CallError = { code, message, retryable: nothingDone && !doubt && (transient || code === "timeout") };
  if (retryAfterMs !== undefined) error.retryAfterMs = retryAfterMs;
  if (details) error.details = details;
  if (doubt) {
    error.message = `${message.replace(/[^.?!…]$/, "$&.")} The write may have happened, so do not make it again: an admin can resolve ${id}, and toolkernel_status will then say what became of it.`;
    return { outcome: { status: "unknown", id, error }, fate: "held" };
  }
  const extra = partial === undefined ? {} : { partial };
  if (nothingDone && delivery === "unsent")
    return { outcome: { status: "refused", id, error, ...extra }, fate: "freed" };
  const freed = nothingDone && (delivery === "rejected" || call.target?.listing.kind === "skill");
  const fate = freed ? "freed" : nothingDone ? "spent" : "held";
  return { outcome: { status: "failed", id, error, ...extra, ...(content && { content }) }, fate };
}
