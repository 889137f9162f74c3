// Where pins are kept. The store holds each contract as it was first seen or last accepted; toolkernel.lock, where
// there is one, overrules it for every tool that it names, so that what was reviewed in a commit is what runs.

import type { Contract } from "../../core/operator.ts";
import { mapPaced } from "../../core/pace.ts";
import { type Records, table } from "../../core/records.ts";
import { type Lock, readLock, writeLock } from "./lock.ts";
import { digestOf, type Pack, repack, unpack } from "./pack.ts";

const PINS = table<Pack>("contract_pins");
/** It is watched in place of the pins, which are large and are also written at first sight. */
export const ACCEPTED = table<{ count: number; at: number; by?: string }>("contract_accepts", { watched: true });

/** For each source and tool, the contract to pin, or undefined to unpin it. */
export type Updates = ReadonlyMap<string, ReadonlyMap<string, Contract | undefined>>;

export interface Pinned {
  tools: string[];
  get(tool: string): Contract | undefined;
}

export class Shelf {
  lock: Lock | undefined;
  readonly #records: Records;
  readonly #file: string | undefined;
  readonly #scrub: <Value>(value: Value) => Value;

  constructor(records: Records, file: string | undefined, scrub: <Value>(value: Value) => Value) {
    this.#records = records;
    this.#file = file;
    this.#scrub = scrub;
  }

  async readLock(): Promise<void> {
    this.lock = this.#file ? await readLock(this.#file) : undefined;
  }

  /** Changes whenever a contract that is pinned for this source may have. */
  async edition(source: string): Promise<string> {
    return `${(await this.#records.get(ACCEPTED, source))?.count ?? 0} ${this.lock?.digest ?? ""}`;
  }

  isLocked(source: string, tool: string): boolean {
    return Object.hasOwn(this.lock?.sources.get(source)?.tools ?? {}, tool);
  }

  async read(source: string): Promise<Pinned> {
    return this.#overlay(source, await this.#records.get(PINS, source));
  }

  /** Pins those that nobody has pinned meanwhile, and returns what is pinned then. */
  async pinNew(source: string, contracts: ReadonlyMap<string, Contract>): Promise<Pinned> {
    // Reading and measuring the schemas is most of the work. It is remembered, so the transaction is short.
    await mapPaced(contracts.values(), digestOf);
    const stored = await this.#records.transact((tx) => {
      const before = tx.get(PINS, source);
      const fresh = [...contracts].filter(([tool]) => !Object.hasOwn(before?.tools ?? {}, tool));
      const after = this.#scrub(repack(before, new Map(fresh)));
      tx.put(PINS, source, after);
      return after;
    });
    return this.#overlay(source, stored);
  }

  /** The lock file is written first: if it cannot be, nothing has been accepted. */
  async update(updates: Updates, by: string | undefined): Promise<void> {
    await this.readLock();
    if (this.#file && this.lock) {
      const sources = new Map(this.lock.sources);
      for (const [source, tools] of updates) sources.set(source, this.#scrub(repack(sources.get(source), tools)));
      await writeLock(this.#file, sources);
    }
    await this.#records.transact(
      (tx) => {
        for (const [source, tools] of updates) {
          tx.put(PINS, source, this.#scrub(repack(tx.get(PINS, source), tools)));
          tx.put(ACCEPTED, source, { count: (tx.get(ACCEPTED, source)?.count ?? 0) + 1, at: tx.now, by });
        }
      },
      { durable: true },
    );
  }

  /** Writes what is pinned for exactly these sources to the lock file, and returns its path. */
  async writeLock(names: readonly string[]): Promise<string | undefined> {
    if (!this.#file) return undefined;
    const sources = new Map<string, Pack>();
    for (const source of names) {
      const { tools, get } = await this.read(source);
      if (tools.length > 0) sources.set(source, repack(undefined, new Map(tools.map((tool) => [tool, get(tool)]))));
    }
    await writeLock(this.#file, sources);
    return this.#file;
  }

  #overlay(source: string, stored: Pack = { tools: {} }): Pinned {
    const locked = this.lock?.sources.get(source) ?? { tools: {} };
    return {
      tools: Object.keys({ ...locked.tools, ...stored.tools }),
      get: (tool) => unpack(locked, tool) ?? unpack(stored, tool),
    };
  }
}
