// One Space's view of the store. It has no way to name another Space's rows.

import type { Clock } from "../core/clock.ts";
import type { JournalEntry } from "../core/journal.ts";
import { parseJson } from "../core/json.ts";
import type { Range, Records, Table } from "../core/records.ts";
import { revisions, type StoreTransaction } from "./batch.ts";
import type { Database, JournalQuery } from "./database.ts";
import type { GroupCommit } from "./group-commit.ts";
import type { TakeWake } from "./wakes.ts";

type Listener = () => void | Promise<void>;

export class SpaceStore implements Records<StoreTransaction> {
  readonly #space: string;
  readonly #database: Database;
  readonly #commits: GroupCommit;
  readonly #clock: Clock;
  readonly #listeners = new Map<string, Set<Listener>>();
  readonly #seen = new Map<string, string>();

  constructor(space: string, database: Database, commits: GroupCommit, clock: Clock) {
    this.#space = space;
    this.#database = database;
    this.#commits = commits;
    this.#clock = clock;
  }

  /** Why the store cannot be written at present, if it cannot. */
  get failure(): unknown {
    return this.#commits.failure;
  }

  get journalInDoubt(): boolean {
    return this.#commits.journalInDoubt;
  }

  async get<Value>(table: Table<Value>, id: string): Promise<Value | undefined> {
    const text = await this.#database.get(this.#space, table.name, id, this.#clock());
    return text === undefined ? undefined : (parseJson(text) as Value);
  }

  async list<Value>(table: Table<Value>, range: Range = {}): Promise<{ id: string; value: Value }[]> {
    const rows = await this.#database.list(this.#space, table.name, range, this.#clock());
    return rows.map(({ id, value }) => ({ id, value: parseJson(value) as Value }));
  }

  transact<Value>(
    change: (tx: StoreTransaction) => Value,
    options?: { durable?: boolean; unhurried?: boolean },
  ): Promise<Value> {
    return new Promise((done, reject) => {
      const resolve = (value: unknown, touched?: Map<string, string>) => {
        if (!touched) return done(value as Value);
        const told = Array.from(touched, ([name, revision]) => this.#announce(name, revision));
        Promise.all(told).then(() => done(value as Value));
      };
      const { durable = false, unhurried } = options ?? {};
      this.#commits.add({ space: this.#space, change, durable, unhurried, resolve, reject });
    });
  }

  /** Commits the entry of a call that holds nothing else in the store. */
  append(entry: JournalEntry): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#commits.add({ space: this.#space, change: entry, durable: false, resolve, reject });
    });
  }

  watch(table: Table<unknown>, listener: Listener): () => void {
    const listeners = this.#listeners.get(table.name) ?? new Set();
    this.#listeners.set(table.name, listeners.add(listener));
    return () => listeners.delete(listener);
  }

  /** Whether wakes are being offered to those who listen. If not, they have to be looked for. */
  get offersWakes(): boolean {
    return this.#database.queue?.running ?? false;
  }

  /** Listens for wakes until the result is called. Undefined where the store has no queue. */
  onWake(take: TakeWake, onFault: (error: unknown) => void): (() => void) | undefined {
    // A queue goes by the real time.
    return this.#clock === Date.now ? this.#database.queue?.listen(this.#space, take, onFault) : undefined;
  }

  /** Tells watchers of what other processes have changed. */
  async poll(): Promise<void> {
    for (const { id, value } of await this.list(revisions)) {
      if (this.#seen.get(id) !== value) await this.#announce(id, value);
    }
  }

  async #announce(name: string, revision: string): Promise<void> {
    this.#seen.set(name, revision);
    const heard = await Promise.allSettled(Array.from(this.#listeners.get(name) ?? [], async (listen) => listen()));
    // A listener that could not read the change hears of it again at the next poll.
    if (heard.some(({ status }) => status === "rejected")) this.#seen.delete(name);
  }

  entry(id: string): Promise<JournalEntry | undefined> {
    return this.#database.entry(this.#space, id);
  }

  entries(query: JournalQuery, limit: number): Promise<JournalEntry[]> {
    return this.#database.entries(this.#space, query, limit);
  }

  count(query: JournalQuery, limit: number): Promise<number> {
    return this.#database.count(this.#space, query, limit);
  }

  changes(cursor: number | undefined, limit: number) {
    return this.#database.changes(this.#space, cursor, limit);
  }

  prune(before: string, limit: number): Promise<boolean> {
    return this.#database.prune(this.#space, before, this.#clock(), limit);
  }
}
