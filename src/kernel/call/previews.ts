// What the journal may show of an input, a result or an error: short, scrubbed and masked.

import { stringifyJson } from "../../core/json.ts";
import { hideValues } from "../../core/redaction/fields.ts";
import { REDACTED } from "../../core/redaction/needles.ts";
import type { Call } from "./call.ts";

const PREVIEW = 256;
/** Enough that no secret which begins in the preview is cut before it can be recognised. */
const SCANNED = PREVIEW + 200_000;
const MOST_HIDDEN = 512;

const SENSITIVE = /pass(?:word|wd|phrase)|secret|token|(?:api|private|access)[-_]?key|authorization|cookie|cvv|cvc/i;
/** A text field with such a name, also in JSON that is itself inside a string, and also when the cut leaves it open. */
const SENSITIVE_FIELD = new RegExp(
  `((?:${SENSITIVE.source})\\\\*"\\s*:\\s*(\\\\*)")(?:(?!\\2")(?:\\2\\\\(?:\\2["\\\\]|.)|.))*`,
  "gi",
);

export function shorten({ family }: Call, text: string, length = PREVIEW): string {
  const hidden = family.hidden.length > 0 ? hideValues(text.slice(0, length * 16), family.hidden) : text;
  // Joining makes a copy: a slice would keep the whole of a large payload alive.
  const short = hidden.length > length ? [hidden.slice(0, length).toWellFormed(), "…"].join("") : hidden;
  return SENSITIVE.test(short) ? short.replace(SENSITIVE_FIELD, `$1${REDACTED}`) : short;
}

/** Remembers the values of masked fields, so that no other text of this call or its family shows them. */
export function masked(call: Call, value: unknown): unknown {
  const found: string[] = [];
  const shown = call.target?.mask?.mask(value, found) ?? value;
  if (found.length > 0)
    call.family.hidden = [...found.slice(0, MOST_HIDDEN / 2), ...call.family.hidden].slice(0, MOST_HIDDEN);
  return shown;
}

/** `text` is `value` as JSON, or as it is when it is a string. */
export function previewOf(call: Call, value: unknown, text: string, scrubbed: boolean): string {
  const shown = call.target?.mask ? masked(call, value) : value;
  const whole = shown === value ? text : typeof shown === "string" ? shown : stringifyJson(shown);
  return shorten(call, scrubbed ? whole : call.runtime.scrubber.text(whole.slice(0, SCANNED)));
}
