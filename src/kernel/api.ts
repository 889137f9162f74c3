// What faces and programs see of the kernel: an `Agent` for those who call, and a `Space` for those who govern.

import type { JournalEntry, JournalFilter, JournalPage } from "../core/journal.ts";
import type { JsonObject } from "../core/json.ts";
import type { Catalog, ClientChannel, Listing } from "../core/operator.ts";
import type { CallError, Outcome, Progress } from "../core/outcome.ts";
import type { OperatorStatus, Priority, Risk } from "../core/settings.ts";
import type { Health, Withheld } from "../core/source.ts";
import type { SpawnOptions } from "./settings.ts";

/** The part of an AbortSignal that a call uses. Faces pass a `Cancellation`, which is cheaper to make. */
export interface CancelSignal {
  readonly aborted: boolean;
  addEventListener(type: "abort", listener: () => void): void;
  removeEventListener(type: "abort", listener: () => void): void;
}

export interface CallOptions {
  /** An idempotency key: repeats with the same key reach the tool at most once. */
  key?: string;
  signal?: CancelSignal;
  /** The caller's deadline, in milliseconds from now. */
  timeoutMs?: number;
  /** How long to wait for a call that needs a person, is deferred or pauses, before answering `pending` (0). */
  waitMs?: number;
  /** Answers `pending` at once, and runs the call as a job. */
  background?: boolean;
  /** Lowers the operator's priority. Only the config can raise it. */
  priority?: Priority;
  /** Which version of a skill to run. */
  version?: number;
  onProgress?(update: Progress): void;
  /** Cuts a result that is past `limits.result`, and keeps the whole for `page`. */
  cut?: boolean;
  /** Groups calls in the journal, and holds a plan's progress. */
  conversation?: string;
  /** Marks the turn that this call counts toward. */
  turn?: { id: string; bulk?: boolean };
  client?: ClientChannel;
  /** W3C trace context from the caller. */
  trace?: Readonly<Record<string, string>>;
  /** Names the span of a call that came as an MCP request. */
  via?: "mcp";
  /** Aborts when the caller can no longer be answered. Unlike `signal`, it leaves the call running. */
  gone?: { readonly aborted: boolean };
}

/** A call that waits for a person. */
export interface Approval {
  id: string;
  agent: string;
  worker?: string;
  operator: string;
  risk: Risk;
  /** The exact arguments, with secrets scrubbed. */
  input: unknown;
  /** The rule that paused it. */
  rule: string;
  /** What it would cost, by unit. */
  cost: Record<string, string>;
  /** The budgets that it would be charged to, as they stand. */
  budgets: BudgetUse[];
  requestedAt: number;
  expiresAt: number;
  parent?: string;
}

export interface BudgetUse {
  /** `space`, `agent:NAME` or `worker:ID`. */
  owner: string;
  unit: string;
  per: "minute" | "hour" | "day" | "week" | "month" | "lifetime";
  /** Decimal text. `used` includes what is reserved. */
  limit: string;
  used: string;
  resetsAt?: number;
}

export interface Explanation {
  verdict: "run" | "ask" | "refuse";
  /** What each stage of the call path says, up to the first that refuses. */
  checks: { stage: string; passed: boolean; message: string }[];
  error?: CallError;
}

export interface ResultPage {
  text: string;
  page: number;
  pages: number;
}

/** An MCP notification from a source that belongs to no call. */
export interface Announcement {
  source: string;
  method: string;
  params: JsonObject;
}

/** `Known` has each operator's input and output types by its name. With this default, both are `unknown`. */
// biome-ignore lint/suspicious/noExplicitAny: only so that a typed agent can be passed where any agent will do
export type Signatures = any;

type Name<Known> = (keyof Known & string) | (string & {});
type Side<Known, Called, Which extends "input" | "output"> = string extends keyof Known
  ? unknown
  : Called extends keyof Known
    ? Known[Called] extends Record<Which, infer Type>
      ? Type
      : unknown
    : unknown;

export interface Agent<Known = Signatures> {
  /** The configured agent's name; for a worker, its root's. */
  readonly name: string;
  /** A worker's id. */
  readonly worker: string | undefined;
  /** Whether the person at this agent's own client may approve its calls. */
  readonly approvals: "admins" | "client";
  /** Never rejects. */
  call<Called extends Name<Known>>(
    name: Called,
    input?: Side<Known, Called, "input">,
    options?: CallOptions,
  ): Promise<Outcome<Side<Known, Called, "output">>>;
  /** Everything that it may call, of every kind. The same array until something changes, so it can key a cache. */
  list(): readonly Listing[];
  /** What to show its model as tools, built-in ones included. The same array until something changes. */
  tools(): readonly Listing[];
  /** One operator, if it may call it. */
  describe(name: string): Listing | undefined;
  /** What it may call, ranked for a task. */
  search(text: string, options?: { limit?: number }): Promise<Listing[]>;
  /** Why a call would run or not. It sends, reserves and journals nothing. */
  explain(name: string, input?: unknown): Promise<Explanation>;
  /** The present outcome of one of its own calls, after waiting up to `waitMs` for a pending one to end. */
  status(id: string, options?: Pick<CallOptions, "waitMs" | "signal" | "onProgress" | "cut">): Promise<Outcome>;
  cancel(id: string): Promise<Outcome>;
  /** A page, counted from 1, of one of its own results that was cut. Throws a `RequestError`. */
  page(id: string, page: number): Promise<ResultPage>;
  budgets(): Promise<BudgetUse[]>;
  /** Charges what was spent outside any call, such as model tokens. It is recorded even when it overruns. */
  charge(cost: Record<string, number>): Promise<void>;
  /** Makes a worker, which can do no more than this agent. Throws a `RequestError` for bad options. */
  spawn(options?: SpawnOptions): Promise<Worker<Known>>;
  /** Hears that `list` has changed. Returns a function that stops listening. */
  onListChanged(listener: () => void): () => void;
  /** Hears from the sources whose resources or prompts it may use. */
  onAnnouncement(listener: (announcement: Announcement) => void): () => void;
}

export interface Worker<Known = Signatures> extends Agent<Known> {
  readonly worker: string;
  /** A bearer token for HTTP, which ends with the worker. */
  readonly token: string;
  readonly expiresAt: number;
}

export interface Usage {
  calls: number;
  errors: number;
  errorRate: number;
  meanMs: number;
  p50Ms: number;
  p95Ms: number;
  lastCalledAt?: number;
}

export type ActivitySpan = "minutes" | "hour" | "day" | "week";

/** The calls that ended between `at` and the next point. */
export interface ActivityPoint {
  at: number;
  ok: number;
  refused: number;
  failed: number;
  unknown: number;
  /** By unit. It is for charts: `budgets` has the exact figures. */
  spent: Record<string, number>;
  p50Ms?: number;
  p95Ms?: number;
}

export interface OperatorCounts {
  /** By agent, and then by `ok` or by a status and an error code with a space between. */
  endings: Map<string, Map<string, number>>;
  /** The calls that reached the tool, by bucket of duration. */
  durations: number[];
  totalMs: number;
  retries: number;
  replays: number;
}

/** A call that is on the path. `entry` is replaced as the call goes on. */
export interface TracedCall {
  readonly entry: JournalEntry;
  /** Its caller's W3C trace context or, for a step, its run's. */
  readonly trace: CallOptions["trace"];
  readonly options: Pick<CallOptions, "via">;
}

/** Stands around every call. It calls `run` once, with the trace context for the call's children and its tool. */
export type Tracing = (
  call: TracedCall,
  about: { space: string; listing: Listing | undefined },
  run: (trace: CallOptions["trace"]) => Promise<Outcome>,
) => Promise<Outcome>;

export interface SourceStatus {
  name: string;
  health: Health;
  breaker: "closed" | "open";
  operators: number;
  withheld: readonly Withheld[];
}

export interface Alert {
  at: number;
  /** Such as `approval`, `unknown`, `budget`, `overrun`, `drift`, `fallback`, `source`, `contract`. */
  type: string;
  message: string;
  call?: string;
  agent?: string;
  operator?: string;
}

export interface Decision {
  /** Who decided, for the journal. */
  by?: string;
  reason?: string;
}

/** `writes`, `agent:NAME` or `operator:NAME`. */
export type StopTarget = "writes" | `agent:${string}` | `operator:${string}`;

export interface SpaceEvents {
  /** A call's entry has been committed: when it begins to wait, and when it ends. */
  entry: JournalEntry;
  alert: Alert;
}

/** One tenant. Whoever holds this object is its admin. Requests that cannot be carried out throw `RequestError`. */
export interface Space<Known = Signatures> {
  readonly name: string;
  readonly catalog: Catalog;
  /** The name can be left out where there is only one agent. */
  agent(name?: string): Agent<Known>;
  agents(): { name: string; stopped: boolean }[];
  sources(): SourceStatus[];
  search(text: string, options?: { limit?: number }): Promise<Listing[]>;
  /** By operator, over all processes. */
  usage(): Promise<Map<string, Usage>>;
  /** The last ten minutes, hour, day or week over all processes, in even steps, oldest first. */
  activity(span: ActivitySpan): Promise<ActivityPoint[]>;
  /** What this process has done since it started, and how many calls it is at work on. */
  counts(): { running: number; operators: ReadonlyMap<string, OperatorCounts> };
  budgets(): Promise<BudgetUse[]>;
  calls(filter?: JournalFilter): Promise<JournalPage>;
  entry(id: string): Promise<JournalEntry | undefined>;
  /**
   * Follows the journal of every process: up to 1,000 entries, in the order in which they were last written, and
   * the cursor to ask with next. With no cursor it gives no entries, and the cursor of the present.
   */
  changes(cursor?: number): Promise<{ results: JournalEntry[]; cursor: number }>;
  /** Any call's present outcome. */
  status(id: string): Promise<Outcome>;
  cancel(id: string, decision?: Decision): Promise<Outcome>;
  /** Oldest first: all of them, or those of `ids` that still wait. */
  approvals(ids?: readonly string[]): Promise<Approval[]>;
  /** The ids of the calls that wait for a person, oldest first. It opens none of their arguments. */
  approvalIds(): Promise<string[]>;
  approval(id: string): Promise<Approval | undefined>;
  /** Records the decision. The call's owner then checks policy and budget again, and runs it once. */
  approve(id: string, decision?: Decision): Promise<Outcome>;
  reject(id: string, decision?: Decision): Promise<Outcome>;
  /** Says what became of an unknown write. `failed` frees its key and its reservation. */
  resolve(id: string, as: "ok" | "failed", decision?: Decision & { data?: unknown }): Promise<Outcome>;
  /** Frees the key and the reservation of a failed write. */
  release(id: string, decision?: Decision): Promise<Outcome>;
  /** Overrides the config's status in every process; null goes back to the config's. */
  setStatus(
    operator: string,
    status: OperatorStatus | null,
    more?: Decision & { replacedBy?: string },
  ): Promise<Listing>;
  /** The stop switch. It holds in every process within a second, and through restarts. */
  stop(target: StopTarget, decision?: Decision): Promise<void>;
  resume(target: StopTarget, decision?: Decision): Promise<void>;
  stops(): (Decision & { target: StopTarget; at: number })[];
  /** The last week's, newest first. */
  alerts(): Promise<Alert[]>;
  /** Hears of what happens in this process. Returns a function that stops listening. */
  on<Event extends keyof SpaceEvents>(event: Event, listener: (value: SpaceEvents[Event]) => void): () => void;
}
