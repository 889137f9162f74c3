// A widget as plain text, for terminals.

import type { WidgetView } from "./view.ts";

const WIDEST = 40;

/** A value stays on its line, so that it cannot pass for another row. */
const line = (text: string) => text.replace(/\s+/g, " ");

function aligned(rows: readonly (readonly string[])[]): string[] {
  const lines = rows.map((row) => row.map(line));
  const widths = (lines[0] ?? []).map((_, at) =>
    Math.min(WIDEST, Math.max(...lines.map((row) => row[at]?.length ?? 0))),
  );
  return lines.map((row) => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join("  "));
}

function body(view: WidgetView): string[] {
  switch (view.kind) {
    case "checklist":
      return view.items.map(({ label, done, note }) =>
        line(`[${done ? "x" : " "}] ${label}${note ? ` (${note})` : ""}`),
      );
    case "confirmation":
      return aligned(view.fields.map(({ label, value }) => [`${label}:`, value]));
    case "picker":
      return view.options.map(({ label, value }, at) =>
        line(`${at + 1}. ${label}${value === label ? "" : ` (${value})`}`),
      );
    case "table":
      return view.rows.length > 0 ? aligned([view.columns, ...view.rows]) : [];
  }
}

export function widgetText(view: WidgetView): string {
  const lines = [...body(view), ...(view.more > 0 ? [`and ${view.more} more`] : [])];
  return [line(view.title), ...(lines.length > 0 ? lines : ["(nothing)"]).map((each) => `  ${each}`.trimEnd())].join(
    "\n",
  );
}
