// An agent's handle on the kernel. It holds only a name, so it follows the config through reloads.

import { validatorFor } from "../core/contract/validate.ts";
import { messageOf, RequestError } from "../core/failure.ts";
import type { Listing } from "../core/operator.ts";
import type { Outcome } from "../core/outcome.ts";
import { allowSharing } from "../core/signals.ts";
import type { Agent, Announcement, CallOptions, Worker } from "./api.ts";
import { CALL, DESCRIBE, SEARCH, type Search, STATUS } from "./builtins.ts";
import { Call } from "./call/call.ts";
import { explain } from "./call/explain.ts";
import { readPage, withinLimit } from "./call/pages.ts";
import { enter } from "./call/path.ts";
import { accountsFor, warnOfBudgets } from "./call/spending.ts";
import { cancelCall } from "./jobs/decisions.ts";
import { reconcile } from "./jobs/reconcile.ts";
import { awaitOutcome, type Waiting } from "./jobs/status.ts";
import type { Caller } from "./policy/caller.ts";
import type { WorkerRecord } from "./policy/callers.ts";
import { spawn, tokenOf } from "./policy/spawn.ts";
import type { Runtime } from "./runtime.ts";
import type { SpawnOptions } from "./settings.ts";
import { toAmount } from "./state/amounts.ts";
import { charge, usesOf } from "./state/ledger.ts";
import { openCalls } from "./state/tables.ts";

/** With more tools than this, an agent is offered the search tool beside them. */
const FEW_TOOLS = 25;
const NO_OPTIONS: CallOptions = {};

export const isTool = ({ kind }: Listing) => kind === "tool" || kind === "skill" || kind === "plan";

export class AgentHandle implements Agent {
  readonly name: string;
  readonly #runtime: Runtime;
  readonly #search: Search;
  readonly #record: WorkerRecord | undefined;
  #shown: { of: readonly Listing[]; catalog: string; list: Listing[]; tools: Listing[] } | undefined;

  constructor(runtime: Runtime, search: Search, name: string, record?: WorkerRecord) {
    this.#runtime = runtime;
    this.#search = search;
    this.name = name;
    this.#record = record;
  }

  get #caller(): Caller {
    return this.#runtime.callers.of(this.name, this.#record);
  }

  get worker() {
    return this.#record?.id;
  }

  get token() {
    return this.#record && tokenOf(this.#runtime, this.#record.id);
  }

  get expiresAt() {
    return this.#record?.expiresAt;
  }

  /** Whoever holds a worker's token is the agent that made it, and no person. */
  get approvals() {
    return this.#record ? "admins" : (this.#runtime.settings.agents[this.name]?.approvals ?? "admins");
  }

  async call(name: string, input?: unknown, options: CallOptions = NO_OPTIONS): Promise<Outcome> {
    const runtime = this.#runtime;
    const caller = this.#caller;
    allowSharing(options.signal);
    const redirected = (name === STATUS || name === CALL) && this.#redirect(name, input, options);
    if (redirected) return redirected;
    const call = new Call(runtime, caller, name, input, options);
    let outcome = await enter(call);
    try {
      if (outcome.status === "unknown" && call.open?.lookups && !call.stop.aborted && call.deadline > Date.now()) {
        const held = await runtime.store.get(openCalls, call.id);
        outcome = (held && (await reconcile(runtime, caller, held))) ?? outcome;
      } else if (outcome.status === "pending" && options.waitMs) {
        const waitMs = Math.min(options.waitMs, call.deadline - Date.now());
        outcome = await awaitOutcome(runtime, outcome.id, { ...options, waitMs, collect: true });
      }
      return options.cut ? await withinLimit(runtime, caller, outcome, call.outputText) : outcome;
    } catch (error) {
      // The call's own outcome is on record, and stands.
      runtime.log.warn(`A call could not be followed up: ${messageOf(error)}`, { call: call.id });
      return outcome;
    }
  }

  /** Undefined when the input is wrong or the tool is denied, which the usual path then says. */
  #redirect(name: string, input: unknown, options: CallOptions): Promise<Outcome> | undefined {
    const schema = this.describe(name)?.contract.input;
    if (!schema || validatorFor(schema)(input).issues) return undefined;
    const given = input as { id: string; waitSeconds?: number; name: string; input?: unknown };
    if (name === STATUS) return this.status(given.id, { ...options, waitMs: (given.waitSeconds ?? 0) * 1000 });
    return given.name === CALL ? undefined : this.call(given.name, given.input, options);
  }

  get #listings() {
    const all = this.#caller.list(this.#runtime.registry);
    const catalog = this.#runtime.settings.agents[this.name]?.catalog ?? "full";
    if (this.#shown?.of === all && this.#shown.catalog === catalog) return this.#shown;
    const own = all.filter(isTool);
    const offered = ({ name, kind, source }: Listing) => {
      if (kind !== "builtin" || own.length === 0) return false;
      if (name === DESCRIBE || name === CALL) return catalog === "search";
      if (name === SEARCH) return catalog === "search" || own.length > FEW_TOOLS;
      // A built-in tool that comes with plans is of use only beside one.
      return source === "toolkernel" || own.some((listing) => listing.source === source);
    };
    const tools = [...(catalog === "search" ? [] : own), ...all.filter(offered)];
    this.#shown = { of: all, catalog, list: all.filter(({ kind }) => kind !== "builtin"), tools };
    return this.#shown;
  }

  list(): readonly Listing[] {
    return this.#listings.list;
  }

  tools(): readonly Listing[] {
    return this.#listings.tools;
  }

  describe(name: string): Listing | undefined {
    const target = this.#runtime.registry.find(name);
    return target && this.#caller.sees(target) ? target.listingFor(this.name) : undefined;
  }

  search(text: string, { limit = 10 } = {}): Promise<Listing[]> {
    return this.#search(this.#caller, text, limit);
  }

  explain(name: string, input?: unknown) {
    return explain(new Call(this.#runtime, this.#caller, name, input, NO_OPTIONS));
  }

  async status(
    id: string,
    options: Pick<CallOptions, (keyof Waiting & keyof CallOptions) | "cut"> = {},
  ): Promise<Outcome> {
    const caller = this.#caller;
    try {
      const { waitMs, signal, gone, onProgress } = options;
      allowSharing(signal);
      const outcome = await awaitOutcome(this.#runtime, id, {
        waitMs,
        signal,
        gone,
        onProgress,
        caller,
        collect: true,
        untilAsked: true,
      });
      return options.cut ? await withinLimit(this.#runtime, caller, outcome) : outcome;
    } catch (error) {
      const message = this.#runtime.scrubber.text(`The call cannot be looked up now: ${messageOf(error)}`);
      // Nothing is known of the call, and any other status would say that it had ended.
      return { status: "pending", id, reason: "running", message };
    }
  }

  cancel(id: string): Promise<Outcome> {
    return cancelCall(this.#runtime, id, {}, this.#caller);
  }

  page(id: string, page: number) {
    return readPage(this.#runtime, this.#caller, id, page);
  }

  budgets() {
    const accounts = accountsFor(this.#runtime, this.#caller);
    return this.#runtime.store.transact((tx) => usesOf(tx, accounts));
  }

  async charge(cost: Record<string, number>): Promise<void> {
    const amounts = new Map<string, bigint>();
    for (const [unit, value] of Object.entries(cost)) {
      const amount = toAmount(value);
      if (amount === undefined)
        throw new RequestError("invalid_input", `The cost in ${unit} must be a number that is not negative.`);
      amounts.set(unit, amount);
    }
    const accounts = accountsFor(this.#runtime, this.#caller);
    const { high } = await this.#runtime.store.transact((tx) => charge(tx, accounts, amounts));
    warnOfBudgets(this.#runtime, this.name, high);
  }

  async spawn(options: SpawnOptions = {}): Promise<Worker> {
    const record = await spawn(this.#runtime, this.#search, { name: this.name, record: this.#record }, options);
    return new AgentHandle(this.#runtime, this.#search, this.name, record) as Agent as Worker;
  }

  onListChanged(listener: () => void): () => void {
    let last = this.#listings;
    return this.#runtime.registry.onChange(() => {
      if (last === this.#listings) return;
      last = this.#listings;
      listener();
    });
  }

  onAnnouncement(listener: (announcement: Announcement) => void): () => void {
    const hear = (announcement: Announcement) => {
      const door = announcement.method.startsWith("notifications/prompts") ? "prompts" : "resources";
      if (this.describe(`${announcement.source}_${door}`)) listener(announcement);
    };
    this.#runtime.events.on("announcement", hear);
    return () => this.#runtime.events.off("announcement", hear);
  }
}
