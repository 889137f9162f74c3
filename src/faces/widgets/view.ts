// What a widget shows, worked out from a result. The page and the terminal both draw this, so they agree.

import { isObject, type JsonObject, textOf } from "../../core/json.ts";
import type { Listing } from "../../core/operator.ts";
import type { Status } from "../../core/outcome.ts";
import { WIDGETS } from "../../core/settings.ts";
import { cut } from "../../core/text/phrases.ts";
import { type Item, labelsOf } from "../../kernel/call/items.ts";

export type WidgetKind = (typeof WIDGETS)[number];

/** Everything in it is plain text. `more` counts what was left out of a long list. */
export type WidgetView = { title: string; more: number } & (
  | { kind: "checklist"; items: { label: string; done: boolean; note?: string | undefined }[] }
  | { kind: "confirmation"; fields: { label: string; value: string }[] }
  | { kind: "picker"; options: { label: string; value: string }[] }
  | { kind: "table"; columns: string[]; rows: string[][] }
);

const MOST_ROWS = 200;
const MOST_COLUMNS = 20;
const LONGEST_CELL = 300;
const LISTS = ["results", "items", "options", "rows", "steps"];
const LABELS = ["label", "name", "title", "text", "subject", "id"];
const DONE = /^(true|done|ok|completed?|finished|passed|closed)$/i;

/** Undefined for an operator with no widget, or with one that its source draws. */
export const widgetOf = (listing: Listing | undefined) => WIDGETS.find((kind) => kind === listing?.settings.widget);

const cell = (value: unknown) => cut(textOf(value ?? ""), LONGEST_CELL);

const first = (record: JsonObject, keys: readonly string[]) =>
  keys.map((key) => record[key]).find((value) => value !== undefined && value !== null);

function listIn(data: unknown): unknown[] {
  if (!isObject(data)) return Array.isArray(data) ? data : data === null || data === "" ? [] : [data];
  const holders = [...LISTS.map((key) => data[key]), ...Object.values(data)];
  return holders.find(Array.isArray) ?? [data];
}

export function viewOf(kind: WidgetKind, { name, contract }: Listing, data: unknown): WidgetView {
  const title = cell((isObject(data) && data.title) || contract.extras?.title || name);
  if (kind === "confirmation") {
    const entries = Object.entries(isObject(data) ? data : { result: data }).filter(([key]) => key !== "title");
    const fields = entries.slice(0, MOST_ROWS).map(([label, value]) => ({ label: cell(label), value: cell(value) }));
    return { kind, title, fields, more: entries.length - fields.length };
  }
  const list = listIn(data);
  const records = list.slice(0, MOST_ROWS).map((each): JsonObject => (isObject(each) ? each : { value: each }));
  const common = { title, more: list.length - records.length };
  const labelOf = (record: JsonObject) => cell(first(record, LABELS) ?? Object.values(record)[0]);
  if (kind === "checklist") {
    const items = records.map((record) => ({
      label: labelOf(record),
      done: DONE.test(cell(first(record, ["done", "checked", "completed", "state", "status"]))),
      note: cell(first(record, ["note", "reason"])) || undefined,
    }));
    return { kind, ...common, items };
  }
  if (kind === "picker") {
    const options = records.map((record) => ({
      label: labelOf(record),
      value: cell(first(record, ["value", "id"])) || labelOf(record),
    }));
    return { kind, ...common, options };
  }
  const keys = [...new Set(records.flatMap((record) => Object.keys(record)))].slice(0, MOST_COLUMNS);
  return { kind, ...common, columns: keys.map(cell), rows: records.map((row) => keys.map((key) => cell(row[key]))) };
}

/** One view in place of a widget for each of a tool's calls. */
export function summaryOf(name: string, calls: readonly (Item & { status: Status })[]): WidgetView {
  const labels = labelsOf(calls);
  const items = calls.slice(0, MOST_ROWS).map(({ status }, at) => ({
    label: labels[at] || `Call ${at + 1}`,
    done: status === "ok",
    note: status === "ok" ? undefined : status,
  }));
  const succeeded = calls.filter(({ status }) => status === "ok").length;
  const title = `${name}: ${succeeded} of ${calls.length} calls succeeded`;
  return { kind: "checklist", title, items, more: calls.length - items.length };
}
