// What lasts between one client's requests: a 2025 session over HTTP, or a stdio connection of either era.

import { randomUUID } from "node:crypto";
import { ChurnMap } from "../../core/churn-map.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { SESSION_VERSIONS } from "../../core/mcp-words.ts";
import type { CancelSignal } from "../../kernel/api.ts";
import type { Caller } from "./caller.ts";
import { LIST_CHANGES, Watch } from "./watch.ts";

export interface Outlet {
  /** Sends a notification or a request ahead of any answer, and returns whether it could. */
  send(message: JsonObject): boolean;
}

export class Session {
  /** Also the conversation of calls that name none. */
  readonly id: string;
  version: string = SESSION_VERSIONS[0];
  capabilities: JsonObject = {};
  logLevel = "info";
  /** The client's requests that have not been answered. */
  readonly running = new ChurnMap<unknown, { signal: { abort(): void } }>();
  readonly #caller: Caller;
  readonly #asked = new Map<unknown, (response: JsonObject) => void>();
  /** Notifications that wait for the client to open its stream, each kept once. */
  readonly #missed = new Map<string, JsonObject>();
  #stream: Outlet | undefined;
  #watch: Watch | undefined;

  constructor(caller: Caller, id: string = randomUUID()) {
    this.#caller = caller;
    this.id = id;
  }

  /** Whether `initialize` has succeeded. */
  get begun(): boolean {
    return this.#watch !== undefined;
  }

  /** Begins to tell the client of changes. */
  watch(): Watch {
    this.#watch ??= new Watch(this.#caller, LIST_CHANGES, (method, params) => {
      const message = { jsonrpc: "2.0", method, params };
      if (!this.send(message)) this.#missed.set(`${method} ${params?.uri}`, message);
    });
    return this.#watch;
  }

  /** Sends a notification outside any request, and returns whether it could. */
  send(message: JsonObject): boolean {
    return this.#stream?.send(message) ?? false;
  }

  /** Sets where notifications that belong to no request go. */
  attach(stream: Outlet): void {
    this.#stream = stream;
    for (const message of this.#missed.values()) stream.send(message);
    this.#missed.clear();
  }

  /** Sends the client a request, and withdraws it when any of `signals` aborts. */
  ask(link: Outlet, method: string, params: JsonObject, signals: CancelSignal[]): Promise<JsonObject> {
    const id = randomUUID();
    return new Promise((resolve, reject) => {
      const settle = ({ result, error }: JsonObject) => {
        this.#asked.delete(id);
        for (const signal of signals) signal.removeEventListener("abort", withdraw);
        if (isObject(result)) resolve(result);
        else reject(new Error(`The client did not answer ${method}: ${isObject(error) ? error.message : "no result"}`));
      };
      const withdraw = () => {
        link.send({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } });
        settle({ error: { message: "the call has ended" } });
      };
      this.#asked.set(id, settle);
      for (const signal of signals) signal.addEventListener("abort", withdraw);
      const sent = !signals.some((signal) => signal.aborted) && link.send({ jsonrpc: "2.0", id, method, params });
      if (!sent) settle({ error: { message: "it cannot be reached" } });
    });
  }

  /** Takes the client's response to `ask`. */
  hear(response: JsonObject): void {
    this.#asked.get(response.id)?.(response);
  }

  /** Calls that are running go on. */
  close(): void {
    this.#watch?.close();
    for (const settle of this.#asked.values()) settle({ error: { message: "its session has ended" } });
  }
}
