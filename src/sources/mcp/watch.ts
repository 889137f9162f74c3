// Keeps a session hearing of changes. Before 2026 that is a subscription for each resource; since, it is one request
// that stays open, and is replaced when what it asks for changes.

import { backoff } from "../../core/clock.ts";
import { Failure, toFailure } from "../../core/failure.ts";
import type { JsonObject } from "../../core/json.ts";
import { METHOD_NOT_FOUND } from "../../core/mcp-words.ts";
import type { RunContext } from "../../core/operator.ts";
import type { Request } from "./peer.ts";
import { type Session, untilAborted } from "./session.ts";

const MOST_SUBSCRIPTIONS = 10_000;

export class Watch {
  /** By URI, the agents that want it: one agent's unsubscribing must not end another's subscription. */
  readonly #wanted = new Map<string, Set<string>>();
  readonly #onGap: () => void;
  #session: Session | undefined;
  #listening: Request | undefined;
  readonly #acknowledged = new Map<unknown, () => void>();
  #retry: NodeJS.Timeout | undefined;
  #failures = 0;

  /** `onGap` hears that a change may have been missed. */
  constructor(onGap: () => void) {
    this.#onGap = onGap;
  }

  /** Moves everything that is wanted to a new session, or with none, stops. */
  attach(session: Session | undefined): void {
    clearTimeout(this.#retry);
    this.#session = session;
    this.#listening = undefined;
    if (session?.modern) this.#listen(session).catch(() => {});
    else if (session) {
      session.peer.transport.listen?.(this.#onGap);
      for (const uri of this.#wanted.keys()) session.own("resources/subscribe", { uri }).catch(() => {});
    }
  }

  async subscribe(session: Session, uri: string, caller: RunContext): Promise<JsonObject> {
    const known = this.#wanted.get(uri);
    if (!known && this.#wanted.size >= MOST_SUBSCRIPTIONS) {
      throw new Failure(`This source has ${MOST_SUBSCRIPTIONS} subscriptions already.`, { delivery: "unsent" });
    }
    if (!session.modern) await session.call("resources/subscribe", { uri }, caller);
    else if (!session.has("resources", "subscribe")) {
      throw new Failure("The server offers no subscriptions.", {
        delivery: "unsent",
        details: { code: METHOD_NOT_FOUND },
      });
    }
    this.#wanted.set(uri, (this.#wanted.get(uri) ?? new Set<string>()).add(caller.agent));
    try {
      if (session.modern && !known) await untilAborted(caller, this.#listen(session));
      return {};
    } catch (thrown) {
      // Left in, a URI that the server will not take would spoil every later request.
      this.#wanted.delete(uri);
      this.#listen(session).catch(() => {});
      throw thrown;
    }
  }

  async unsubscribe(session: Session, uri: string, caller: RunContext): Promise<JsonObject> {
    const agents = this.#wanted.get(uri);
    if (!agents?.delete(caller.agent) || agents.size > 0) return {};
    this.#wanted.delete(uri);
    if (session.modern) this.#listen(session).catch(() => {});
    else await session.call("resources/unsubscribe", { uri }, caller);
    return {};
  }

  acknowledge(subscriptionId: unknown): void {
    this.#acknowledged.get(subscriptionId)?.();
  }

  /** Resolves once the server has taken the new request. The old one is ended only then, so nothing falls between. */
  async #listen(session: Session): Promise<void> {
    if (session !== this.#session) return;
    clearTimeout(this.#retry);
    const notifications = {
      toolsListChanged: session.has("tools", "listChanged"),
      promptsListChanged: session.has("prompts", "listChanged"),
      resourcesListChanged: session.has("resources", "listChanged"),
      resourceSubscriptions: this.#wanted.size > 0 ? [...this.#wanted.keys()] : undefined,
    };
    const old = this.#listening;
    const wanted = Object.values(notifications).some(Boolean);
    const request = wanted ? session.start("subscriptions/listen", { notifications }) : undefined;
    this.#listening = request;
    try {
      if (request) await this.#follow(session, request);
    } finally {
      if (request) this.#acknowledged.delete(request.id);
      if (old) session.peer.cancel(old, "It was replaced.");
    }
  }

  #follow(session: Session, request: Request): Promise<unknown> {
    const since = Date.now();
    const again = (isRefused: boolean) => {
      if (this.#listening !== request || this.#session !== session || isRefused) return;
      session.peer.doubt();
      this.#failures = Date.now() - since > 10_000 ? 1 : this.#failures + 1;
      const reopen = () => this.#listen(session).then(this.#onGap, () => {});
      this.#retry = setTimeout(reopen, backoff(this.#failures, 500, 60_000)).unref();
    };
    request.answer.then(
      () => again(false),
      (thrown) => again(toFailure(thrown).details?.code === METHOD_NOT_FOUND),
    );
    const acknowledged = new Promise<void>((resolve) => this.#acknowledged.set(request.id, resolve));
    return Promise.race([acknowledged, request.answer]);
  }
}
