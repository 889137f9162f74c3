// Agents come from the config and workers from the store. A worker keeps only its own narrowing: its root's grants
// are looked up at each call, so whatever is taken from an agent is taken from its workers too.

import { table } from "../../core/records.ts";
import type { AgentSettings } from "../settings.ts";
import { Caller } from "./caller.ts";
import { Grant, type GrantSettings } from "./grant.ts";

export interface WorkerRecord {
  id: string;
  agent: string;
  /** From the oldest ancestor that is a worker down to itself. */
  levels: { id: string; settings: GrantSettings; expiresAt: number }[];
  expiresAt: number;
  /** The keyed hash of the bearer token that made it or its ancestor. Its own token works only while that one does. */
  origin?: string | undefined;
}

export const workerTable = table<WorkerRecord>("worker");

const NOTHING: GrantSettings = { allow: [], ask: [], deny: [{ match: "*" }], budgets: [], confirm: "auto" };

export class Callers {
  #agents = new Map<string, Caller>();
  readonly #workers = new WeakMap<WorkerRecord, { root: Caller; caller: Caller }>();
  readonly #records = new WeakMap<Caller, WorkerRecord>();

  configure(agents: Readonly<Record<string, AgentSettings>>): void {
    this.#agents = new Map(
      Object.entries(agents).map(([name, settings]) => [
        name,
        new Caller(name, [new Grant(`agent:${name}`, settings)]),
      ]),
    );
  }

  /** An agent that has left the config may call nothing. */
  of(name: string, worker?: WorkerRecord): Caller {
    const root = this.#agents.get(name) ?? new Caller(name, [new Grant(`agent:${name}`, NOTHING)]);
    if (!worker) return root;
    const known = this.#workers.get(worker);
    if (known?.root === root) return known.caller;
    const grants = worker.levels.map(({ id, settings, expiresAt }) => new Grant(`worker:${id}`, settings, expiresAt));
    const caller = new Caller(name, [...root.grants, ...grants], worker.id, worker.expiresAt);
    this.#workers.set(worker, { root, caller });
    this.#records.set(caller, worker);
    return caller;
  }

  /** The same caller under the present config, which may have been reloaded since its call began. */
  current(caller: Caller): Caller {
    return this.of(caller.name, this.#records.get(caller));
  }
}
