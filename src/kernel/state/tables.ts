// What the store holds of calls, beside the journal. These shapes are a stored format.

import type { JournalEntry } from "../../core/journal.ts";
import type { Progress, Status } from "../../core/outcome.ts";
import { type Transaction, table } from "../../core/records.ts";
import type { Priority, Risk } from "../../core/settings.ts";
import { wakes } from "../../store/wakes.ts";
import type { Hold } from "./ledger.ts";

export interface KeyHold {
  id: string;
  /** Undefined is for good. */
  ttl?: number;
}

/** What it takes to run a call again in another process. */
export interface Request {
  input: unknown;
  key?: string;
  priority?: Priority;
  trace?: Readonly<Record<string, string>>;
  /** What other calls have asked to be kept out of its entry: values, and the paths of fields. */
  hidden?: string[];
  mask?: readonly string[];
}

export interface ApprovalRequest {
  rule: string;
  risk: Risk;
  /** A hash of the contract that the person is deciding on. */
  contract: string;
  cost: Record<string, string>;
  requestedAt: number;
  /** By when it must be decided and, once it is approved, begun. */
  expiresAt: number;
  approved?: true;
}

/** A call that holds something: a key, a reservation, or a place in a queue. Reads that hold nothing have none. */
export interface OpenCall {
  entry: JournalEntry;
  /**
   * - `running`: its owner is at work on it.
   * - `approval`, `deferred`, `paused`: it waits for a person, for a time, or for its steps.
   * - `ready`: it can go on, and no process has taken it yet.
   * - `held`: it ended `unknown` or `failed`, and keeps its keys and reservation until someone decides.
   */
  state: "running" | "approval" | "deferred" | "paused" | "ready" | "held";
  owner: string;
  /** Raised whenever the call changes hands. Only the holder of the present number may change it. */
  fence: number;
  /** It has only just begun, and its entry is here and not yet in the journal. */
  unlisted?: true;
  /** A write may have left. */
  sent?: true;
  /** It is a skill, whose steps are recorded. */
  durable?: true;
  /** Its caller was answered `pending`, so it is run again if its owner dies before sending it. */
  waited?: true;
  /** It has waited for a person, so a repeat of it is the same call until its result has been collected. */
  asked?: true;
  /** Its caller had gone before it could be answered `pending`, and so may make it again. */
  unheard?: true;
  /** Someone will ask for its result. */
  wanted?: true;
  keys: KeyHold[];
  /** Its id among the twins, if calls with the same arguments have to know of it. */
  twin?: string;
  /** What it has reserved. Undefined until it has been admitted. */
  holds?: Hold[];
  /** A sealed `Request`. */
  request?: string;
  approval?: ApprovalRequest;
  /** What its pending outcome says. */
  message?: string;
  progress?: Progress;
  pausedOn?: string[];
  /** The operator that answers in its place. */
  substitute?: string;
  /** Paused calls to wake when it ends. */
  waiters?: string[];
  cancel?: true;
  /** A held call's sealed outcome. */
  outcome?: string;
  /** How many reconcile lookups are left to try. */
  lookups?: number;
}

/** The reconcile lookups that an unknown write gets, beside the one before its caller is answered. */
export const LOOKUPS = 8;

/** What is left of a call for as long as a key points to it. */
export interface Receipt {
  status: Status;
  resource?: string;
}

export interface KeptResult {
  agent: string;
  worker?: string;
  /** The sealed outcome. */
  outcome: string;
  /** Its keys were freed, so it is not replayed. */
  freed?: true;
  /** The twin record that lasts until its agent has collected this. */
  twin?: string;
}

export interface StepRecord {
  call: string;
  /** Sealed, once the step has ended. */
  outcome?: string;
  wrote?: true;
}

export const openCalls = table<OpenCall>("open", { reread: true });
export const results = table<KeptResult>("result");
export const receipts = table<Receipt>("receipt");
/** A key is free when its call has no open record, result or receipt. */
export const keyTable = table<{ call: string; agent: string; input: string }>("key");
export const twins = table<{ call: string; ended?: "unknown" | "unheard" | "uncollected" }>("twin");
/** By `runId/step`. */
export const steps = table<StepRecord>("step", { reread: true });

/** Text that sorts as times do. */
export const sortable = (time: number) => Math.max(0, Math.ceil(time)).toString(36).padStart(9, "0");

export function wake(tx: Transaction, { entry, owner, state, cancel }: OpenCall, at = tx.now): void {
  const lane = `${entry.operator} ${cancel ? "cancel" : state}`;
  tx.put(wakes, `${sortable(at)} ${entry.id}`, { call: entry.id, owner, lane, ...(at > tx.now && { at }) });
}
