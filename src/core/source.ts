// A source makes operators from something outside: `open(settings, host)` returns one, and that is all that a new
// kind has to provide.

import type { Credentials } from "./connection.ts";
import type { Log } from "./log.ts";
import type { Operator } from "./operator.ts";
import type { Records, Vault } from "./records.ts";

export type Health = { state: "starting" } | { state: "up" } | { state: "degraded"; reason: string };

/** A tool that cannot be offered. */
export interface Withheld {
  name: string;
  reason: string;
}

export interface Embedder {
  /** Names the model: vectors made under another id cannot be compared with these. */
  readonly id: string;
  /** One vector of length 1 for each text. */
  embed(texts: readonly string[], as: "query" | "document", signal?: AbortSignal): Promise<Float32Array[]>;
}

export interface SourceHost {
  readonly name: string;
  /** The config's folder, which relative paths start from. */
  readonly folder: string;
  /** A folder for this source's own caches, which may not exist yet. Deleting it must lose nothing. */
  readonly cacheFolder: string;
  /** The largest reply that a source may take in. A larger one fails with `too_large`. */
  readonly maxReplyBytes: number;
  readonly log: Log;
  readonly credentials: Credentials;
  readonly records: Records;
  readonly vault: Vault;
  readonly embedder: Embedder | undefined;
  /** The store's database, if that is PostgreSQL, for caches that nodes share. The URL may hold a password. */
  readonly postgres: { url: string; space: string } | undefined;
  /** Replaces the source's operators. It resolves when the catalog has them, and never rejects. */
  offer(operators: readonly Operator[], withheld?: readonly Withheld[]): Promise<void>;
  setHealth(health: Health): void;
  /** Names a file that is about to be read. A reload starts the source anew once that has changed. */
  dependOn(file: string): void;
  /** Passes on an MCP notification that belongs to no call, such as `notifications/resources/updated`. */
  announce(method: string, params: Record<string, unknown>): void;
}

export interface Source {
  /**
   * Resolves after the first try, when the source has offered its operators or said that it is degraded; a
   * degraded source keeps trying. It rejects only with a `ConfigError`, whose paths start inside the source's
   * settings, for what no retry can mend.
   */
  start(): Promise<void>;
  /** Ends everything that it started. It may be called while `start` is under way. */
  close(): Promise<void>;
}
