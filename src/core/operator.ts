// The one shape that every tool takes. Sources make operators, and the kernel runs them; neither knows the other.

import type { JsonObject } from "./json.ts";
import type { ContentBlock, Outcome, Progress } from "./outcome.ts";
import type { Effect, OperatorSettings, OperatorStatus, Risk } from "./settings.ts";

export type JsonSchema = JsonObject | boolean;

/** MCP's tool annotations. Other sources say the same things with them: a GET is `readOnlyHint`. */
export interface Hints extends JsonObject {
  readOnlyHint?: boolean;
  destructiveHint?: boolean;
  idempotentHint?: boolean;
  openWorldHint?: boolean;
}

/** What an operator promises. Plain JSON, and never changed once it has been offered. */
export interface Contract {
  description: string;
  input: JsonObject;
  output?: JsonObject;
  hints?: Hints;
  /** The rest of an MCP tool's definition, passed on as it is: `title`, `icons`, `_meta`. */
  extras?: JsonObject;
}

export interface Issue {
  /** The field, as `body.items[2].sku`; empty for the value itself. */
  path: string;
  /** What was expected there. */
  message: string;
}

/** `value` is what to go on with: a Standard Schema may have filled in defaults or converted it. */
export type Checked = { value: unknown; issues?: undefined } | { issues: Issue[] };
export type Validator = (value: unknown, agent?: string) => Checked | Promise<Checked>;

export interface Result {
  data: unknown;
  content?: ContentBlock[];
  /** With `content`: `data` is structured content, and was not read from the text. */
  structured?: true;
  meta?: JsonObject;
  warnings?: string[];
}

/** A durable run that cannot go on until these child calls end. It is run again, from the start, when one does. */
export interface Paused {
  pausedOn: string[];
  message: string;
}

export interface ChildOptions {
  /**
   * Names this call within a durable run. A step that has ended is not run again: its recorded outcome is
   * returned, and a step that is still waiting gives its present one. Give a retry a name of its own.
   */
  step?: string;
  key?: string;
  version?: number;
  signal?: AbortSignal;
}

/** A request from a tool to the caller's side, such as `elicitation/create`, with MCP's params and result. */
export interface ClientChannel {
  /** MCP client capabilities. */
  capabilities: JsonObject;
  /** `key` is the name that a 2026 server gave the request, which a 2026 client is asked under. */
  request(method: string, params: JsonObject, signal?: AbortSignal, key?: string): Promise<JsonObject>;
  /** A notification other than progress, such as `notifications/message`. */
  notify?(method: string, params: JsonObject): void;
}

export interface RunContext {
  /** The call's id. */
  readonly id: string;
  /** The configured agent that is calling; for a worker, its root. */
  readonly agent: string;
  /** Aborts at the timeout or on cancellation. It is made on first use; `onAbort` is cheaper. */
  readonly signal: AbortSignal;
  /** Sets the one listener that hears of the timeout or cancellation. It must not throw. */
  onAbort(listener: (reason: Error) => void): void;
  /** When this attempt is given up, in milliseconds since the epoch. */
  readonly deadline: number;
  /** The same for every attempt and repeat of this write. Send it upstream as the idempotency key. */
  readonly key: string;
  readonly settings: OperatorSettings;
  readonly conversation: string | undefined;
  /** W3C trace context to send upstream (`traceparent`, `tracestate`), when there is one. */
  readonly trace: Readonly<Record<string, string>> | undefined;
  /** Present while the caller's client can be asked things. */
  readonly client: ClientChannel | undefined;
  /** Whether the caller wants progress. Reporting it is harmless either way. */
  readonly wantsProgress: boolean;
  progress(update: Progress): void;
  /** Calls another operator as the same agent, within this call's deadline. Never rejects. */
  call(name: string, input: unknown, options?: ChildOptions): Promise<Outcome>;
  /** Whether this is a durable run that had begun before, and is being replayed after a crash or a pause. */
  readonly resumed?: boolean;
  /** Whether this durable run has already made the child call named `step`, now or before it was resumed. */
  began?(step: string): Promise<boolean>;
  /** The work has become a job: the caller is answered `pending`, and the run has `timeoutMs` more to finish. */
  detach(timeoutMs: number): Promise<void>;
}

/** `resources` and `prompts` are an MCP source's doors to them, and are not listed as tools. */
export type OperatorKind = "tool" | "resources" | "prompts" | "skill" | "plan" | "builtin";

export interface Operator {
  /** The source's own name for it. The registry adds the source's prefix and makes it portable. */
  name: string;
  /** By default `tool`. A `skill` is durable: its steps go to a person in its place, and it may pause. */
  kind?: OperatorKind;
  contract: Contract;
  /** What the source or the code declares. The config's `operators` is laid over it. */
  settings?: OperatorSettings;
  /** Used in place of the contract's JSON Schemas. */
  validateInput?: Validator;
  validateOutput?: Validator;
  /** A narrower contract for one agent. Must return the same object each time, or undefined for the usual one. */
  contractFor?(agent: string): Contract | undefined;
  /** Changes whenever the contract may have: while it is the same, a lazy contract need not be read. */
  revision?: string;
  version?: number;
  /** The older versions that can still be called. */
  earlier?: readonly Operator[];
  /** The operators that it calls, by their full names. */
  uses?: readonly string[];
  /** Throws a `Failure` to say how far the request got. */
  run(input: unknown, context: RunContext): Promise<Result | Paused>;
}

/** An operator as the catalog shows it: under its full name, with the config laid over it. */
export interface Listing {
  name: string;
  /** The source's name; `code` for operators given to `createKernel`, `skills`, `plans` or `toolkernel`. */
  source: string;
  /** The source's own name for it. */
  tool: string;
  kind: OperatorKind;
  contract: Contract;
  effect: Effect;
  risk: Risk;
  status: OperatorStatus;
  settings: OperatorSettings;
  version?: number;
  uses?: readonly string[];
  /** Why it cannot be called at present, such as a breaking change that nobody has accepted. */
  held?: string;
}

export interface Catalog {
  get(name: string): Listing | undefined;
  /** Sorted by name. The same array until something changes, so it can key a cache. */
  all(): readonly Listing[];
  /** Whether `name` may belong to a source that has never been reached, so that nothing is known of it yet. */
  awaits(name: string): boolean;
  /** Returns a function that stops listening. */
  onChange(listener: () => void): () => void;
}

/** A catalog as it stands, real or supposed. */
export type Lookup = Pick<Catalog, "get" | "all" | "awaits">;
