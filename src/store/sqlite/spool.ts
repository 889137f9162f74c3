// The entries of calls that hold nothing in the store (reads, refusals, replays) go first to a file beside it. One
// write(2) survives SIGKILL as a commit does, at a tenth of the cost. They are then filed into SQLite in bulk, by
// whichever process gets there first: filing an entry twice changes nothing, so processes need not agree on who does.
//
// An empty line says that the writer has finished with the file.

import { randomUUID } from "node:crypto";
import { closeSync, mkdirSync, openSync, readdirSync, readFileSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";

const FULL_AT = 400_000;
/** A writer leaves a file this soon after making it, so one that is much older is finished even if it was killed. */
const WRITTEN_FOR_MS = 30_000;
const ABANDONED_AFTER_MS = 600_000;

export const spoolFolder = (store: string) => `${store}-spool`;

export class SpoolWriter {
  readonly #folder: string;
  #file: { fd: number; until: number; size: number } | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Says whether it has filled a file. */
  append(lines: string): boolean {
    for (;;) {
      const file = this.#file ?? this.#open();
      try {
        const written = writeSync(file.fd, lines);
        if (written < Buffer.byteLength(lines)) throw new Error("the disk is full");
        file.size += written;
      } catch (error) {
        // Part of a line may have been written, and nothing must follow it.
        this.#leave();
        throw error;
      }
      // Checked after the write: a process that was frozen just before it may have written to a deleted file.
      const inTime = Date.now() < file.until;
      if (inTime && file.size < FULL_AT) return false;
      this.finish();
      if (inTime) return true;
    }
  }

  finish(): void {
    try {
      if (this.#file) writeSync(this.#file.fd, "\n");
    } catch {
      // Without its last line it is still filed, and is deleted once it is old.
    }
    this.#leave();
  }

  #open() {
    const now = Date.now();
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const fd = openSync(join(this.#folder, `${now}-${randomUUID().slice(0, 8)}.log`), "ax", 0o600);
    this.#file = { fd, until: now + WRITTEN_FOR_MS, size: 0 };
    return this.#file;
  }

  #leave(): void {
    if (this.#file) closeSync(this.#file.fd);
    this.#file = undefined;
  }
}

/** Another process may delete a file at any moment, once it has filed it. */
function unlessGone<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}

export class SpoolReader {
  readonly #folder: string;
  #filed = new Map<string, number>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Hands `file` the whole lines that are new in every process's files, and deletes those that are finished. */
  async drain(file: (lines: string) => void | Promise<void>): Promise<void> {
    const names = (unlessGone(() => readdirSync(this.#folder)) ?? []).filter((name) => name.endsWith(".log")).sort();
    this.#filed = new Map(names.map((name) => [name, this.#filed.get(name) ?? 0]));
    for (const name of names) {
      const abandoned = Number.parseInt(name, 10) < Date.now() - ABANDONED_AFTER_MS;
      const bytes = unlessGone(() => readFileSync(join(this.#folder, name)));
      if (!bytes) continue;
      const end = bytes.lastIndexOf(10) + 1;
      const lines = bytes.toString("utf8", this.#filed.get(name), end);
      if (lines.length > 1) await file(lines);
      this.#filed.set(name, end);
      if (abandoned || bytes[end - 2] === 10) rmSync(join(this.#folder, name), { force: true });
    }
  }
}
