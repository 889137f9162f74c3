// JSON-RPC with one server: matches answers to requests, and carries progress and cancellation. A request costs one
// map entry and one promise; timeouts are the kernel's, and arrive as cancellation.

import { ChurnMap } from "../../core/churn-map.ts";
import { Failure, messageOf, unavailable } from "../../core/failure.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { STATELESS_VERSION } from "../../core/mcp-words.ts";
import type { RunContext } from "../../core/operator.ts";
import { Relay, type Relayed } from "./relay.ts";
import type { Connect, Exchange, Receiver, Transport } from "./transport.ts";

export interface Request extends Exchange {
  readonly caller: RunContext | undefined;
  readonly answer: Promise<JsonObject>;
  resolve(result: JsonObject): void;
  reject(failure: Failure): void;
}

export interface PeerEvents {
  /** A notification that belongs to no call. */
  notification(method: string, params: JsonObject): void;
  doubt(): void;
  end(failure: Failure, lastWords?: string): void;
}

/** A JSON-RPC error. No code proves that nothing was done: a tool may pass on an error that it met halfway. */
function failureOf(error: unknown): Failure {
  const { code, message, data } = isObject(error) ? error : ({ message: error } as JsonObject);
  return new Failure(typeof message === "string" && message ? message : "The server answered with an error.", {
    details: data === undefined ? { code } : { code, data },
  });
}

export class Peer implements Receiver {
  readonly transport: Transport;
  /** Resolves when nothing more will come. */
  readonly ended: Promise<void>;
  /** How many requests the server has answered. */
  answers = 0;
  readonly #events: PeerEvents;
  readonly #relay: Relay;
  readonly #pending = new ChurnMap<number, Request>();
  /** Far from the server's own ids, in case it prints our answers to those on its stdout. */
  #lastId = 1_000_000;
  #onEnd = () => {};
  #ended: Failure | undefined;

  constructor(connect: Connect, relayed: Relayed, events: PeerEvents) {
    this.#events = events;
    this.ended = new Promise((resolve) => {
      this.#onEnd = resolve;
    });
    this.#relay = new Relay(relayed, (id, response) => this.#respond(id, response));
    this.transport = connect(this);
  }

  /** `params` is the request's own: a progress token is added to it. */
  request(method: string, params: JsonObject, caller?: RunContext, headers?: Exchange["headers"]): Request {
    const id = ++this.#lastId;
    if (caller?.wantsProgress) params._meta = { ...(params._meta as JsonObject), progressToken: id };
    let resolve!: Request["resolve"];
    let reject!: Request["reject"];
    const answer = new Promise<JsonObject>((onResult, onFailure) => {
      resolve = onResult;
      reject = onFailure;
    });
    const request = { id, method, params, headers, sent: false, hangUp: undefined, caller, answer, resolve, reject };
    this.#pending.set(id, request);
    try {
      if (this.#ended) this.fail(id, unavailable(this.#ended.message));
      else this.transport.request(request);
    } catch (thrown) {
      this.fail(id, new Failure(messageOf(thrown), { code: "invalid_input", delivery: "unsent" }));
    }
    return request;
  }

  notify(method: string, params?: JsonObject): void | Promise<void> {
    return this.transport.send({ jsonrpc: "2.0", method, params });
  }

  /** Gives a request up, and tells the server. */
  cancel(request: Request, reason: string, code: "cancelled" | "timeout" = "cancelled"): void {
    if (!this.#pending.has(request.id)) return;
    const { streams, version } = this.transport;
    // A request that is queued for a pipe will still leave. One that waits for a stream of its own will not.
    const leaves = request.sent || !request.hangUp;
    this.fail(request.id, new Failure(reason, { code, delivery: leaves ? "lost" : "unsent" }));
    request.hangUp?.();
    const hangingUpSaysIt = streams && (version ?? STATELESS_VERSION) >= STATELESS_VERSION;
    if (leaves && !hangingUpSaysIt) void this.notify("notifications/cancelled", { requestId: request.id, reason });
  }

  receive(message: unknown, via?: number): boolean {
    if (Array.isArray(message)) return message.filter((one) => isObject(one) && this.receive(one, via)).length > 0;
    if (!isObject(message)) return false;
    const { id, method } = message;
    if (typeof method !== "string")
      return ("result" in message || "error" in message) && this.#settle(Number(id ?? via), message);
    if (id === undefined || id === null) return this.#hear(method, isObject(message.params) ? message.params : {}, via);
    // Some servers print each request that they get.
    if (this.#pending.get(id as number)?.method === method) return false;
    if (method === "ping") this.#respond(id, { result: {} });
    else this.#relay.question(message, this.#running(via), via !== undefined);
    return false;
  }

  awaits(id: number): boolean {
    return this.#pending.has(id);
  }

  fail(id: number, failure: Failure): void {
    this.#take(id, failure.delivery !== "lost")?.reject(failure);
  }

  doubt(): void {
    if (!this.#ended) this.#events.doubt();
  }

  end(failure: Failure, lastWords?: string): void {
    if (this.#ended) return;
    this.#ended = failure;
    this.#onEnd();
    this.#events.end(failure, lastWords);
    const { message, code } = failure;
    const unsent = code === "denied" ? new Failure(message, { code, delivery: "unsent" }) : unavailable(message);
    for (const { id, sent, hangUp } of this.#pending.values()) {
      this.fail(id, sent ? new Failure(message, { ...failure, delivery: "lost" }) : unsent);
      hangUp?.();
    }
  }

  #take(id: number, answered: boolean): Request | undefined {
    const request = this.#pending.get(id);
    this.#pending.delete(id);
    if (request?.caller) this.#relay.ended(id, request.caller, answered);
    return request;
  }

  #settle(id: number, { result, error }: JsonObject): boolean {
    const request = this.#take(id, true);
    this.answers++;
    if (!request) this.#relay.forget(id);
    else if (error !== undefined && error !== null) request.reject(failureOf(error));
    else if (isObject(result)) request.resolve(result);
    else
      request.reject(new Failure("The server's answer holds no result.", { code: "invalid_output", delivery: "lost" }));
    return request !== undefined;
  }

  #hear(method: string, params: JsonObject, via: number | undefined): boolean {
    if (method === "notifications/progress") {
      const { progressToken, progress, total, message } = params;
      const caller = this.#pending.get(Number(progressToken))?.caller;
      if (!caller || typeof progress !== "number") return false;
      caller.progress({
        progress,
        ...(typeof total === "number" && { total }),
        ...(typeof message === "string" && { message }),
      });
      return true;
    }
    if (method === "notifications/cancelled") this.#relay.withdraw(params.requestId);
    const isForCaller = method === "notifications/message" || method === "notifications/elicitation/complete";
    if (!isForCaller || !this.#relay.tell(method, params, this.#running(via), via !== undefined)) {
      this.#events.notification(method, params);
    }
    return false;
  }

  /** The calls that a message may belong to. */
  #running(via: number | undefined): RunContext[] {
    const requests = via === undefined ? this.#pending.values() : [this.#pending.get(via)];
    return requests.flatMap((request) => (request?.caller && request.sent ? [request.caller] : []));
  }

  #respond(id: unknown, response: JsonObject): void {
    if (!this.#ended) void this.transport.send({ jsonrpc: "2.0", id, ...response });
  }
}
