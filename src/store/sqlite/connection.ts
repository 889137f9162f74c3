// A SQLite connection that never blocks the event loop for long: it waits for another process's lock between
// turns of the loop, and syncs the write-ahead log on the thread pool.

import { closeSync, fdatasync, fdatasyncSync, mkdirSync, openSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { backoff } from "../../core/clock.ts";
import { connectSqlite, isBusy, type Sqlite, type Statement } from "../../files/sqlite.ts";
import { isCurrent, migrate } from "./migrations.ts";

const LOCK_WAIT_MS = 10_000;
const QUICK_SYNC_MS = 2;
const syncFile = promisify(fdatasync);

export class SqliteConnection {
  readonly #db: Sqlite;
  readonly #statements = new Map<string, Statement>();
  #log: number | undefined;
  /** Whether the last sync was short enough to make on this thread. */
  #quick = false;
  #syncing: Promise<void> = Promise.resolve();
  #nextSync: Promise<void> | undefined;

  private constructor(db: Sqlite) {
    this.#db = db;
  }

  static async open(path: string): Promise<SqliteConnection> {
    const onDisk = path !== ":memory:";
    if (onDisk) {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      createPrivately(path);
    }
    const db = connectSqlite(path);
    const connection = new SqliteConnection(db);
    try {
      db.exec("PRAGMA busy_timeout = 2");
      const current = await connection.whenFree(() => isCurrent(db));
      await connection.whenFree(() =>
        db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;
                 PRAGMA cache_size = -4000; PRAGMA wal_autocheckpoint = 10000; PRAGMA journal_size_limit = 67108864`),
      );
      if (!current) await connection.write(() => migrate(db));
      // SQLite holds no lock on the log, so a second descriptor is safe, and keeps the file while it is connected.
      if (onDisk) connection.#log = openSync(`${realpathSync(path)}-wal`, "r+");
      return connection;
    } catch (error) {
      db.close();
      throw error;
    }
  }

  sql(text: string): Statement {
    let statement = this.#statements.get(text);
    if (!statement) {
      statement = this.#db.prepare(text);
      this.#statements.set(text, statement);
    }
    return statement;
  }

  /** Runs `work` at once, and again later for as long as another process holds the lock. */
  whenFree<Value>(work: () => Value): Value | Promise<Value> {
    try {
      return work();
    } catch (error) {
      if (!isBusy(error)) throw error;
      return this.#retry(work);
    }
  }

  async #retry<Value>(work: () => Value): Promise<Value> {
    const giveUpAt = performance.now() + LOCK_WAIT_MS;
    for (let attempt = 1; ; attempt++) {
      await sleep(backoff(attempt, 1, 8));
      try {
        return work();
      } catch (error) {
        if (!isBusy(error) || performance.now() > giveUpAt) throw error;
      }
    }
  }

  write<Value>(work: () => Value): Value | Promise<Value> {
    return this.whenFree(() => {
      this.sql("BEGIN IMMEDIATE").run();
      try {
        const value = work();
        this.sql("COMMIT").run();
        return value;
      } catch (error) {
        try {
          this.sql("ROLLBACK").run();
        } catch {
          // After some errors, a full disk among them, SQLite has rolled back already.
        }
        throw error;
      }
    });
  }

  /**
   * Syncing the log after a commit is what `synchronous = FULL` does. A sync that is under way may have begun before
   * the caller's commit, so callers share the one after it.
   */
  async sync(alone: boolean): Promise<void> {
    // With nobody to hold up, the trip to the thread pool and back would only add to the wait.
    if (alone && this.#quick && this.#log !== undefined) {
      const started = performance.now();
      fdatasyncSync(this.#log);
      this.#timed(started);
      return;
    }
    const start = () => {
      this.#nextSync = undefined;
      const started = performance.now();
      if (this.#log !== undefined) this.#syncing = syncFile(this.#log).then(() => this.#timed(started));
      return this.#syncing;
    };
    this.#nextSync ??= this.#syncing.then(start, start);
    return this.#nextSync;
  }

  #timed(started: number): void {
    this.#quick = performance.now() - started < QUICK_SYNC_MS;
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.#nextSync, this.#syncing]);
    if (this.#log !== undefined) closeSync(this.#log);
    this.#log = undefined;
    this.#db.close();
  }
}

/** Never opens a file that exists: closing it would drop the locks of this process's other connections. */
function createPrivately(path: string): void {
  try {
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
}
