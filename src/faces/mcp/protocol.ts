// MCP's own words. The face speaks the protocol itself: the SDK's machinery for each request costs several times what
// a governed call does, it is slow to load, and it rounds long numbers. Its clients and the conformance suite test this.

import { isObject, type JsonObject } from "../../core/json.ts";
import { INVALID_PARAMS, MISSING_CAPABILITY } from "../../core/mcp-words.ts";
import { version } from "../../core/version.ts";

export const LOG_LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/** How long calls in flight may go on once the server has been told to stop. */
export const STOP_GRACE_MS = 10_000;
/** Notifications are dropped while this much is waiting for a client that does not read. */
export const BACKLOG_BYTES = 4_000_000;

export const serverInfo = {
  name: "toolkernel",
  version,
};

/** What an agent sees depends on its token, and may change at any time. */
export const UNCACHED = { ttlMs: 0, cacheScope: "private" };

export type RequestId = string | number;

export class RpcError extends Error {
  readonly code: number;
  readonly data: unknown;
  /** The HTTP status, which is 200 unless the protocol names another. */
  readonly status: number;

  constructor(code: number, message: string, { data, status = 200 }: { data?: unknown; status?: number } = {}) {
    super(message);
    this.code = code;
    this.data = data;
    this.status = status;
  }
}

export const invalidParams = (message: string) => new RpcError(INVALID_PARAMS, message);

export function missingCapability(requiredCapabilities: JsonObject): RpcError {
  const message = `The client has not declared the capability ${JSON.stringify(requiredCapabilities)}.`;
  return new RpcError(MISSING_CAPABILITY, message, { data: { requiredCapabilities }, status: 400 });
}

/** `id` is JSON text. */
export function errorMessage(id: string, { code, message, data }: RpcError): string {
  return `{"jsonrpc":"2.0","id":${id},"error":${JSON.stringify({ code, message, data })}}`;
}

export function textParam(params: JsonObject, name: string): string {
  const value = params[name];
  if (typeof value !== "string") throw invalidParams(`params.${name} must be a string.`);
  return value;
}

/** An empty object when it is left out. */
export function objectParam(params: JsonObject, name: string): JsonObject {
  const value = params[name] ?? {};
  if (!isObject(value)) throw invalidParams(`params.${name} must be an object.`);
  return value;
}

/** The capability that a client lacks for a request from the server, if any. */
export function capabilityLacking(declared: JsonObject, method: string, params: JsonObject): JsonObject | undefined {
  const name = method.slice(0, method.indexOf("/"));
  const offered = declared[name];
  if (!isObject(offered)) return { [name]: {} };
  if (name === "sampling") return params.tools && !offered.tools ? { sampling: { tools: {} } } : undefined;
  if (name !== "elicitation") return undefined;
  if (params.mode === "url") return offered.url ? undefined : { elicitation: { url: {} } };
  // A client that names no mode takes forms.
  return offered.form || !offered.url ? undefined : { elicitation: { form: {} } };
}
