// The upstream of the gateway benchmarks: a stdio MCP server of both eras that costs as little as one can.
// `node echo-server.js [tools]` pads its list to that many tools.

import { createInterface } from "node:readline";

const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const text = { type: "string", description: "The text to send back." };
const read = { readOnlyHint: true };
const tools = [
  { name: "echo", description: "Returns its text.", inputSchema: object({ text }), annotations: read },
  {
    name: "large",
    description: "Returns its text, followed by lines of prose up to a size.",
    inputSchema: object({ text, bytes: { type: "integer" } }),
    annotations: read,
  },
  {
    name: "write",
    description: "Stands for a write, and returns its text.",
    inputSchema: object({ text, amount: { type: "number" } }),
  },
];
for (let n = tools.length; n < Number(process.argv[2] ?? 0); n++) {
  tools.push({
    name: `lookup_${n}`,
    description: `Looks up records of kind ${n} that match a query, newest first, and returns one page of them.`,
    inputSchema: object({ query: text, [`limit${n}`]: { type: "integer", minimum: 1, maximum: 100 } }),
    annotations: read,
  });
}

const prose = Array.from({ length: 20_000 }, (_, n) => `Order ${n} of "Acme & Sons" left the depot on time.\n`).join(
  "",
);
const FILL = "<prose>";
const escapedProse = new Map();
const serverInfo = { name: "echo", version: "1" };
const capabilities = { tools: {} };
const cached = { ttlMs: 0, cacheScope: "private" };

const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities, serverInfo }),
  "server/discover": () => ({ supportedVersions: ["2026-07-28"], capabilities, ...cached }),
  ping: () => ({}),
  "tools/list": (_, modern) => ({ tools, ...(modern && cached) }),
  "tools/call": ({ arguments: { text, bytes } }) => ({ content: [{ type: "text", text: bytes ? text + FILL : text }] }),
};

/** Escaping a large text costs more than a gateway spends on it, so each length is escaped once. */
function fill(json, { text, bytes }) {
  const length = bytes - text.length;
  if (!escapedProse.has(length)) escapedProse.set(length, JSON.stringify(prose.slice(0, length)).slice(1, -1));
  return json.split(FILL).join(escapedProse.get(length));
}

let output = "";
function flush() {
  process.stdout.write(output);
  output = "";
}

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const modern = params?._meta?.["io.modelcontextprotocol/protocolVersion"] !== undefined;
  const result = methods[method]?.(params, modern);
  if (result && modern) result.resultType = "complete";
  const error = result ? undefined : { code: -32601, message: "Method not found" };
  if (!output) process.nextTick(flush);
  const json = JSON.stringify({ jsonrpc: "2.0", id, result, error });
  output += `${params?.arguments?.bytes ? fill(json, params.arguments) : json}\n`;
});
