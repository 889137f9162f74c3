// Results as Markdown, ready for the docs.

export const figure = (value, digits = 3) => {
  if (typeof value !== "number") return String(value ?? "");
  return value.toLocaleString(
    "en-US",
    value >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits },
  );
};

/** `rows` is `{ name: { metric: value } }`, and `columns` is `{ metric: heading }`. */
export function printTable(title, rows, columns) {
  const head = [title, ...Object.values(columns)];
  const body = Object.entries(rows).map(([name, row]) => [
    name,
    ...Object.keys(columns).map((key) => figure(row[key])),
  ]);
  const widths = head.map((_, at) => Math.max(3, ...[head, ...body].map((cells) => cells[at].length)));
  const rule = widths.map((width, at) => (at === 0 ? "-".repeat(width) : `${"-".repeat(width - 1)}:`));
  const pad = (cell, at) => (at === 0 ? cell.padEnd(widths[at]) : cell.padStart(widths[at]));
  console.log(`\n${[head, rule, ...body].map((cells) => `| ${cells.map(pad).join(" | ")} |`).join("\n")}\n`);
}

/** `ratio` is how many times better toolkernel did than what it is compared with. */
export function printTarget(what, ratio, atLeast) {
  console.log(`${ratio >= atLeast ? "met  " : "SHORT"} ${what}: ${ratio.toFixed(2)}x (target ${atLeast}x)`);
}
