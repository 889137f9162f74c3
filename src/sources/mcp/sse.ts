// The HTTP transport of 2024: one stream brings everything from the server, and its first event says where to POST.

import { Failure, toFailure, unavailable } from "../../core/failure.ts";
import { type JsonObject, stringifyJson } from "../../core/json.ts";
import type { Endpoint, Flight, Outgoing } from "./endpoint.ts";
import { isEventStream, messageOfEvent, readEvents } from "./events.ts";
import { deliver } from "./http.ts";
import { type Exchange, type Receiver, requestOf, SessionExpired, type Transport } from "./transport.ts";

export class SseTransport implements Transport {
  readonly streams = false;
  version: string | undefined;
  readonly #endpoint: Endpoint;
  readonly #receiver: Receiver;
  readonly #stream: Flight = { sent: false, hangUp: undefined };
  /** Never settles if the stream ends first. The requests that wait for it fail with the session. */
  readonly #target: Promise<URL>;

  constructor(endpoint: Endpoint, url: URL, receiver: Receiver) {
    this.#endpoint = endpoint;
    this.#receiver = receiver;
    this.#target = new Promise((found) => {
      this.#follow(url, found).then(
        () => receiver.end(unavailable("The server closed its stream.")),
        (thrown) => receiver.end(toFailure(thrown)),
      );
    });
  }

  request(exchange: Exchange): void {
    const body = stringifyJson(requestOf(exchange));
    // Until it has left, giving it up is enough to stop it.
    exchange.hangUp = () => {};
    this.#post(exchange, body).catch((thrown) => {
      const failure = toFailure(thrown);
      this.#receiver.fail(exchange.id, failure.details?.status === 404 ? new SessionExpired() : failure);
    });
  }

  async send(message: JsonObject): Promise<void> {
    await deliver(this.#endpoint, this.#outgoing(await this.#target, stringifyJson(message)));
  }

  async close(): Promise<void> {
    this.#stream.hangUp?.();
  }

  async #post(exchange: Exchange, body: string): Promise<void> {
    const url = await this.#target;
    if (!this.#receiver.awaits(exchange.id)) return;
    const reply = await this.#endpoint.send(this.#outgoing(url, body, exchange.headers), exchange);
    await reply.read(() => {});
  }

  #outgoing(url: URL, body: string, more?: Exchange["headers"]): Outgoing {
    const headers: Record<string, string> = { ...more, "content-type": "application/json" };
    if (this.version) headers["mcp-protocol-version"] = this.version;
    return { method: "POST", url, headers, body };
  }

  async #follow(url: URL, found: (target: URL) => void): Promise<void> {
    const reply = await this.#endpoint.send(
      { method: "GET", url, headers: { accept: "text/event-stream" } },
      this.#stream,
    );
    if (!isEventStream(reply)) throw new Failure("The server did not answer with a stream of events.");
    await readEvents(reply, this.#endpoint.limit, {}, (event) => {
      if (event.event !== "endpoint") return void this.#receiver.receive(messageOfEvent(event));
      const target = URL.parse(event.data, url.href);
      if (target?.origin !== url.origin) throw unavailable("The server wants its requests sent to another origin.");
      found(target);
    });
  }
}
