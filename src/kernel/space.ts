// One tenant's kernel, as its admin sees it.

import { messageOf, RequestError } from "../core/failure.ts";
import type { JournalFilter } from "../core/journal.ts";
import { didYouMean } from "../core/names.ts";
import type { Listing } from "../core/operator.ts";
import { type OperatorStatus, operatorStatus } from "../core/settings.ts";
import { AgentHandle } from "./agent.ts";
import type { ActivitySpan, Agent, Approval, Decision, Space, SpaceEvents, StopTarget, Worker } from "./api.ts";
import { allOpenCalls } from "./jobs/adoption.ts";
import { approvalOf, approve, cancelCall, type Resolution, reject, release, resolve } from "./jobs/decisions.ts";
import { presentOutcome } from "./jobs/status.ts";
import { readEntry, readJournal } from "./journal.ts";
import { type WorkerRecord, workerTable } from "./policy/callers.ts";
import { type Origin, spawn, workerIdOf } from "./policy/spawn.ts";
import { statusTable, stopTable } from "./registry/switches.ts";
import type { Runtime } from "./runtime.ts";
import type { Finder } from "./search/finder.ts";
import type { SpawnOptions } from "./settings.ts";
import { accountsOf, usesOf } from "./state/ledger.ts";
import { openCalls } from "./state/tables.ts";
import { alertTable } from "./watch/alerts.ts";

type KnownWorker = { record: WorkerRecord; worker: Worker };

const WORKERS_REMEMBERED = 1000;
const OPENED_AT_ONCE = 100;

export abstract class SpaceHandle implements Space {
  readonly #runtime: Runtime;
  readonly #finder: Finder;
  readonly #agents = new Map<string, Agent>();
  readonly #workers = new Map<string, KnownWorker>();

  constructor(runtime: Runtime, finder: Finder) {
    this.#runtime = runtime;
    this.#finder = finder;
  }

  abstract sources(): ReturnType<Space["sources"]>;

  /** Whether the bearer token with this keyed hash still stands for the agent. */
  protected abstract honours(agent: string, hash: string): boolean;

  get name() {
    return this.#runtime.name;
  }

  get catalog() {
    return this.#runtime.registry;
  }

  agent(name?: string): Agent {
    const { agents } = this.#runtime.settings;
    if (name === undefined || !Object.hasOwn(agents, name)) {
      const names = Object.keys(agents);
      if (name === undefined && names.length === 1) return this.agent(names[0]);
      const there =
        names.length === 0
          ? "The config has none: add one under `agents`."
          : `There ${names.length === 1 ? "is" : "are"} ${names.join(", ")}.`;
      throw new RequestError(
        name === undefined ? "invalid_input" : "not_found",
        `${name === undefined ? "Name an agent." : `There is no agent named ${name}.`} ${there}`,
      );
    }
    let agent = this.#agents.get(name);
    if (!agent) {
      agent = new AgentHandle(this.#runtime, this.#finder.forCaller, name);
      this.#agents.set(name, agent);
    }
    return agent;
  }

  /** The worker that a token stands for, while it lasts. */
  workerFor(token: string): Agent | undefined | Promise<Agent | undefined> {
    const runtime = this.#runtime;
    const id = workerIdOf(runtime, token);
    if (id === undefined) return undefined;
    const live = ({ record: { agent, expiresAt, origin }, worker }: KnownWorker) => {
      const configured = expiresAt > runtime.clock() && Object.hasOwn(runtime.settings.agents, agent);
      return configured && (origin === undefined || this.honours(agent, origin)) ? worker : undefined;
    };
    const known = this.#workers.get(id);
    if (known) return live(known);
    return runtime.store.get(workerTable, id).then((record) => {
      if (!record) return undefined;
      if (this.#workers.size >= WORKERS_REMEMBERED) this.#workers.clear();
      const found = { record, worker: this.#handleOf(record) };
      this.#workers.set(id, found);
      return live(found);
    });
  }

  /** Makes a worker of this agent that ends with the token that asked for it. */
  async spawnFrom(origin: Origin, name: string, options: SpawnOptions = {}): Promise<Worker> {
    return this.#handleOf(
      await spawn(this.#runtime, this.#finder.forCaller, { name, record: undefined, origin }, options),
    );
  }

  #handleOf(record: WorkerRecord): Worker {
    return new AgentHandle(this.#runtime, this.#finder.forCaller, record.agent, record) as Agent as Worker;
  }

  agents() {
    const { settings, stops } = this.#runtime;
    return Object.keys(settings.agents).map((name) => ({ name, stopped: stops.values.has(`agent:${name}`) }));
  }

  search(text: string, { limit = 10 } = {}) {
    return this.#finder.among(this.catalog.all(), text, limit);
  }

  usage() {
    return this.#runtime.usage.all();
  }

  activity(span: ActivitySpan) {
    return this.#runtime.activity.series(span);
  }

  counts() {
    return { running: this.#runtime.running.size, operators: this.#runtime.counts.byOperator };
  }

  budgets() {
    const { settings, store } = this.#runtime;
    const agents = Object.entries(settings.agents).flatMap(([name, { budgets }]) =>
      accountsOf(`agent:${name}`, budgets),
    );
    return store.transact((tx) => usesOf(tx, [...accountsOf("space", settings.budgets), ...agents]));
  }

  calls(filter?: JournalFilter) {
    return readJournal(this.#runtime, filter);
  }

  async entry(id: string) {
    const live = this.#runtime.running.get(id)?.entry;
    return (
      (await readEntry(this.#runtime.store, id)) ??
      (live && { ...live, status: "pending" as const, reason: "running" as const })
    );
  }

  changes(cursor?: number) {
    return this.#runtime.store.changes(cursor, 1000);
  }

  status(id: string) {
    return presentOutcome(this.#runtime, id);
  }

  cancel(id: string, decision?: Decision) {
    return cancelCall(this.#runtime, id, decision);
  }

  async approvals(ids?: readonly string[]): Promise<Approval[]> {
    const wanted = ids ?? (await this.approvalIds());
    const found: (Approval | undefined)[] = [];
    for (let at = 0; at < wanted.length; at += OPENED_AT_ONCE) {
      found.push(...(await Promise.all(wanted.slice(at, at + OPENED_AT_ONCE).map((id) => this.approval(id)))));
    }
    return found.filter((approval) => approval !== undefined);
  }

  async approvalIds(): Promise<string[]> {
    const now = this.#runtime.clock();
    const ids: string[] = [];
    for await (const { state, approval, entry } of allOpenCalls(this.#runtime)) {
      if (state === "approval" && (approval?.expiresAt ?? 0) > now) ids.push(entry.id);
    }
    return ids;
  }

  async approval(id: string) {
    return approvalOf(this.#runtime, await this.#runtime.store.get(openCalls, id));
  }

  approve(id: string, decision?: Decision) {
    return approve(this.#runtime, id, decision);
  }

  reject(id: string, decision?: Decision) {
    return reject(this.#runtime, id, decision);
  }

  resolve(id: string, as: "ok" | "failed", resolution?: Resolution) {
    return resolve(this.#runtime, id, as, resolution);
  }

  release(id: string, decision?: Decision) {
    return release(this.#runtime, id, decision);
  }

  async setStatus(
    operator: string,
    status: OperatorStatus | null,
    { replacedBy, by, reason }: Decision & { replacedBy?: string } = {},
  ) {
    if (status !== null && !operatorStatus.safeParse(status).success) {
      throw new RequestError("invalid_input", "A status is active, deprecated or disabled.");
    }
    await this.#listing(operator);
    if (replacedBy !== undefined) await this.#listing(replacedBy);
    await this.#runtime.store.transact(
      (tx) =>
        status === null ? tx.delete(statusTable, operator) : tx.put(statusTable, operator, { status, replacedBy }),
      { durable: true },
    );
    this.#record(`set ${operator} to ${status ?? "the config's status"}`, { by, reason });
    return this.#listing(operator);
  }

  async stop(target: StopTarget, decision: Decision = {}) {
    const [, kind, name = ""] = /^(?:writes|(agent|operator):(.+))$/.exec(target) ?? [undefined, "neither"];
    if (kind === "neither")
      throw new RequestError("invalid_input", "What can be stopped is writes, agent:NAME or operator:NAME.");
    if (kind === "agent") this.agent(name);
    // An operator can be stopped while its source is down, or has not been started here.
    if (kind === "operator" && !this.catalog.awaits(name)) await this.#listing(name);
    const { by, reason } = this.#runtime.scrubber.value(decision);
    await this.#runtime.store.transact((tx) => tx.put(stopTable, target, { by, reason, at: tx.now }), {
      durable: true,
    });
    this.#record(`stopped ${target}`, decision);
  }

  async resume(target: StopTarget, decision: Decision = {}) {
    const stopped = await this.#runtime.store.transact((tx) => {
      const stop = tx.get(stopTable, target);
      if (stop) tx.delete(stopTable, target);
      return stop;
    });
    if (!stopped) throw new RequestError("conflict", `${target} is not stopped.`);
    this.#record(`resumed ${target}`, decision);
  }

  stops() {
    return Array.from(this.#runtime.stops.values, ([target, stop]) => ({ target: target as StopTarget, ...stop }));
  }

  async alerts() {
    // Queued behind any alert that is still being written.
    await this.#runtime.store.transact(() => {});
    return (await this.#runtime.store.list(alertTable, { limit: 500 })).map(({ value }) => value);
  }

  on<Event extends keyof SpaceEvents>(event: Event, listener: (value: SpaceEvents[Event]) => void): () => void {
    const { events, log } = this.#runtime;
    const guarded = (value: unknown) => {
      try {
        listener(value as SpaceEvents[Event]);
      } catch (error) {
        log.warn(`A listener for ${event} threw: ${messageOf(error)}`);
      }
    };
    events.on(event as keyof SpaceEvents, guarded);
    return () => events.off(event as keyof SpaceEvents, guarded);
  }

  async #listing(name: string): Promise<Listing> {
    await this.#runtime.starting(name);
    const listing = this.catalog.get(name);
    if (listing) return listing;
    const known = this.catalog.all().map((each) => each.name);
    throw new RequestError("not_found", `There is no operator named ${name}.${didYouMean(name, known)}`);
  }

  #record(deed: string, { by = "An admin", reason }: Decision): void {
    this.#runtime.alerts.raise({ type: "admin", message: `${by} ${deed}${reason ? `: ${reason}` : "."}` });
  }
}
