// A commit costs far more than a row, so everything that arrives in one turn of the event loop, or while the last
// commit is under way, shares the next one. Only those who asked for durability wait for the disk.

import { ChurnMap } from "../core/churn-map.ts";
import type { Clock } from "../core/clock.ts";
import type { JournalEntry } from "../core/journal.ts";
import { Batch, type StoreTransaction, type Written } from "./batch.ts";
import type { Database } from "./database.ts";

export interface Work {
  space: string;
  /** A transaction, or an entry to append. */
  change: ((tx: StoreTransaction) => unknown) | JournalEntry;
  durable: boolean;
  /** Nobody waits for it, so it can wait a moment for a commit to share. */
  unhurried?: boolean | undefined;
  resolve(value: unknown, touched?: Map<string, string>): void;
  reject(error: unknown): void;
}

/** Keeps one commit, and so the time for which other processes wait, short. */
const MOST_IN_A_COMMIT = 1024;
const UNHURRIED_MS = 5;
const LONELY_AFTER = 4;

export class GroupCommit {
  /** Why the last commit failed, until one succeeds. */
  failure: unknown;
  /** A commit has failed, and none since has held an entry. On a full disk, records may have room that the journal lacks. */
  journalInDoubt = false;
  readonly #database: Database;
  readonly #clock: Clock;
  readonly #queue: Work[] = [];
  readonly #written: Written = new ChurnMap();
  #scheduled = false;
  #lingering: NodeJS.Timeout | undefined;
  /** How many commits in a row have had one caller's work at most. */
  #lonely = 0;

  constructor(database: Database, clock: Clock) {
    this.#database = database;
    this.#clock = clock;
  }

  add(work: Work): void {
    this.#queue.push(work);
    if (this.#scheduled) return;
    if (work.unhurried) this.#lingering ??= setTimeout(this.#schedule, UNHURRIED_MS);
    else this.#schedule();
  }

  readonly #schedule = (): void => {
    clearTimeout(this.#lingering);
    this.#lingering = undefined;
    this.#scheduled = true;
    setImmediate(this.#flush);
  };

  readonly #flush = async (): Promise<void> => {
    const group = this.#queue.splice(0, MOST_IN_A_COMMIT);
    let results: ReturnType<Batch["run"]>[] = [];
    let journals = true;
    try {
      const pending = group.every(({ change }) => typeof change !== "function")
        ? this.#database.append(group.map(({ space, change }) => ({ space, entry: change as JournalEntry })))
        : this.#database.transact((read) => {
            const batch = new Batch(read, this.#clock(), this.#written);
            results = group.map(({ space, change }) =>
              batch.run(space, typeof change === "function" ? change : () => batch.append(change)),
            );
            const changes = batch.changes();
            journals = changes.entries.length > 0;
            return changes;
          });
      if (pending) await pending;
      this.failure = undefined;
      if (journals) this.journalInDoubt = false;
      this.#answer(group, results);
    } catch (error) {
      this.failure = error;
      this.journalInDoubt = true;
      for (const work of group) work.reject(error);
    }
    if (this.#queue.length > 0) setImmediate(this.#flush);
    else this.#scheduled = false;
  };

  #answer(group: Work[], results: ReturnType<Batch["run"]>[]): void {
    let synced: Promise<void> | undefined;
    this.#lonely = group.length > 1 ? 0 : this.#lonely + 1;
    group.forEach((work, index) => {
      const result = results[index];
      if (result && "error" in result) work.reject(result.error);
      else if (!work.durable) work.resolve(result?.value, result?.touched);
      else {
        synced ??= this.#database.sync(this.#lonely > LONELY_AFTER);
        synced.then(() => work.resolve(result?.value, result?.touched), work.reject);
      }
    });
  }
}
