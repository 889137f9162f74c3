// What the journal may show of an input, a result or an error: short, scrubbed and masked.

import { textOf } from "../../core/json.ts";
import { CREDENTIAL_NAMES } from "../../core/redaction/credentials.ts";
import { Fields, hideValues } from "../../core/redaction/fields.ts";
import { REDACTED } from "../../core/redaction/needles.ts";
import type { Call, Family } from "./call.ts";

const PREVIEW = 256;
/** Enough that no secret which begins in the preview is cut before it can be recognised. */
const SCANNED = PREVIEW + 200_000;
const MOST_HIDDEN = 512;

const SENSITIVE = CREDENTIAL_NAMES.field;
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

/** Masks `value`, and remembers what it hid, so that no other text of this family of calls shows it. */
export function hide(family: Family, fields: Fields | undefined, value: unknown): unknown {
  if (!fields) return value;
  const found: string[] = [];
  const shown = fields.mask(value, found);
  if (found.length > 0) {
    family.hidden = [...new Set([...found.slice(0, MOST_HIDDEN / 2), ...family.hidden])].slice(0, MOST_HIDDEN);
  }
  return shown;
}

/** The paths of all that is kept out of the call's entry, for one that answers in its place. */
export const maskOf = ({ mask = [], target }: Call) => [...mask, ...(target?.hidden ?? [])];

export function masked(call: Call, value: unknown): unknown {
  return hide(call.family, call.mask?.length ? new Fields(maskOf(call)) : call.target?.mask, value);
}

/** `text` is `value` as JSON, or as it is when it is a string. */
export function previewOf(call: Call, value: unknown, text: string, scrubbed: boolean): string {
  const shown = masked(call, value);
  const whole = shown === value ? text : textOf(shown);
  return shorten(call, scrubbed ? whole : call.runtime.scrubber.text(whole.slice(0, SCANNED)));
}
