// Calls that need attention, and when. A wake is a record, so it is set in the transaction that makes a call wait, and
// is claimed once, by the transaction that deletes it.

import { table } from "../core/records.ts";

export interface Wake {
  call: string;
  /** Absent when it is due at once. */
  at?: number;
  /** While this process lives, others leave its wakes to it. */
  owner: string;
  /** A process that cannot take one wake of a lane could not take the rest either, whoever made them. */
  lane: string;
}

/** Ids sort by time. */
export const wakes = table<Wake>("wake");

/** That a wake has been seen to, or else what it was left for. Then it is offered again, here or to another process. */
export type Verdict = "taken" | "owner" | "lane";

export type TakeWake = (id: string) => Promise<Verdict>;

/** Offers each wake to one process when it is due. */
export interface WakeQueue {
  /** False while it is starting, or starting again. */
  readonly running: boolean;
  /** Returns a function that stops listening. */
  listen(space: string, take: TakeWake, onFault: (error: unknown) => void): () => void;
}
