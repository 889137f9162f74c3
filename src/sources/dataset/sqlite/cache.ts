// A dataset's cache folder, which several processes share. A snapshot's files are written under other names and
// renamed when whole, its description last, and they never change afterwards.

import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { connectSqlite, isBusy } from "../../../files/sqlite.ts";

/** The present snapshot, and the one that other processes may not have left yet. */
const SNAPSHOTS_KEPT = 2;
const LOCK_POLL_MS = 100;

export class Cache {
  readonly folder: string;

  constructor(folder: string) {
    this.folder = folder;
  }

  index = (key: string) => join(this.folder, `snapshot-${key}.db`);
  description = (key: string) => join(this.folder, `snapshot-${key}.json`);
  codes = (key: string, view: number, model: string) => join(this.folder, `snapshot-${key}.${view}.${model}.codes`);
  vectors = (model: string) => join(this.folder, `vectors-${model}.db`);
  scratch = (name: string) => join(this.folder, `scratch-${name}`);

  allCodes(model: string): string[] {
    return this.#files().filter((path) => path.endsWith(`.${model}.codes`));
  }

  /** Runs `work` while no other process does. The lock is SQLite's, so the system frees it when its holder dies. */
  async exclusively<Value>(name: string, signal: AbortSignal, work: () => Promise<Value>): Promise<Value> {
    // The index holds every row, those kept from agents too.
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const lock = connectSqlite(join(this.folder, `${name}.lock`));
    const take = () => {
      try {
        lock.exec("PRAGMA busy_timeout = 0; BEGIN IMMEDIATE");
        return true;
      } catch (error) {
        if (isBusy(error)) return false;
        throw error;
      }
    };
    try {
      while (!take()) await setTimeout(LOCK_POLL_MS, undefined, { signal });
      return await work();
    } finally {
      lock.close();
    }
  }

  /** Removes old snapshots, and what a load that failed or was killed left behind. The caller holds the load lock. */
  sweep(): void {
    const files = this.#files();
    const kept = files
      .filter((path) => path.endsWith(".json"))
      .sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs)
      .slice(0, SNAPSHOTS_KEPT)
      .map((path) => path.slice(0, -"json".length));
    const isOurs = (path: string) =>
      ["snapshot-", "scratch-"].some((start) => path.startsWith(join(this.folder, start)));
    for (const path of files.filter((path) => isOurs(path) && !kept.some((start) => path.startsWith(start)))) {
      try {
        rmSync(path);
      } catch {
        // Windows keeps a file that another process has open. A later sweep gets it.
      }
    }
  }

  #files(): string[] {
    return readdirSync(this.folder).map((name) => join(this.folder, name));
  }
}
