// The built-in widgets as MCP Apps resources. A page draws the view that comes in a result's `_meta`, loads nothing,
// and sets text only as text.

import type { JsonObject } from "../../core/json.ts";
import type { Listing } from "../../core/operator.ts";
import { WIDGETS } from "../../core/settings.ts";
import { version } from "../../core/version.ts";
import { type WidgetKind, widgetOf } from "./view.ts";

export const VIEW_KEY = "toolkernel/widget";

const uriOf = (kind: WidgetKind) => `ui://toolkernel/${kind}`;

const STYLE = `
:root { color-scheme: light dark; --line: var(--color-border-primary, #8884); }
body { margin: 0; font: 14px/1.45 var(--font-sans, system-ui, sans-serif); color: var(--color-text-primary, CanvasText); }
main { padding: 12px; overflow-x: auto; overflow-wrap: anywhere; }
main:empty { padding: 0; }
h1, summary { margin: 0 0 8px; font-size: 1em; font-weight: 600; }
ul { margin: 0; padding: 0; list-style: none; display: grid; gap: 4px; }
small, dt { opacity: 0.7; }
dl { margin: 0; display: grid; grid-template-columns: auto 1fr; gap: 4px 16px; }
dd { margin: 0; }
table { border-collapse: collapse; width: 100%; }
th, td { padding: 4px 8px; border-bottom: 1px solid var(--line); text-align: start; }
button { width: 100%; padding: 8px; border: 1px solid var(--line); border-radius: 6px; background: none; color: inherit; font: inherit; text-align: start; cursor: pointer; }
button[aria-pressed="true"] { outline: 2px solid; }`;

const SCRIPT = `
const main = document.querySelector("main");
let lastId = 0;
const post = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
const make = (tag, children = [], properties = {}) => {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...[children].flat());
  return node;
};
const pick = ({ value }) => ({ currentTarget }) => {
  for (const button of main.querySelectorAll("button")) button.setAttribute("aria-pressed", button === currentTarget);
  const text = "I pick " + JSON.stringify(value) + ".";
  post({ id: ++lastId, method: "ui/message", params: { role: "user", content: [{ type: "text", text }] } });
};
const bodies = {
  checklist: ({ items }) => make("ul", items.map(({ label, done, note }) => make("li", make("label", [
    make("input", [], { type: "checkbox", checked: done, disabled: true }), " " + label + " ", make("small", note ?? "")])))),
  confirmation: ({ fields }) => make("dl", fields.flatMap(({ label, value }) => [make("dt", label), make("dd", value)])),
  picker: ({ options }) => make("ul", options.map((option) => make("li", make("button",
    [option.label + " ", make("small", option.value === option.label ? "" : option.value)], { onclick: pick(option) })))),
  table: ({ columns, rows }) => make("table", [
    make("thead", make("tr", columns.map((column) => make("th", column)))),
    make("tbody", rows.map((row) => make("tr", row.map((cell) => make("td", cell)))))]),
};
function draw(view) {
  if (!view) return main.replaceChildren();
  const body = [bodies[view.kind](view), make("small", view.more ? "and " + view.more + " more" : "")];
  main.replaceChildren(...(view.folded ? [make("details", [make("summary", view.title), ...body])] : [make("h1", view.title), ...body]));
}
function dress({ theme, styles } = {}) {
  const { style } = document.documentElement;
  if (theme) style.colorScheme = theme;
  for (const [name, value] of Object.entries(styles?.variables ?? {})) if (value) style.setProperty(name, value);
}
addEventListener("message", ({ source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  const { id, method, params, result } = data;
  if (method === "ui/notifications/tool-result") draw(params._meta?.["${VIEW_KEY}"]);
  else if (method === "ui/notifications/host-context-changed") dress(params);
  else if (method && id !== undefined) post({ id, result: {} });
  else if (id === 0 && result) {
    dress(result.hostContext);
    post({ method: "ui/notifications/initialized", params: {} });
    new ResizeObserver(() => post({ method: "ui/notifications/size-changed", params: { height: Math.ceil(main.offsetHeight) } })).observe(main);
  }
});
post({ id: 0, method: "ui/initialize", params: { protocolVersion: "2026-01-26", appInfo: { name: "toolkernel", version: "${version}" }, appCapabilities: {} } });`;

/** The `ui://` resource that shows an operator's results: the config's, or else its source's. */
export function widgetUri(listing: Listing): string | undefined {
  const kind = widgetOf(listing);
  if (kind) return uriOf(kind);
  const meta = (listing.contract.extras?._meta ?? {}) as { ui?: JsonObject; "ui/resourceUri"?: unknown };
  const uri = listing.settings.widget ?? meta.ui?.resourceUri ?? meta["ui/resourceUri"];
  return typeof uri === "string" ? uri : undefined;
}

export const widgetResource = (kind: WidgetKind) => ({
  uri: uriOf(kind),
  name: `toolkernel ${kind}`,
  mimeType: "text/html;profile=mcp-app",
});

/** Undefined for a URI that is not a built-in widget's. */
export function widgetPage(uri: string) {
  const kind = WIDGETS.find((each) => uriOf(each) === uri);
  if (!kind) return undefined;
  const head = `<meta charset="utf-8"><title>${kind}</title><style>${STYLE}</style>`;
  const text = `<!doctype html><html lang="en"><head>${head}</head><body><main></main><script>${SCRIPT}</script></body></html>`;
  return { uri, mimeType: widgetResource(kind).mimeType, text };
}
