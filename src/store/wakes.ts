// Calls that need attention, and when. A wake is a record, so it is set in the transaction that makes a call wait, and
// is claimed once, by the transaction that deletes it.

import { table } from "../core/records.ts";

export interface Wake {
  call: string;
  /** Absent when it is due at once. */
  at?: number;
  /** A process that leaves one wake of a lane to others would leave the rest too. */
  lane: string;
}

/** Ids sort by time. */
export const wakes = table<Wake>("wake");

/** Resolves to whether the wake has been seen to. If not, it is offered again, here or to another process. */
export type TakeWake = (id: string) => Promise<boolean>;

/** Offers each wake to one process when it is due. */
export interface WakeQueue {
  /** False while it is starting, or starting again. */
  readonly running: boolean;
  /** Returns a function that stops listening. */
  listen(space: string, take: TakeWake, onFault: (error: unknown) => void): () => void;
}
