import type { JsonObject } from "./json.ts";

export const ERROR_CODES = [
  "not_found",
  "denied",
  "invalid_input",
  "key_conflict",
  "duplicate",
  "over_budget",
  "rate_limited",
  "unavailable",
  "timeout",
  "cancelled",
  "crashed",
  "tool_error",
  "invalid_output",
  "too_large",
  "turn_limit",
  "rejected",
  "expired",
  "step_failed",
] as const;
export type ErrorCode = (typeof ERROR_CODES)[number];

export interface CallError {
  code: ErrorCode;
  /** What happened, and what to do next. */
  message: string;
  /** Whether the same call, made again later, is safe and may succeed. */
  retryable: boolean;
  retryAfterMs?: number;
  /** The tool's own status, words and request id, or the rule that refused. */
  details?: JsonObject;
}

/** An MCP content block: text, image, audio, resource or resource_link. */
export interface ContentBlock extends JsonObject {
  type: string;
  text?: string;
}

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

interface Answer {
  id: string;
  /** An earlier call's outcome, given again for the same key. */
  replayed?: true;
  /** The fallback or cheaper operator that answered in place of the one that was called. */
  servedBy?: string;
  warnings?: string[];
}

export interface Ok<Data = unknown> extends Answer {
  status: "ok";
  data: Data;
  empty: boolean;
  durationMs: number;
  /** The tool's own content blocks, where it has them. */
  content?: ContentBlock[];
  /** With `content`: `data` is the tool's structured content, and was not read from its text. */
  structured?: true;
  /** The `_meta` of an MCP tool's result. */
  meta?: JsonObject;
  /** What the write made or changed, by `idempotency.resource`. */
  resource?: string;
  /** The result was past the size limit. It is whole in the store, and can be read in pages. */
  cut?: { bytes: number; pages: number };
}

export interface Pending extends Answer {
  status: "pending";
  reason: "approval" | "running" | "deferred" | "paused";
  message: string;
  progress?: Progress;
}

/** Nothing was sent. */
export interface Refused extends Answer {
  status: "refused";
  error: CallError;
  /** What a skill had read before one of its steps was refused. */
  partial?: unknown;
}

export interface Failed extends Answer {
  status: "failed";
  error: CallError;
  partial?: unknown;
  /** The content blocks of the tool's own error. */
  content?: ContentBlock[];
}

/** A write that may have happened. */
export interface Unknown extends Answer {
  status: "unknown";
  error: CallError;
}

export type Outcome<Data = unknown> = Ok<Data> | Pending | Refused | Failed | Unknown;
export type Status = Outcome["status"];

export function refused(id: string, code: ErrorCode, message: string, more?: Partial<CallError>): Refused {
  return { status: "refused", id, error: { code, message, retryable: false, ...more } };
}
