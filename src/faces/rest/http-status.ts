import type { ErrorCode, Outcome } from "../../core/outcome.ts";

// A tool's own error is a 422 and not a 502: many HTTP clients send a request again after any 5xx.
const BY_CODE: Record<ErrorCode, number> = {
  invalid_input: 400,
  over_budget: 402,
  denied: 403,
  rejected: 403,
  not_found: 404,
  key_conflict: 409,
  duplicate: 409,
  cancelled: 409,
  expired: 410,
  too_large: 413,
  tool_error: 422,
  step_failed: 422,
  rate_limited: 429,
  turn_limit: 429,
  crashed: 502,
  invalid_output: 502,
  unavailable: 503,
  timeout: 504,
};

export const OUTCOME_STATUSES = [200, 202, ...new Set(Object.values(BY_CODE))];

export function httpStatus(outcome: Outcome): number {
  if (outcome.status === "ok") return 200;
  if (outcome.status === "pending") return 202;
  const { code } = outcome.error;
  // A 4xx would tell the client that nothing happened.
  if (outcome.status === "unknown") return code === "timeout" ? 504 : 502;
  return outcome.status === "failed" && code === "too_large" ? 502 : BY_CODE[code];
}
