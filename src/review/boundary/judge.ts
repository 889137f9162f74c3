// What a real tool's answer shows. Made-up ids find nothing, so an error that the tool reports in good order is no
// fault; a crash, a hang, an exception that escaped or a result that breaks the contract always is.

import { isObject, stringifyJson } from "../../core/json.ts";
import type { Outcome } from "../../core/outcome.ts";
import { errorOf, failed, PASSED, skipped, told, type Verdict } from "./case.ts";

const ESCAPED = new RegExp(
  [
    /Traceback \(most recent|\n\s+at .+:\d+|panic: |Internal (server )?error/,
    /\b(Type|Reference|Range|Key|Index|Attribute|Recursion|Unicode\w*)Error\b|\b(NullPointer|NullReference|ClassCast)Exception/,
    /Cannot read propert|Cannot destructure|is not a function|is not iterable|Maximum call stack|maximum recursion/,
    /'NoneType' object|object has no attribute|object is not subscriptable|codec can't|nil pointer/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
);

/** Undefined when the tool answered in good order, whether with a result or with an error. */
export function faultIn(outcome: Outcome, input: unknown): Verdict | undefined {
  const error = errorOf(outcome);
  if (!error) {
    // A write that succeeded is `ok` even when its result breaks the contract, and says so in a warning.
    const warning = outcome.warnings?.find((each) => /schema/i.test(each));
    return warning ? failed(warning, input) : undefined;
  }
  // A budget, a stop or an earlier write that is in doubt has kept it from the tool.
  const heldBack = outcome.status === "refused" && (error.code === "duplicate" || error.details?.rule !== undefined);
  if (heldBack || error.code === "rate_limited" || error.code === "too_large") return skipped(told(outcome));
  if (error.code === "invalid_input") return undefined;
  if (error.code !== "tool_error" || outcome.status === "unknown") return failed(told(outcome), input);
  return ESCAPED.test(error.message) ? failed(`An exception escaped: ${told(outcome)}`, input) : undefined;
}

/** For a valid input. `inspect` may find more in a result. */
export function judgeValid(
  outcome: Outcome,
  input: unknown,
  inspect?: (data: unknown) => Verdict | undefined,
): Verdict {
  const fault = faultIn(outcome, input);
  if (fault) return fault;
  if (outcome.status === "ok") return inspect?.(outcome.data) ?? PASSED;
  return skipped(
    `The tool turned the input down, which shows nothing; a real one can go in review.inputs. ${told(outcome)}`,
  );
}

/** For an input that the contract rules out. */
export function judgeInvalid(outcome: Outcome, input: unknown, what: string): Verdict {
  const took = outcome.status === "ok" || errorOf(outcome)?.code === "invalid_output";
  return took ? failed(`It took ${what}, which its schema rules out.`, input) : (faultIn(outcome, input) ?? PASSED);
}

/** The list in a result: the result itself, or its only array. */
export function listIn(data: unknown): unknown[] | undefined {
  if (Array.isArray(data)) return data;
  const lists = isObject(data) ? Object.values(data).filter(Array.isArray) : [];
  return lists.length === 1 ? lists[0] : undefined;
}

/** Whether the start of the Unicode sample comes back damaged: decoded as Latin-1, replaced, or stripped. */
export const garbles = (data: unknown) =>
  /Zo(?:\ufffd|Ã|\?| {2})|Zoë (?:\ufffd|\?\?| )|Zoë 東京 مرحبا (?:\ufffd|\?)/.test(stringifyJson(data));
