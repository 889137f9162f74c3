// Chooses the SQLite binding: the runtime's own where it has one, else the optional better-sqlite3.

import { createRequire } from "node:module";

export type SqlValue = string | number | bigint | Uint8Array | null;

export interface Statement {
  run(...values: SqlValue[]): { changes: number | bigint; lastInsertRowid: number | bigint };
  get(...values: SqlValue[]): unknown;
  all(...values: SqlValue[]): unknown[];
  iterate(...values: SqlValue[]): IterableIterator<unknown>;
}

/** What the two bindings have in common. */
export interface Sqlite {
  exec(sql: string): void;
  prepare(sql: string): Statement;
  function(name: string, options: { deterministic: boolean }, body: (...values: never[]) => SqlValue): void;
  close(): void;
}

type Binding = new (path: string) => Sqlite;

function builtIn(): Binding | undefined {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  // Earlier builds of node:sqlite have no full-text search.
  if (major < 24 && !(major === 22 && minor >= 16)) return undefined;
  // Node 22 and 24 print a warning as the module loads, about a choice that is not the user's.
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return (process.getBuiltinModule("node:sqlite") as { DatabaseSync: Binding } | undefined)?.DatabaseSync;
  } finally {
    process.emitWarning = emitWarning;
  }
}

function installed(): Binding {
  try {
    const binding = createRequire(import.meta.url)("better-sqlite3") as Binding;
    new binding(":memory:").close();
    return binding;
  } catch (cause) {
    throw new Error(
      `Node ${process.versions.node} has no SQLite of its own, and better-sqlite3 is not installed or not built. ` +
        'Run "npm install better-sqlite3@12" with install scripts allowed, or use Node 22.16 or later.',
      { cause },
    );
  }
}

let binding: Binding | undefined;

export function connectSqlite(path: string): Sqlite {
  binding ??= builtIn() ?? installed();
  return new binding(path);
}

/** Whether another connection holds the lock that a statement needed. */
export function isBusy(error: unknown): boolean {
  const { code, errcode = 0 } = error as { code?: string; errcode?: number };
  return code?.startsWith("SQLITE_BUSY") || (errcode & 0xff) === 5;
}
