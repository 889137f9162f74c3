// Files the spool and checkpoints the log, which is the slow half of keeping the journal. A quiet process does it
// between calls. Once entries come fast, a thread does, and calls wait for it only if it falls far behind.

import { Worker } from "node:worker_threads";
import type { SqliteConnection } from "./connection.ts";
import { fileSpooled } from "./journal.ts";
import { SpoolReader, spoolFolder } from "./spool.ts";

export type Chore = "file" | "checkpoint";

const QUIET_MS = 500;
const MOST_FILES_BEHIND = 8;

export function chores(db: SqliteConnection, path: string): Record<Chore, () => Promise<unknown>> {
  const spool = new SpoolReader(spoolFolder(path));
  return {
    file: () => spool.drain((lines) => fileSpooled(db, lines)),
    checkpoint: async () => db.whenFree(() => db.sql("PRAGMA wal_checkpoint(PASSIVE)").get()),
  };
}

export class Clerk {
  readonly #path: string;
  readonly #here: ReturnType<typeof chores>;
  /** Null once it has failed, and is not tried again. */
  #thread: Worker | null | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #behind = 0;
  #checkpointing = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(db: SqliteConnection, path: string) {
    this.#path = path;
    this.#here = chores(db, path);
  }

  /** Resolves when all that any process had spooled is in SQLite. */
  file(): Promise<unknown> {
    return this.#do("file");
  }

  /** Something was spooled. Returns what to wait for, if it has fallen behind. */
  spooled(filledAFile: boolean): Promise<unknown> | undefined {
    // Whatever fails here stays in the spool, and is filed, or reported, by the next reader.
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.file().catch(() => {});
    }, QUIET_MS).unref();
    if (!filledAFile) return undefined;
    this.#hire();
    this.#behind++;
    const filed = this.file()
      .catch(() => {})
      .then(() => this.#behind--);
    return this.#behind > MOST_FILES_BEHIND ? filed : undefined;
  }

  /** The log has grown. What the thread copies now, the commit that fills the log will not have to. */
  logGrew(): void {
    if (this.#checkpointing) return;
    this.#hire();
    this.#checkpointing = true;
    const done = () => {
      this.#checkpointing = false;
    };
    this.#do("checkpoint").then(done, done);
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
    await this.file().catch(() => {});
    const thread = this.#thread;
    this.#thread = null;
    if (!thread) return;
    thread.ref();
    await new Promise((resolve) => thread.once("exit", resolve).postMessage(null));
  }

  #hire(): void {
    if (this.#thread !== undefined) return;
    const options = { workerData: this.#path, execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 4 } };
    this.#thread = new Worker(new URL("./clerk-thread.js", import.meta.url), options);
    const dismiss = () => {
      this.#thread = null;
    };
    this.#thread.on("error", dismiss).on("exit", dismiss).unref();
  }

  #do(chore: Chore): Promise<unknown> {
    const done = this.#queue.then(async () => ((await this.#inThread(chore)) ? undefined : this.#here[chore]()));
    this.#queue = done.catch(() => {});
    return done;
  }

  /** Says whether the thread did it. If not it is done here, where its error can be seen. */
  #inThread(chore: Chore): Promise<boolean> | false {
    const thread = this.#thread;
    if (!thread) return false;
    return new Promise((resolve) => {
      const answer = (done: unknown) => {
        thread.off("message", answer).off("exit", answer).unref();
        resolve(done === true);
      };
      thread.on("message", answer).on("exit", answer).ref();
      thread.postMessage(chore);
    });
  }
}
