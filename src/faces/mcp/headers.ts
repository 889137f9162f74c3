// A 2026 request repeats parts of its body in headers, for proxies to route on. They must agree, or a proxy would
// judge one request while the server ran another.

import type { IncomingHttpHeaders } from "node:http";
import { type JsonObject, valueAt } from "../../core/json.ts";
import { markedArguments } from "../../core/mcp-headers.ts";
import { HEADER_MISMATCH } from "../../core/mcp-words.ts";
import type { Exchange } from "./exchange.ts";
import { RpcError } from "./protocol.ts";

const NAMED_BY = new Map([
  ["tools/call", "name"],
  ["prompts/get", "name"],
  ["resources/read", "uri"],
  ["tasks/get", "taskId"],
  ["tasks/update", "taskId"],
  ["tasks/cancel", "taskId"],
]);

const markedBySchema = new WeakMap<JsonObject, Map<string, string[]>>();

function markedIn(schema: JsonObject): Map<string, string[]> {
  let marked = markedBySchema.get(schema);
  if (!marked) {
    try {
      marked = markedArguments(schema);
    } catch {
      // No client sends headers for marks that break the protocol's rules.
      marked = new Map();
    }
    markedBySchema.set(schema, marked);
  }
  return marked;
}

function agrees(header: string, value: unknown): boolean {
  const encoded = header.startsWith("=?base64?") && header.endsWith("?=");
  if (encoded) return header.slice(9, -2) === Buffer.from(String(value)).toString("base64");
  if (typeof value === "number") return /^-?\d+(\.\d+)?$/.test(header) && Number(header) === value;
  return header === String(value) && /^[\t -~]*$/.test(header);
}

function expectHeader(headers: IncomingHttpHeaders, name: string, value: unknown): void {
  const header = headers[name];
  if (typeof header === "string" && agrees(header, value)) return;
  const problem = header === undefined ? "is missing" : "does not agree with the request's body";
  throw new RpcError(HEADER_MISMATCH, `The ${name} header ${problem}.`, { status: 400 });
}

export function checkHeaders({ method, params, version, caller }: Exchange, headers: IncomingHttpHeaders): void {
  expectHeader(headers, "mcp-protocol-version", version);
  expectHeader(headers, "mcp-method", method);
  const field = NAMED_BY.get(method);
  const name = field && params[field];
  if (typeof name !== "string") return;
  expectHeader(headers, "mcp-name", name);

  const schema = method === "tools/call" && caller.agent.describe(name)?.contract.input;
  if (!schema) return;
  for (const [header, path] of markedIn(schema)) {
    const value = valueAt(params.arguments, path);
    if ((value !== undefined && value !== null) || header in headers) expectHeader(headers, header, value);
  }
}
