// Keeps one session with a server alive: opens it, doubts it, and opens another with backoff when it ends. Calls that
// arrive in between share that one reconnection, and are refused as unsent when it will not come in time.

import { backoff } from "../../core/clock.ts";
import { Failure, toFailure, unavailable } from "../../core/failure.ts";
import type { JsonObject } from "../../core/json.ts";
import { SUBSCRIPTION_KEY } from "../../core/mcp-words.ts";
import type { RunContext } from "../../core/operator.ts";
import { Session } from "./session.ts";
import type { McpSettings } from "./settings.ts";
import { type Connect, SessionExpired } from "./transport.ts";
import { Watch } from "./watch.ts";

const BACKOFF = { baseMs: 100, maxMs: 30_000 };
/** A session that lasted this long was no crash loop. */
const STEADY_MS = 10_000;
/** A call waits for a next try that is no further off than this. */
const WORTH_WAITING_MS = 1000;
/** A wait ends this long before the call's deadline, so that the call is known to be unsent. */
const MARGIN_MS = 50;

/** How to reach a server. */
export interface Dialer {
  /** Whether two sessions must not overlap, as two copies of a program may want the same port or file. */
  readonly exclusive: boolean;
  /** Resolves to an open session. Each one that it tries comes from `make`, so that the link can end it. */
  dial(make: (connect: Connect) => Session): Promise<Session>;
  /** Throws an `unsent` Failure if this agent may not call on this session. */
  admit?(session: Session, agent: string): void;
}

/** The ways to a server. */
export interface Route {
  shared: Dialer;
  /** The way for an agent that must not use the shared one. */
  own?(agent: string): Dialer | undefined;
  close?(): Promise<void>;
}

export interface LinkEvents {
  /** A session has opened. Calls use it once this resolves; a rejection counts as a failed try. */
  up(session: Session): Promise<void>;
  down(failure: Failure, lastWords?: string): void;
  /** Something that the server announced may have been missed. */
  gap(): void;
  notification(method: string, params: JsonObject): void;
}

/** A session, and how many calls are using it. */
interface Lease {
  session: Session;
  since: number;
  calls: number;
  /** The latest of its calls' deadlines. */
  deadline: number;
  checking: boolean;
  onIdle?: () => void;
}

export class Link {
  readonly watch: Watch;
  readonly #dialer: Dialer;
  readonly #events: LinkEvents;
  readonly #settings: McpSettings;
  /** Every session that has not finished closing. */
  readonly #sessions = new Set<Session>();
  readonly #waiting = new Set<(failure?: Failure) => void>();
  #live: Lease | undefined;
  #retiring: Promise<unknown> | undefined;
  #next: { timer: NodeJS.Timeout; at: number; failure: Failure } | undefined;
  #failures = 0;
  #stale = false;
  #closed = false;

  constructor(dialer: Dialer, settings: McpSettings, events: LinkEvents) {
    this.#dialer = dialer;
    this.#settings = settings;
    this.#events = events;
    this.watch = new Watch(events.gap);
  }

  get session(): Session | undefined {
    return this.#live?.session;
  }

  /** Makes one try, and schedules the next if it fails. Never rejects. */
  async open(): Promise<void> {
    clearTimeout(this.#next?.timer);
    this.#next = undefined;
    if (this.#retiring && this.#dialer.exclusive) await this.#retiring;
    this.#stale = false;
    const tried: Session[] = [];
    let ending: [Failure, string?] | undefined;
    const make = (connect: Connect) => {
      if (this.#closed) throw unavailable("The source was closed.");
      const session: Session = new Session(connect, this.#settings, {
        notification: (method, params) => this.#hear(method, params),
        doubt: () => void this.#check(session),
        end: (failure, lastWords) => {
          if (session === tried.at(-1)) ending = [failure, lastWords];
          this.#lose(session, failure, lastWords);
        },
      });
      tried.push(session);
      this.#sessions.add(session);
      return session;
    };
    try {
      const session = await this.#dialer.dial(make);
      for (const other of tried) if (other !== session) void this.#end(other);
      this.watch.attach(session);
      await this.#events.up(session);
      if (ending) throw ending[0];
      this.#live = { session, since: Date.now(), calls: 0, deadline: 0, checking: false };
      if (this.#stale) this.renew();
      else for (const wake of this.#waiting) wake();
    } catch (thrown) {
      const lastWords = ending?.[1];
      this.#retiring = Promise.all(tried.map((session) => this.#end(session)));
      this.#retry(toFailure(thrown), lastWords);
    }
  }

  /** Runs `work` on the session. If the server has forgotten it, nothing was done, and `work` runs on the next. */
  async use<Value>(caller: RunContext, work: (session: Session) => Promise<Value>, again = true): Promise<Value> {
    while (!this.#live) await this.#wait(caller);
    const lease = this.#live;
    this.#dialer.admit?.(lease.session, caller.agent);
    lease.calls++;
    lease.deadline = Math.max(lease.deadline, caller.deadline);
    try {
      return await work(lease.session);
    } catch (thrown) {
      if (!(thrown instanceof SessionExpired) || !again) throw thrown;
      if (lease === this.#live) this.renew();
    } finally {
      if (--lease.calls === 0) lease.onIdle?.();
    }
    return this.use(caller, work, false);
  }

  /** Opens a new session now. Calls in flight finish on the old one. */
  renew(): void {
    if (this.#closed) return;
    if (this.#live) this.#retire(this.#live);
    else if (!this.#next) {
      this.#stale = true;
      return;
    }
    void this.open();
  }

  /** Brings the next try forward, if one is due. */
  hurry(): void {
    if (this.#next) this.renew();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#live = undefined;
    clearTimeout(this.#next?.timer);
    this.watch.attach(undefined);
    for (const wake of this.#waiting) wake(unavailable("The source was closed."));
    await Promise.all([...this.#sessions].map((session) => this.#end(session)));
  }

  #hear(method: string, params: JsonObject): void {
    if (method !== "notifications/subscriptions/acknowledged") this.#events.notification(method, params);
    else this.watch.acknowledge((params._meta as JsonObject | undefined)?.[SUBSCRIPTION_KEY]);
  }

  #wait(caller: RunContext): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw unavailable("The source was closed.");
      if (this.#next && this.#next.at - Date.now() > WORTH_WAITING_MS) throw this.#refusal(this.#next);
      const wake = (failure?: Failure) => {
        clearTimeout(timer);
        this.#waiting.delete(wake);
        if (failure) reject(failure);
        else resolve();
      };
      const late = () => wake(unavailable("The server is not ready yet. Try again shortly."));
      const timer = setTimeout(late, Math.min(caller.deadline - Date.now() - MARGIN_MS, 600_000));
      this.#waiting.add(wake);
      caller.onAbort((reason) => wake(new Failure(reason.message, { code: "cancelled", delivery: "unsent" })));
    });
  }

  #refusal({ failure, at }: { failure: Failure; at: number }): Failure {
    if (failure.code === "denied") return new Failure(failure.message, { code: "denied", delivery: "unsent" });
    return unavailable(failure.message, Math.max(0, Math.ceil(at - Date.now())));
  }

  /** Asks whether the server is still there. Any answer will do, even an error. */
  async #check(session: Session): Promise<void> {
    const lease = this.#live;
    if (lease?.session !== session || lease.checking) return;
    lease.checking = true;
    const { answers } = session.peer;
    // A child that does one thing at a time is silent while it works on the other calls that it has by now.
    const busyMs = this.#dialer.exclusive && lease.calls > 1 ? lease.deadline - Date.now() : 0;
    try {
      await session.own(session.modern ? "server/discover" : "ping", {}, Math.max(this.#settings.startTimeout, busyMs));
    } catch (thrown) {
      const failure = toFailure(thrown);
      const isSilent = failure.code === "timeout" && session.peer.answers === answers;
      if (failure instanceof SessionExpired && lease === this.#live) this.renew();
      else if (isSilent || failure.code === "unavailable" || failure.code === "denied") this.#lose(session, failure);
    } finally {
      lease.checking = false;
    }
  }

  #lose(session: Session, failure: Failure, lastWords?: string): void {
    const lease = this.#live;
    if (lease?.session !== session) return;
    if (Date.now() - lease.since > STEADY_MS) this.#failures = 0;
    this.#retire(lease);
    this.#retry(failure, lastWords);
  }

  #retire(lease: Lease): void {
    this.#live = undefined;
    this.watch.attach(undefined);
    const idle = new Promise<void>((resolve) => {
      if (lease.calls === 0) resolve();
      else lease.onIdle = resolve;
    });
    this.#retiring = Promise.race([idle, lease.session.peer.ended]).then(() => this.#end(lease.session));
  }

  #retry(failure: Failure, lastWords?: string): void {
    if (this.#closed) return;
    this.watch.attach(undefined);
    const waitMs = this.#stale ? 0 : backoff(++this.#failures, BACKOFF.baseMs, BACKOFF.maxMs);
    this.#next = { timer: setTimeout(() => this.open(), waitMs), at: Date.now() + waitMs, failure };
    this.#events.down(failure, lastWords);
    for (const wake of this.#waiting) wake(this.#refusal(this.#next));
  }

  async #end(session: Session): Promise<void> {
    await session.close();
    this.#sessions.delete(session);
  }
}
