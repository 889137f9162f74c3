// A boundary case: one thing to try on one operator, and what its outcome means.

import type { Outcome } from "../../core/outcome.ts";

export type CaseKind =
  | "required"
  | "optional"
  | "wrong-type"
  | "extra-field"
  | "unicode"
  | "large"
  | "empty"
  | "multiple"
  | "unauthorized"
  | "connection"
  | "rate-limit"
  | "timeout"
  | "cancellation"
  | "retry"
  | "duplicate"
  | "example";

/** `skipped` also covers a case that ran and showed nothing either way. */
export interface Verdict {
  status: "passed" | "failed" | "skipped";
  message?: string;
  /** What was sent, for a case that failed. */
  input?: unknown;
}

export interface Case {
  kind: CaseKind;
  name: string;
  /** Whether it reaches the real tool. The others run against a stand-in with the same contract and settings. */
  live: boolean;
  run(): Promise<Verdict>;
}

export const PASSED: Verdict = { status: "passed" };
export const failed = (message: string, input?: unknown): Verdict => ({ status: "failed", message, input });
export const skipped = (message: string): Verdict => ({ status: "skipped", message });

export const errorOf = (outcome: Outcome) => ("error" in outcome ? outcome.error : undefined);

/** An outcome in a few words. */
export function told(outcome: Outcome): string {
  const error = errorOf(outcome);
  return error ? `${outcome.status} (${error.code}): ${error.message.slice(0, 300)}` : outcome.status;
}
