// The journal as a stream of text, oldest first. One page is in memory at a time, and calls go on between pages.

import { setImmediate as nextTurn } from "node:timers/promises";
import type { JournalEntry, JournalFilter } from "../core/journal.ts";
import type { Space } from "../kernel/api.ts";

export const EXPORT_TYPES = { jsonl: "application/x-ndjson", csv: "text/csv" };
export type ExportFormat = keyof typeof EXPORT_TYPES;

const PAGE = 500;

/** Where a formula could start: at the front, or where a spreadsheet that splits at `;` or a tab would begin a cell. */
const FORMULA = /(^|[;\t\r\n])(?=[ "]{0,64}[=+\-@＝＋－＠])/g;
/** What would be turned into a number, a date or a truth value, or has its real start further on. */
const CONVERTED = /^[\s'"]|^[\d.$(][\d\s.,:/%$()eE+-]*$|^(true|false)$/i;

function textCell(text = ""): string {
  const guarded = text.replace(FORMULA, "$1'");
  return `"${(CONVERTED.test(text) ? `'${guarded}` : guarded).replaceAll('"', '""')}"`;
}

const text = (read: (entry: JournalEntry) => string | undefined) => (entry: JournalEntry) => textCell(read(entry));
const json = (name: "cost" | "warnings" | "events") => text((entry) => entry[name] && JSON.stringify(entry[name]));

/** New columns go at the end. */
const COLUMNS: Record<string, (entry: JournalEntry) => string | number | undefined> = {
  id: text(({ id }) => id),
  at: ({ at }) => new Date(at).toISOString(),
  agent: text(({ agent }) => agent),
  worker: text(({ worker }) => worker),
  operator: text(({ operator }) => operator),
  effect: ({ effect }) => effect,
  status: ({ status }) => status,
  reason: ({ reason }) => reason,
  errorCode: ({ error }) => error?.code,
  errorMessage: text(({ error }) => error?.message),
  durationMs: ({ durationMs }) => durationMs,
  attempts: ({ attempts }) => attempts,
  input: text(({ input }) => input),
  output: text(({ output }) => output),
  resource: text(({ resource }) => resource),
  parent: text(({ parent }) => parent),
  step: text(({ step }) => step),
  version: ({ version }) => version,
  conversation: text(({ conversation }) => conversation),
  replayOf: text(({ replayOf }) => replayOf),
  servedBy: text(({ servedBy }) => servedBy),
  cost: json("cost"),
  warnings: json("warnings"),
  events: json("events"),
};
const cells = Object.values(COLUMNS);

const LINES: Record<ExportFormat, (entry: JournalEntry) => string> = {
  jsonl: (entry) => `${JSON.stringify(entry)}\n`,
  csv: (entry) => `${cells.map((cell) => cell(entry)).join(",")}\r\n`,
};

/** The calls that match and had begun when it was asked for. */
export async function* exportJournal(
  space: Space,
  format: ExportFormat,
  filter: Omit<JournalFilter, "order" | "limit">,
): AsyncGenerator<string> {
  const [newest] = (await space.calls({ ...filter, order: "newest", limit: 1 })).results;
  // Excel reads a file as UTF-8 only if it begins with a byte order mark.
  if (format === "csv") yield `\ufeff${Object.keys(COLUMNS).join(",")}\r\n`;
  for (let after = filter.after; newest; await nextTurn()) {
    const { results, next } = await space.calls({ ...filter, after, order: "oldest", limit: PAGE });
    const wanted = results.filter(({ id }) => id <= newest.id);
    yield wanted.map(LINES[format]).join("");
    if (next === undefined || next >= newest.id) return;
    after = next;
  }
}
