// The 2025 sessions of one HTTP server. Each is bound to the agent that began it, and is recorded in the store, so that
// a client goes on in the same conversation after a restart or on another node. Few clients recover from a lost session.

import { type Table, table } from "../../core/records.ts";
import { type Caller, ownerOf } from "./caller.ts";
import { Session } from "./session.ts";

type Stored = Pick<Session, "version" | "capabilities"> & { owner: string };
const SESSIONS: Table<Stored> = table("mcp_sessions");

const IDLE_MS = 24 * 3_600_000;
/** How often a session in use has its record's expiry put off. */
const RENEW_MS = 3_600_000;
const MOST_FOR_AN_AGENT = 1000;

export interface Live {
  readonly session: Session;
  readonly caller: Caller;
  usedAt: number;
  savedAt: number;
  /** Ends the stream that the client holds open, while there is one. */
  endStream?: (() => void) | undefined;
}

const agentOf = ({ space, agent }: Caller) => `${space.name}\n${agent.name}`;
const isBusy = ({ session, endStream }: Live) => session.running.size > 0 || endStream !== undefined;

export class Sessions {
  readonly #byId = new Map<string, Live>();
  readonly #byAgent = new Map<string, Set<Live>>();

  /** The session, if it is this caller's and this process has it. */
  get(id: string, { space, agent }: Caller): Live | undefined {
    const live = this.#byId.get(id);
    if (!live) return undefined;
    const owner = live.caller;
    if (owner.space !== space || owner.agent.name !== agent.name || owner.agent.worker !== agent.worker) return;
    live.usedAt = Date.now();
    return live;
  }

  /** The session, if it is this caller's and the store has it. */
  async revive(id: string, caller: Caller): Promise<Live | undefined> {
    const stored = /^[\da-f-]{36}$/.test(id) ? await caller.space.records.get(SESSIONS, id) : undefined;
    if (stored?.owner !== ownerOf(caller)) return undefined;
    if (!this.get(id, caller)) {
      // A reload may have replaced its Space.
      const former = this.#byId.get(id);
      if (former) this.#forget(former);
      const session = new Session(caller, id);
      session.version = stored.version;
      session.capabilities = stored.capabilities;
      session.watch();
      await this.add(session, caller);
    }
    return this.get(id, caller);
  }

  /** An agent that has too many loses the one that it has left unused for longest. */
  async add(session: Session, caller: Caller): Promise<void> {
    const live: Live = { session, caller, usedAt: Date.now(), savedAt: 0 };
    const own = this.#byAgent.get(agentOf(caller)) ?? new Set();
    const rank = (each: Live) => (isBusy(each) ? Date.now() : each.usedAt);
    const evicted = own.size >= MOST_FOR_AN_AGENT && [...own].reduce((a, b) => (rank(b) < rank(a) ? b : a));
    this.#byId.set(session.id, live);
    this.#byAgent.set(agentOf(caller), own.add(live));
    await Promise.all([this.#save(live), evicted && this.end(evicted)]);
  }

  async end(live: Live): Promise<void> {
    this.#forget(live);
    await live.caller.space.records.transact((tx) => tx.delete(SESSIONS, live.session.id));
  }

  /** Forgets idle sessions, and keeps the records of the others from expiring. */
  sweep(): void {
    const now = Date.now();
    for (const live of this.#byId.values()) {
      if (isBusy(live)) live.usedAt = now;
      if (now - live.usedAt > IDLE_MS) this.#forget(live);
      else if (live.usedAt - live.savedAt > RENEW_MS) void this.#save(live);
    }
  }

  /** Their records stay, for the next process. */
  close(): void {
    for (const live of this.#byId.values()) this.#forget(live);
  }

  #forget(live: Live): void {
    this.#byId.delete(live.session.id);
    this.#byAgent.get(agentOf(live.caller))?.delete(live);
    live.endStream?.();
    live.session.close();
  }

  async #save(live: Live): Promise<void> {
    const { session, caller } = live;
    const stored = { owner: ownerOf(caller), version: session.version, capabilities: session.capabilities };
    live.savedAt = Date.now();
    await caller.space.records
      .transact((tx) => tx.put(SESSIONS, session.id, stored, tx.now + IDLE_MS + RENEW_MS))
      .catch(() => caller.space.log.warn("An MCP session could not be stored, and will not outlast this process"));
  }
}
