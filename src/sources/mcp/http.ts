// Streamable HTTP, in both eras. Each request is a POST whose reply is its answer, or a stream that ends with it.

import { setTimeout as sleep } from "node:timers/promises";
import { backoff } from "../../core/clock.ts";
import { Failure, toFailure } from "../../core/failure.ts";
import { type JsonObject, parseJson, stringifyJson } from "../../core/json.ts";
import { headerValue } from "../../core/mcp-headers.ts";
import { METHOD_NOT_FOUND, STATELESS_VERSION } from "../../core/mcp-words.ts";
import type { Endpoint, Flight, Outgoing, Reply } from "./endpoint.ts";
import { isEventStream, messageOfEvent, type Place, readEvents } from "./events.ts";
import { type Exchange, type Receiver, requestOf, SessionExpired, type Transport } from "./transport.ts";

/** How long a stream may stay open after its answer, and how long a goodbye or a notification may take. */
const COURTESY_MS = 1000;
const NOTIFICATION_MS = 30_000;
const RETRY_MS = { usual: 500, least: 10, most: 60_000 };

const lost = (message: string, code: "unavailable" | "invalid_output" = "unavailable") =>
  new Failure(message, { code, delivery: "lost" });

const pauseFor = ({ retryMs = RETRY_MS.usual }: Place) => Math.min(Math.max(retryMs, RETRY_MS.least), RETRY_MS.most);

/** Sends a message that has no answer, and gives it up after `waitMs`. Never rejects. */
export async function deliver(endpoint: Endpoint, request: Outgoing, waitMs = NOTIFICATION_MS): Promise<void> {
  const flight: Flight = { sent: false, hangUp: undefined };
  const timer = setTimeout(() => flight.hangUp?.(), waitMs).unref();
  try {
    await (await endpoint.send(request, flight)).read(() => {});
  } catch {
    // Whatever stopped it will stop the next request too, and that one has someone to tell.
  }
  clearTimeout(timer);
}

export class HttpTransport implements Transport {
  readonly streams = true;
  version: string | undefined;
  readonly #endpoint: Endpoint;
  readonly #url: URL;
  readonly #receiver: Receiver;
  readonly #listening: Flight = { sent: false, hangUp: undefined };
  #session: string | undefined;
  #answered = false;
  #closed = false;

  constructor(endpoint: Endpoint, url: URL, receiver: Receiver) {
    this.#endpoint = endpoint;
    this.#url = url;
    this.#receiver = receiver;
  }

  request(exchange: Exchange): void {
    const request = this.#outgoing("POST", stringifyJson(requestOf(exchange)), exchange.headers);
    if (this.version === STATELESS_VERSION) {
      const name = exchange.method === "resources/read" ? exchange.params.uri : exchange.params.name;
      request.headers["mcp-method"] = exchange.method;
      if (typeof name === "string") request.headers["mcp-name"] = headerValue(name);
    }
    this.#exchange(exchange, request).catch((thrown) => {
      const failure = toFailure(thrown);
      if (!this.#receiver.awaits(exchange.id)) return;
      this.#receiver.fail(exchange.id, failure);
      if (failure.code === "unavailable" || failure.code === "denied") this.#receiver.doubt();
    });
  }

  send(message: JsonObject): Promise<void> {
    return deliver(this.#endpoint, this.#outgoing("POST", stringifyJson(message)));
  }

  async listen(onGap: () => void): Promise<void> {
    const place: Place = {};
    for (let failures = 0, tries = 0; !this.#closed; tries++) {
      const since = Date.now();
      try {
        const reply = await this.#resume(place, this.#listening);
        if (!isEventStream(reply)) return this.#listening.hangUp?.();
        if (tries > 0 && place.lastId === undefined) onGap();
        await this.#readEvents(reply, place);
      } catch (thrown) {
        const { delivery, transient, details } = toFailure(thrown);
        // The stream is optional, and a server that has none says so in many ways.
        if (details?.status === 405 || (tries === 0 && delivery === "rejected" && !transient)) return;
        place.lastId = delivery === "rejected" ? undefined : place.lastId;
        this.#receiver.doubt();
      }
      failures = Date.now() - since > RETRY_MS.most / 10 ? 0 : failures + 1;
      await sleep(Math.max(pauseFor(place), backoff(failures, RETRY_MS.usual, RETRY_MS.most)), null, { ref: false });
    }
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    this.#listening.hangUp?.();
    if (this.#session) await deliver(this.#endpoint, this.#outgoing("DELETE"), COURTESY_MS);
  }

  #outgoing(method: Outgoing["method"], body?: string, more?: Exchange["headers"]): Outgoing {
    const accept = method === "GET" ? "text/event-stream" : "application/json, text/event-stream";
    const headers: Record<string, string> = { ...more, accept };
    if (body !== undefined) headers["content-type"] = "application/json";
    if (this.version) headers["mcp-protocol-version"] = this.version;
    if (this.#session) headers["mcp-session-id"] = this.#session;
    return { method, url: this.#url, headers, body };
  }

  async #exchange(exchange: Exchange, request: Outgoing): Promise<void> {
    const { id, method } = exchange;
    let reply: Reply;
    try {
      reply = await this.#endpoint.send(request, exchange);
    } catch (thrown) {
      throw this.#isForgotten(toFailure(thrown)) ? new SessionExpired() : thrown;
    }
    this.#answered = true;
    if (method === "initialize") this.#session = reply.headers["mcp-session-id"]?.toString();
    if (isEventStream(reply)) return this.#follow(reply, exchange);
    const text = await this.#endpoint.text(reply);
    try {
      this.#receiver.receive(parseJson(text), id);
    } catch {
      // It is reported below.
    }
    if (this.#receiver.awaits(id)) {
      const type = reply.headers["content-type"] ?? "no content";
      throw lost(`The server answered ${reply.status} with ${type}, and not with an MCP result.`, "invalid_output");
    }
  }

  /** The protocol says 404. Many servers say 400, and so does one that came back speaking the other era. */
  #isForgotten({ details, message }: Failure): boolean {
    if (details?.status === 404) return this.#session !== undefined && details.code !== METHOD_NOT_FOUND;
    return details?.status === 400 && this.#answered && /session|protocol.version|not initialized/i.test(message);
  }

  /** Reads a request's stream to its answer. A server may close it early, and give the rest when asked. */
  async #follow(first: Reply, exchange: Exchange): Promise<void> {
    const place: Place = {};
    for (let reply = first; ; ) {
      const broken = await this.#readEvents(reply, place, exchange).catch(toFailure);
      if (!this.#receiver.awaits(exchange.id)) return;
      if (place.lastId === undefined || this.version === STATELESS_VERSION || broken?.code === "too_large") {
        throw broken ?? lost("The server closed the stream before it answered.");
      }
      await sleep(pauseFor(place), null, { ref: false });
      if (!this.#receiver.awaits(exchange.id)) return;
      try {
        reply = await this.#resume(place, exchange);
      } catch (thrown) {
        throw lost(`The server closed the stream, and would not give the rest. ${toFailure(thrown).message}`);
      }
    }
  }

  #resume({ lastId }: Place, flight: Flight): Promise<Reply> {
    return this.#endpoint.send(this.#outgoing("GET", undefined, lastId ? { "last-event-id": lastId } : {}), flight);
  }

  async #readEvents(reply: Reply, place: Place, exchange?: Exchange): Promise<void> {
    let overstay: NodeJS.Timeout | undefined;
    try {
      await readEvents(reply, this.#endpoint.limit, place, (event) => {
        this.#receiver.receive(messageOfEvent(event), exchange?.id);
        if (!exchange || this.#receiver.awaits(exchange.id)) return;
        overstay ??= setTimeout(() => exchange.hangUp?.(), COURTESY_MS).unref();
      });
    } finally {
      clearTimeout(overstay);
    }
  }
}
