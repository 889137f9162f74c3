// What the journal holds of a call. Whole payloads are never here.

import type { ErrorCode, Status } from "./outcome.ts";
import type { Effect } from "./settings.ts";

export interface JournalEvent {
  at: number;
  /** Such as `retry`, `fallback`, `cheaper`, `deferred`, `batched`, `approval`, `approved`, `resolved`, `adopted`. */
  type: string;
  message: string;
  /** The admin who decided. */
  by?: string;
}

export interface JournalEntry {
  /** Ids sort by the time at which the call began. */
  id: string;
  at: number;
  /** The configured agent; for a worker, its root. */
  agent: string;
  worker?: string;
  operator: string;
  effect?: Effect;
  status: Status;
  /** Why a pending call waits. */
  reason?: "approval" | "running" | "deferred" | "paused";
  error?: { code: ErrorCode; message: string; details?: string };
  durationMs?: number;
  attempts: number;
  inputHash?: string;
  outputHash?: string;
  /** Short previews, scrubbed and masked. */
  input?: string;
  output?: string;
  empty?: true;
  resource?: string;
  /** The call that this one is a step or a fallback of. */
  parent?: string;
  step?: string;
  version?: number;
  conversation?: string;
  /** The earlier call whose outcome answered this one. */
  replayOf?: string;
  servedBy?: string;
  /** What it was charged, by unit, as decimal text. */
  cost?: Record<string, string>;
  warnings?: string[];
  events?: JournalEvent[];
}

export interface JournalFilter {
  agent?: string;
  operator?: string;
  status?: Status;
  resource?: string;
  parent?: string;
  conversation?: string;
  /** Milliseconds since the epoch, of the call's start. */
  since?: number;
  until?: number;
  /** Call ids, both exclusive: for paging. */
  before?: string;
  after?: string;
  /** By default `newest`. */
  order?: "newest" | "oldest";
  /** By default 50, and at most 1,000. */
  limit?: number;
}

export interface JournalPage {
  results: JournalEntry[];
  /** How many match. Counting stops at 1,000, and `totalIsFloor` then says so. */
  total: number;
  totalIsFloor?: true;
  /** The `before` (or, oldest first, the `after`) of the next page. */
  next?: string;
}
