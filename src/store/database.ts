// All that the store needs from a database. It moves rows and decides nothing: keys, budgets and jobs are written
// once, above it, as functions from the rows that they read to the rows that they change.

import type { JournalEntry, JournalFilter } from "../core/journal.ts";
import type { Range } from "../core/records.ts";
import type { WakeQueue } from "./wakes.ts";

export interface RecordChange {
  space: string;
  table: string;
  id: string;
  /** JSON, or undefined to delete the record. */
  value: string | undefined;
  expiresAt: number | undefined;
}

export interface Changes {
  records: RecordChange[];
  /** In order: a later entry for the same call replaces an earlier one. One that is only `appended` need not. */
  entries: { space: string; entry: JournalEntry; appended?: true }[];
}

export type ReadRecord = (space: string, table: string, id: string, now: number) => string | undefined;

export type JournalQuery = Pick<
  JournalFilter,
  "agent" | "operator" | "status" | "resource" | "parent" | "conversation" | "before" | "after" | "order"
>;

export interface Database {
  /** Without one, each process looks for the wakes that are due. */
  readonly queue?: WakeQueue;
  /** Calls `decide` while no other process can write, and commits what it returns. It may be called again. */
  transact(decide: (read: ReadRecord) => Changes): void | Promise<void>;
  /** Commits journal entries that depend on nothing and replace none. It may return a promise. */
  append(entries: Changes["entries"]): unknown;
  /** Resolves once all that has been committed would survive a power cut. `alone`: nobody else is waiting. */
  sync(alone: boolean): Promise<void>;
  get(space: string, table: string, id: string, now: number): Promise<string | undefined>;
  list(space: string, table: string, range: Range, now: number): Promise<{ id: string; value: string }[]>;
  entry(space: string, id: string): Promise<JournalEntry | undefined>;
  entries(space: string, query: JournalQuery, limit: number): Promise<JournalEntry[]>;
  /** Stops counting at `limit`. */
  count(space: string, query: JournalQuery, limit: number): Promise<number>;
  /** Entries in the order in which they were last written. With no cursor: none, and the cursor of the present. */
  changes(
    space: string,
    cursor: number | undefined,
    limit: number,
  ): Promise<{ results: JournalEntry[]; cursor: number }>;
  /** Deletes up to `limit` expired records, and as many ended calls with ids below `before`. Says if more remain. */
  prune(space: string, before: string, now: number, limit: number): Promise<boolean>;
  close(): Promise<void>;
}
