// Commits, in one round trip where it can. `decide` is synchronous, so it is first run on a guess: the records as this
// node last saw them, and absent if it never has. One statement then takes the lock, checks every record that was read,
// and either writes or returns the truth, on which `decide` is run again. A guess is never trusted, so nothing has to
// keep guesses fresh. Only a node that keeps losing holds the lock between statements, so that it cannot starve.

import { randomInt } from "node:crypto";
import { Link, type Query } from "../../network/postgres.ts";
import type { Changes, ReadRecord } from "../database.ts";
import { APPEND, APPLY, BY_INDEX, callColumns, placeOf, type RecordRow, recordRow, valuesOf } from "./rows.ts";

const MOST_UNSYNCED = 2000;
const TRIES_WITHOUT_HOLDING = 2;
const MOST_GUESSES = 4096;
const LONGEST_GUESS = 4096;

type Rows = Map<string, RecordRow>;
type Differing = { differs: string; stored: string | null; stored_expires: number | null };

function lastOfEach(entries: Changes["entries"]): Changes["entries"] {
  const last = new Map<string, Changes["entries"][number]>();
  for (const each of entries) {
    const place = `${each.space}\0${each.entry.id}`;
    last.delete(place);
    last.set(place, each);
  }
  return [...last.values()];
}

/**
 * A commit that was given up on may still be on its way, and must not land after the commits that make up for it. So
 * each connection holds a lock that is this writer's alone, and ends the one before it to get that.
 */
function succession(): string {
  const [first, second] = [randomInt(2 ** 30), randomInt(2 ** 30)];
  return `SELECT pg_terminate_backend(pid) FROM pg_locks
    WHERE locktype = 'advisory' AND classid = ${first} AND objid = ${second} AND objsubid = 2;
    SELECT pg_advisory_lock(${first}, ${second})`;
}

/** Its caller makes one commit at a time. */
export class Writer {
  readonly #link: Link;
  #connection: object | undefined;
  #unsynced: Changes["entries"] = [];
  #guesses: Rows = new Map();
  #olderGuesses: Rows = new Map();

  constructor(url: string) {
    this.#link = new Link(url, { setup: BY_INDEX + succession() });
  }

  /** These do not wait for the server's disk. They are kept until a commit has, and sent again if it may have crashed. */
  append(entries: Changes["entries"]): Promise<void> {
    return this.#session(async (query) => {
      await query(APPEND, callColumns(entries));
      this.#unsynced.push(...entries);
      if (this.#unsynced.length > MOST_UNSYNCED) await this.#sync(query);
    });
  }

  transact(decide: (read: ReadRecord) => Changes): Promise<void> {
    return this.#session((query) => this.#commit(query, decide));
  }

  #session(work: (query: Query) => Promise<void>): Promise<void> {
    return this.#link.session(async (query, connection) => {
      if (connection !== this.#connection && this.#unsynced.length > 0) {
        await query(APPEND, callColumns(this.#unsynced));
        await this.#sync(query);
      }
      this.#connection = connection;
      await work(query);
    });
  }

  /** The log is written in order, so any commit that waits for the disk carries those before it. */
  async #sync(query: Query): Promise<void> {
    await query("SELECT toolkernel.horizon()");
    this.#unsynced = [];
  }

  async #commit(query: Query, decide: (read: ReadRecord) => Changes): Promise<void> {
    const learnt: Rows = new Map();
    /** Records that were all as given here at one moment. */
    let checked: Set<string> | undefined;
    let holding = false;
    let synced = false;
    for (let tries = 0; ; tries++) {
      const commit = this.#run(decide, learnt);
      const { expected, changes, entries, appended } = commit;
      const writes = changes.length + entries.length + appended.length > 0;
      if (!writes && checked && expected.every(({ place }) => checked?.has(place))) break;

      const begin: boolean = !holding && tries >= TRIES_WITHOUT_HOLDING;
      holding ||= begin;
      const exclusive = holding || changes.length > 0 || (writes && expected.length > 0);
      const [, differing] = await Promise.all([
        begin && query("BEGIN"),
        query<Differing>(APPLY, valuesOf({ ...commit, exclusive })),
      ]);
      if (differing.length === 0) {
        for (const row of changes) learnt.set(row.place, row);
        // Deleting what is not there writes nothing, and so waits for nothing.
        synced = entries.length > 0 || changes.some(({ value }) => value !== undefined);
        break;
      }
      for (const { differs: place, stored, stored_expires } of differing) {
        learnt.set(place, { place, value: stored ?? undefined, expires: stored_expires ?? undefined });
      }
      checked = new Set(expected.map(({ place }) => place));
    }
    if (holding) await query("COMMIT");
    if (synced) this.#unsynced = [];
    this.#remember(learnt);
  }

  #run(decide: (read: ReadRecord) => Changes, learnt: Rows) {
    const expected: RecordRow[] = [];
    const { records, entries } = decide((space, table, id, now) => {
      const place = placeOf(space, table, id);
      const known = learnt.get(place) ?? this.#guesses.get(place) ?? this.#olderGuesses.get(place);
      if (known) learnt.set(place, known);
      expected.push(known ?? { place, value: undefined, expires: undefined });
      return known?.expires !== undefined && known.expires <= now ? undefined : known?.value;
    });
    return {
      expected,
      changes: [...new Map(records.map(recordRow).map((row) => [row.place, row])).values()],
      entries: lastOfEach(entries.filter(({ appended }) => !appended)),
      appended: entries.filter(({ appended }) => appended),
    };
  }

  #remember(rows: Rows): void {
    if (this.#guesses.size > MOST_GUESSES) [this.#olderGuesses, this.#guesses] = [this.#guesses, new Map()];
    for (const [place, row] of rows) {
      if (row.value !== undefined && row.value.length <= LONGEST_GUESS) this.#guesses.set(place, row);
      else {
        this.#guesses.delete(place);
        this.#olderGuesses.delete(place);
      }
    }
  }

  async close(): Promise<void> {
    // If the server has gone, nothing more can be done for them.
    if (this.#unsynced.length > 0) await this.#session((query) => this.#sync(query)).catch(() => {});
    await this.#link.close();
  }
}
