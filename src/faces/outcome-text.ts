// An outcome in words that a model can act on. Every face that talks to a model says the same things.

import { stringifyJson, textOf } from "../core/json.ts";
import type { Ok, Outcome } from "../core/outcome.ts";
import { sentence } from "../core/text/phrases.ts";
import { formatDuration } from "../core/units.ts";

/** A result as text: a string as it is, and anything else as JSON. */
export function dataText({ data }: Ok): string {
  if (data === undefined || data === "") return "The call succeeded and returned nothing.";
  return textOf(data);
}

/** What the caller should know beside the result; empty for most calls. */
export function outcomeNotes({ replayed, servedBy, warnings }: Outcome): string {
  if (!replayed && !servedBy && !warnings) return "";
  const notes = [
    replayed && "This is the outcome of an earlier call with the same key; nothing was run again.",
    servedBy && `Answered by ${servedBy} in place of the tool that was called.`,
    ...(warnings ?? []).map((warning) => `Warning: ${sentence(warning)}`),
  ];
  return notes.filter(Boolean).join("\n");
}

function summary(outcome: Outcome): string {
  if (outcome.status === "ok") return dataText(outcome);
  if (outcome.status === "pending") {
    const { progress, total, message } = outcome.progress ?? {};
    const amount = total === undefined ? progress : `${progress} of ${total}`;
    const reached = progress === undefined ? "" : ` Progress: ${amount}${message ? ` (${message})` : ""}.`;
    return `Pending (${outcome.reason}), not finished: ${sentence(outcome.message)}${reached}\nCall id: ${outcome.id}`;
  }
  const { code, message, retryable, retryAfterMs, details } = outcome.error;
  if (code === "turn_limit") return `Paused, which is no error; this call was not made. ${message}`;
  const verdict = {
    refused: `Refused (${code}), and nothing was sent`,
    failed: `Failed (${code})`,
    unknown: `Outcome unknown (${code}); the write may have happened, so do not simply repeat it`,
  }[outcome.status];
  const partial = outcome.status === "failed" ? outcome.partial : undefined;
  const lines = [
    `${verdict}: ${message}`,
    retryable && `It is safe to try again${retryAfterMs ? ` in ${formatDuration(retryAfterMs)}` : ""}.`,
    details && `Details: ${stringifyJson(details)}`,
    partial !== undefined && `Results so far: ${stringifyJson(partial)}`,
    outcome.status === "unknown" && `Call id: ${outcome.id}`,
  ];
  return lines.filter(Boolean).join("\n");
}

export function outcomeText(outcome: Outcome): string {
  const notes = outcomeNotes(outcome);
  return notes ? `${summary(outcome)}\n${notes}` : summary(outcome);
}
