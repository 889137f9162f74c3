// Commits, in one round trip where it can. `decide` is synchronous, so it is first run on a guess: the records as this
// node last saw them, and absent if it never has. One statement then takes the lock, checks every record that was read,
// and either writes or returns the truth, on which `decide` is run again. A guess is never trusted, so nothing has to
// keep guesses fresh. Only a node that keeps losing holds the lock between statements, so that it cannot starve.

import { randomInt } from "node:crypto";
import { Link, type Query } from "../../network/postgres.ts";
import type { Changes, ReadRecord } from "../database.ts";
import { callRow, keyOf, type RecordRow, recordRow } from "./rows.ts";

const APPLY = { name: "apply", text: "SELECT * FROM toolkernel.apply($1, $2, $3, $4, $5)" };
const APPEND = {
  name: "append",
  text: "SELECT set_config('synchronous_commit', 'off', true), toolkernel.apply(false, NULL, NULL, NULL, $1)",
};
const MOST_UNSYNCED = 2000;
const TRIES_WITHOUT_HOLDING = 2;
const MOST_GUESSES = 4096;
const LONGEST_GUESS = 4096;

type Rows = Map<string, RecordRow>;
type Differing = { place: string; stored: string | null; stored_expires: number | null };

const placeOf = (space: string, kind: string, id: string) => `${space}\0${kind}\0${id}`;
const jsonOf = (rows: Map<string, unknown>) => (rows.size > 0 ? JSON.stringify([...rows.values()]) : null);

function lastOfEach(entries: Changes["entries"]): string | null {
  const last = new Map<string, Changes["entries"][number]>();
  for (const each of entries) {
    const place = `${each.space}\0${each.entry.id}`;
    last.delete(place);
    last.set(place, each);
  }
  return last.size > 0 ? JSON.stringify(Array.from(last.values(), ({ space, entry }) => callRow(space, entry))) : null;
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
    this.#link = new Link(url, { setup: succession() });
  }

  /** These do not wait for the server's disk. They are kept until a commit has, and sent again if it may have crashed. */
  append(entries: Changes["entries"]): Promise<void> {
    return this.#session(async (query) => {
      await query(APPEND, [lastOfEach(entries)]);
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
        await query(APPEND, [lastOfEach(this.#unsynced)]);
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
    let checked: Rows | undefined;
    let holding = false;
    let synced = false;
    for (let tries = 0; ; tries++) {
      const { read, written, entries, appended } = this.#run(decide, learnt);
      const changes = written.size > 0 || entries !== null || appended !== null;
      if (!changes && checked && [...read.keys()].every((place) => checked?.has(place))) break;

      const begin: boolean = !holding && tries >= TRIES_WITHOUT_HOLDING;
      holding ||= begin;
      const exclusive = holding || written.size > 0 || (changes && read.size > 0);
      const [, differing] = await Promise.all([
        begin && query("BEGIN"),
        query<Differing>(APPLY, [exclusive, jsonOf(read), jsonOf(written), entries, appended]),
      ]);
      if (differing.length === 0) {
        for (const [place, row] of written) learnt.set(place, row);
        // Deleting what is not there writes nothing, and so waits for nothing.
        synced = entries !== null || [...written.values()].some(({ value }) => value !== undefined);
        break;
      }
      const asked = [...read];
      for (const { place: index, stored, stored_expires } of differing) {
        const [place, row] = asked[Number(index)] as [string, RecordRow];
        learnt.set(place, { ...row, value: stored ?? undefined, expires: stored_expires ?? undefined });
      }
      checked = read;
    }
    if (holding) await query("COMMIT");
    if (synced) this.#unsynced = [];
    this.#remember(learnt);
  }

  #run(decide: (read: ReadRecord) => Changes, learnt: Rows) {
    const read: Rows = new Map();
    const { records, entries } = decide((space, table, given, now) => {
      const [kind, id] = [keyOf(table), keyOf(given)];
      const place = placeOf(space, kind, id);
      const known = learnt.get(place) ?? this.#guesses.get(place) ?? this.#olderGuesses.get(place);
      const row = known ?? { space, kind, id, value: undefined, expires: undefined };
      read.set(place, row);
      if (known) learnt.set(place, known);
      return row.expires !== undefined && row.expires <= now ? undefined : row.value;
    });
    const written: Rows = new Map();
    for (const record of records) {
      const row = recordRow(record.value === undefined ? { ...record, expiresAt: undefined } : record);
      written.set(placeOf(row.space, row.kind, row.id), row);
    }
    return {
      read,
      written,
      entries: lastOfEach(entries.filter(({ appended }) => !appended)),
      appended: lastOfEach(entries.filter(({ appended }) => appended)),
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
