// What a dataset needs from a database. Requests arrive checked, and the engine adds the view's own condition to each.

import { hash } from "node:crypto";
import { Failure, unavailable } from "../../core/failure.ts";
import type { Progress } from "../../core/outcome.ts";
import type { Embedder } from "../../core/source.ts";
import type { Condition, Snapshot, Value } from "./columns.ts";
import type { DatasetSettings } from "./settings.ts";
import type { TextQuery } from "./text-query.ts";

export type Report = (progress: Progress) => void;

export interface Load {
  key: string;
  settings: DatasetSettings;
  /** Keys the ids of rows that have none. */
  salt: string;
}

export interface Origin {
  /** Called only when the engine does not hold `key` already. It may write to `scratch`, and return that. */
  file(scratch: string): Promise<string>;
  /** Throws when the data is no longer what `key` was made from. */
  verify(): Promise<void>;
}

interface Scope {
  key: string;
  view: number;
  where: Condition | undefined;
  limit: number;
}

/** Columns are given by their places. */
export interface Requests {
  query: Scope & { select: number[]; orderBy: { place: number; descending: boolean }[]; offset: number };
  /** Each row is a group's values and then its count, largest first. */
  count: Scope & { groupBy: number[] };
  /** Each row ends with its snippet. */
  search: Scope & { select: number[]; text: TextQuery };
  /** `model` is the `digest` of the embedder's id. Each row ends with its similarity. */
  similar: Scope & { select: number[]; vector: Float32Array; model: string };
}

export interface Found {
  rows: Value[][];
  /** How many rows match. `similar` gives only how many it returns. */
  total: number;
  /** For `count`: how many groups there are. */
  groups?: number;
}

export interface Stoppable {
  /** Sets the one listener that hears when the answer is no longer wanted. */
  onAbort(listener: (reason: Error) => void): void;
}

export interface Engine {
  /** Loads the whole of the data, or finds that this or another process has. */
  load(load: Load, origin: Origin, report: Report, signal: AbortSignal): Promise<Snapshot>;
  /** Why it cannot keep vectors at present, and what would mend that. */
  lacksVectors?(): Promise<string | undefined>;
  /** Makes `similar` ready. It embeds only texts that it has no vector for, and can go on from where it stopped. */
  embed(snapshot: Snapshot, embedder: Embedder, report: Report, signal: AbortSignal): Promise<void>;
  /** Rejects with a `Failure`. When `until` aborts, the work itself ends. */
  find<Kind extends keyof Requests>(kind: Kind, request: Requests[Kind], until: Stoppable): Promise<Found>;
  close(): Promise<void>;
}

/** The message of the `Failure` for a snapshot that the engine no longer holds. Loading it again mends that. */
export const SNAPSHOT_GONE = "The dataset's index was removed, and is being made again.";

export const gone = () => unavailable(SNAPSHOT_GONE);

export const closed = () => unavailable("The dataset has been closed.");

export function tooLarge(maxBytes: number): Failure {
  const message = `The rows come to more than ${maxBytes} bytes. Lower \`limit\`, or \`select\` fewer columns.`;
  return new Failure(message, { code: "too_large" });
}

/** What a row counts toward the largest reply. */
export function sizeOf(row: readonly Value[]): number {
  let size = 0;
  for (const value of row) size += typeof value === "string" ? value.length : 8;
  return size;
}

/** A short name for `text`, fit for a file or a table. */
export const digest = (text: string) => hash("sha256", text).slice(0, 24);
