// Values that arrive as text, in a query string or on the command line, and mean the same in both.

import * as z from "zod";
import { priority } from "../core/settings.ts";
import { duration } from "../core/units.ts";

const text = z.string().min(1).max(256);

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER) {
  const range = most === Number.MAX_SAFE_INTEGER ? `${least} or more` : `${least} to ${most}`;
  const error = `expected a whole number, ${range}`;
  const read = (value: unknown) => (typeof value === "string" && /^\d+$/.test(value) ? Number(value) : value);
  return z.preprocess(read, z.int(error).min(least, error).max(most, error));
}

const isoMoment = z.union([z.iso.date(), z.iso.datetime({ offset: true })]);

const moment = z
  .string()
  .transform((value, context) => {
    if (/^\d{10,}$/.test(value)) return Number(value);
    // A space stands for the T as `log` prints a time, or for the + of an offset as a query string delivers it.
    const iso = value.replace(/^(.{10}) /, "$1T").replace(" ", "+");
    if (isoMoment.safeParse(iso).success) return Date.parse(iso);
    const ago = duration.safeParse(value);
    if (ago.success) return Date.now() - ago.data;
    context.addIssue(
      "expected how long ago (15m, 2d), a date (2026-03-01), or a time with its zone (2026-03-01T09:30:00Z)",
    );
    return z.NEVER;
  })
  .describe("An ISO 8601 date or time, milliseconds since the epoch, or how long ago, such as 15m.");

export const journalFilter = z
  .strictObject({
    agent: text,
    operator: text,
    status: z.enum(["ok", "pending", "refused", "failed", "unknown"]),
    resource: text,
    parent: text,
    conversation: text,
    since: moment,
    until: moment,
    before: text.describe("Only calls that began before the one with this id."),
    after: text.describe("Only calls that began after the one with this id."),
    order: z.enum(["newest", "oldest"]),
    limit: wholeNumber(1, 1000),
  })
  .partial();

export const exportFormat = z.enum(["jsonl", "csv"]);

export const callParameters = z
  .strictObject({
    version: wholeNumber(1).describe("Which version of a skill to run."),
    priority: priority.describe("Lowers the operator's priority."),
    timeout: duration.describe("The caller's deadline, such as 10s."),
    conversation: text.describe("Groups calls in the journal, and holds a plan's progress."),
  })
  .partial();

/** What is wrong, field by field. `label` says how the user would write a field's name. */
export function describeProblems(error: z.ZodError, label = (field: string) => field): string {
  return error.issues
    .map(({ path, message }) => (path.length ? `${label(path.join("."))}: ` : "") + message)
    .join("; ");
}
