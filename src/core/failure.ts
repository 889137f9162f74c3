// How an operator says that it did not succeed. The one fact that the kernel cannot find out for itself is how
// far the request got, and that decides whether a write may be sent again and whether its key is freed.

import type { JsonObject } from "./json.ts";
import type { ContentBlock, ErrorCode } from "./outcome.ts";

/**
 * - `unsent`: the request provably never left.
 * - `rejected`: the tool received it and definitely did nothing (a 4xx other than 408 and 409).
 * - `reported`: the tool answered with an error, and may have done part of the work.
 * - `lost`: it was sent and no usable answer came (a broken connection, a crash, a 5xx).
 */
export type Delivery = "unsent" | "rejected" | "reported" | "lost";

export interface FailureOptions {
  /** By default `tool_error`. */
  code?: ErrorCode;
  /** By default `reported`. */
  delivery?: Delivery;
  /** Whether another attempt may succeed. By default, true for `unavailable` and `rate_limited`. */
  transient?: boolean;
  retryAfterMs?: number;
  details?: JsonObject;
  partial?: unknown;
  content?: ContentBlock[];
}

// A user's module may hold another copy of this package, so failures are known by a mark and not by their class.
const FAILURE = Symbol.for("toolkernel.failure");

export class Failure extends Error {
  readonly [FAILURE] = true;
  readonly code: ErrorCode;
  readonly delivery: Delivery;
  readonly transient: boolean;
  readonly retryAfterMs?: number;
  readonly details?: JsonObject;
  readonly partial?: unknown;
  readonly content?: ContentBlock[];

  constructor(message: string, options: FailureOptions = {}) {
    super(message);
    this.code = options.code ?? "tool_error";
    this.delivery = options.delivery ?? "reported";
    this.transient = options.transient ?? (this.code === "unavailable" || this.code === "rate_limited");
    this.retryAfterMs = options.retryAfterMs;
    this.details = options.details;
    this.partial = options.partial;
    this.content = options.content;
  }
}

/** Thrown by a code operator that has done nothing and will not: the call's key and reservation are freed. */
export class Rejection extends Failure {
  constructor(message: string, details?: JsonObject) {
    super(message, { delivery: "rejected", details });
  }
}

/** Nothing was sent, and a later try may fare better. */
export const unavailable = (message: string, retryAfterMs?: number) =>
  new Failure(message, { code: "unavailable", delivery: "unsent", retryAfterMs });

/** Nothing was sent, and only a person can mend the cause, so no retry is spent on it. */
export const unusable = (message: string) =>
  new Failure(message, { code: "unavailable", delivery: "unsent", transient: false });

export function messageOf(thrown: unknown): string {
  const message = (thrown as { message?: unknown } | null | undefined)?.message;
  if (typeof message === "string") return message;
  try {
    return String(thrown);
  } catch {
    return "Something that is not an error was thrown.";
  }
}

const BROKEN_CONNECTION =
  /^(ECONNRESET|ECONNREFUSED|ECONNABORTED|EPIPE|ETIMEDOUT|EAI_AGAIN|UND_ERR_\w*(SOCKET|TIMEOUT))$/;

/** Anything thrown, as a failure. A code operator that lets a network error escape has lost its answer. */
export function toFailure(thrown: unknown): Failure {
  if (typeof thrown !== "object" || thrown === null) return new Failure(String(thrown));
  if (FAILURE in thrown) return thrown as Failure;
  const { code, cause, name } = thrown as { code?: unknown; cause?: { code?: unknown }; name?: unknown };
  if (name === "TimeoutError") return new Failure(messageOf(thrown), { code: "timeout", delivery: "lost" });
  const broken = BROKEN_CONNECTION.test(String(code ?? cause?.code));
  return new Failure(messageOf(thrown), broken ? { code: "unavailable", delivery: "lost" } : {});
}

/** A mistake in the config. `path` leads to the setting, so that the loader can name its file and line. */
export interface Problem {
  path: readonly (string | number)[];
  message: string;
}

/** The config cannot be used. Its message lists every problem with its place and the likely fix. */
export class ConfigError extends Error {
  override readonly name = "ConfigError";
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[], place = (problem: Problem) => problem.path.join(".")) {
    super(problems.map((problem) => [place(problem), problem.message].filter(Boolean).join(": ")).join("\n"));
    this.problems = problems;
  }
}

/** An admin's request that cannot be carried out, such as approving a call that has ended. */
export class RequestError extends Error {
  override readonly name = "RequestError";
  readonly code: "not_found" | "conflict" | "invalid_input" | "denied";

  constructor(code: RequestError["code"], message: string) {
    super(message);
    this.code = code;
  }
}
