// MCP's own words. The face speaks the protocol itself: the SDK's machinery for each request costs several times what
// a governed call does, it is slow to load, and it rounds long numbers. Its clients and the conformance suite test this.

import { isObject, type JsonObject } from "../../core/json.ts";
import { version } from "../../core/version.ts";

/** Revisions with a handshake and sessions, newest first. */
export const SESSION_VERSIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"] as const;
/** The revision in which each request stands alone. */
export const STATELESS_VERSION = "2026-07-28";

export const VERSION_KEY = "io.modelcontextprotocol/protocolVersion";
export const CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities";
export const LOG_LEVEL_KEY = "io.modelcontextprotocol/logLevel";
export const SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo";
export const TASKS_EXTENSION = "io.modelcontextprotocol/tasks";

export const LOG_LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;
export const RESOURCE_NOT_FOUND = -32002;
export const HEADER_MISMATCH = -32020;
export const MISSING_CAPABILITY = -32021;
export const UNSUPPORTED_VERSION = -32022;
export const URL_ELICITATION_REQUIRED = -32042;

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
