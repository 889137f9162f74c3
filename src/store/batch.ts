// Transactions that share one commit. Each sees what those before it wrote, and a record that several of them
// change (a budget's counter, say) is read once and written once.

import { randomUUID } from "node:crypto";
import type { ChurnMap } from "../core/churn-map.ts";
import type { JournalEntry } from "../core/journal.ts";
import { parseJson, stringifyJson } from "../core/json.ts";
import { type Table, type Transaction, table } from "../core/records.ts";
import type { Changes, ReadRecord } from "./database.ts";

/** For each watched table, a value that changes when the table does. */
export const revisions = table<string>("revision");

export interface StoreTransaction extends Transaction {
  /** Writes a call's entry, in place of any earlier one. */
  journal(entry: JournalEntry): void;
}

interface Row {
  space: string;
  table: string;
  id: string;
  value: unknown;
  expiresAt: number | undefined;
  /** Whether the database is known not to hold it, so that deleting it again costs nothing. */
  absent: boolean;
  changed: boolean;
  reread?: boolean;
}

/** The last values that were written to `reread` tables, with their text, by id. */
export type Written = ChurnMap<string, { id: string; text: string; value: unknown }>;
const MOST_WRITTEN = 512;

export class Batch implements StoreTransaction {
  readonly now: number;
  readonly #read: ReadRecord;
  readonly #written: Written;
  readonly #rows = new Map<string, Row>();
  readonly #entries: Changes["entries"] = [];
  #space = "";
  #undo: [key: string, before: Row | undefined][] = [];
  #touched: Map<string, string> | undefined;

  constructor(read: ReadRecord, now: number, written: Written) {
    this.#written = written;
    this.#read = read;
    this.now = now;
  }

  /** Runs one transaction. `touched` holds the new revision of each watched table that it changed. */
  run<Value>(space: string, change: (tx: StoreTransaction) => Value) {
    this.#space = space;
    this.#undo = [];
    this.#touched = undefined;
    const journaled = this.#entries.length;
    try {
      return { value: change(this), touched: this.#touched as Map<string, string> | undefined };
    } catch (error) {
      for (const [key, before] of this.#undo.reverse()) {
        if (before) this.#rows.set(key, before);
        else this.#rows.delete(key);
      }
      this.#entries.length = journaled;
      return { error };
    }
  }

  get<Value>({ name }: Table<Value>, id: string): Value | undefined {
    const key = `${this.#space}\0${name}\0${id}`;
    let row = this.#rows.get(key);
    if (!row) {
      const text = this.#read(this.#space, name, id, this.now);
      const known = this.#written.get(id);
      const value = text === undefined ? undefined : known?.text === text ? known.value : parseJson(text);
      row = { space: this.#space, table: name, id, value, expiresAt: undefined, absent: !text, changed: false };
      this.#rows.set(key, row);
    }
    return row.expiresAt !== undefined && row.expiresAt <= this.now ? undefined : (row.value as Value | undefined);
  }

  put<Value>({ name, watched, reread }: Table<Value>, id: string, value: Value, expiresAt?: number): void {
    const key = `${this.#space}\0${name}\0${id}`;
    const before = this.#rows.get(key);
    const absent = before?.absent ?? false;
    this.#undo.push([key, before]);
    this.#rows.set(key, { space: this.#space, table: name, id, value, expiresAt, absent, changed: true, reread });
    if (watched && !this.#touched?.has(name)) {
      const revision = randomUUID();
      this.#touched = (this.#touched ?? new Map()).set(name, revision);
      this.put(revisions, name, revision);
    }
  }

  delete(from: Table<unknown>, id: string): void {
    this.put(from, id, undefined);
  }

  journal(entry: JournalEntry): void {
    this.#entries.push({ space: this.#space, entry });
  }

  /** An entry that is written blind: its call may have one already, from a commit whose answer was lost. */
  append(entry: JournalEntry): void {
    this.#entries.push({ space: this.#space, entry, appended: true });
  }

  changes(): Changes {
    const records: Changes["records"] = [];
    for (const { space, table, id, value, expiresAt, absent, changed, reread } of this.#rows.values()) {
      if (!changed || (absent && value === undefined)) continue;
      const text = value === undefined ? undefined : stringifyJson(value);
      if (reread) this.#written.delete(id);
      if (reread && text !== undefined && text.length < 4096) this.#written.set(id, { id, text, value });
      records.push({ space, table, id, value: text, expiresAt: expiresAt && Math.ceil(expiresAt) });
    }
    if (this.#written.size > MOST_WRITTEN) for (const { id } of this.#written.values()) this.#written.delete(id);
    return { records, entries: this.#entries };
  }
}
