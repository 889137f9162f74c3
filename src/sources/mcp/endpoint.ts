// HTTP requests to one server, under one credential. It uses undici's lowest interface, which is both the fastest
// and the only one that says when a request is about to be written: a failure before that is provably unsent.

import type { IncomingHttpHeaders } from "node:http";
import type { Dispatcher } from "undici";
import { retryAfterMs } from "../../core/clock.ts";
import type { Authorization, Connection } from "../../core/connection.ts";
import { Failure, type FailureOptions, unavailable } from "../../core/failure.ts";
import { documentIn, isObject, type JsonObject, valueAt } from "../../core/json.ts";
import type { Outlet } from "../../network/proxy.ts";
import { type Exchange, tooLarge } from "./transport.ts";

const MOST_REDIRECTS = 5;
/** A login can take two steps: a token, and then one with a wider scope. */
const MOST_RENEWALS = 2;
const LONGEST_QUOTE = 2000;

/** The part of an exchange that follows its request on the wire. */
export type Flight = Pick<Exchange, "sent" | "hangUp">;

export interface Outgoing {
  method: "GET" | "POST" | "DELETE";
  url: URL;
  headers: Record<string, string>;
  body?: string;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  /** Resolves at the end of the body. What `onData` throws ends the request. */
  read(onData: (chunk: Buffer) => void): Promise<void>;
}

function dispatch(dispatcher: Outlet, request: Outgoing, { headers, query }: Authorization, flight: Flight) {
  const { origin, pathname, search } = request.url;
  const path = pathname + search + (query ? (search ? "&" : "?") + new URLSearchParams(query) : "");
  return new Promise<Reply>((resolve, reject) => {
    let controller: Dispatcher.DispatchController | undefined;
    let ending: { failure?: unknown } | undefined;
    let onEnd = () => {};
    const early: Buffer[] = [];
    let onData = (chunk: Buffer): unknown => early.push(chunk);
    const end = (failure?: unknown) => {
      ending ??= { failure };
      if (failure) reject(failure);
      onEnd();
    };
    const abort = (failure: unknown) => {
      end(failure);
      controller?.abort(failure as Error);
    };
    const read: Reply["read"] = (listener) =>
      new Promise((done, failed) => {
        onData = (chunk) => {
          try {
            listener(chunk);
          } catch (thrown) {
            failed(thrown);
            abort(thrown);
          }
        };
        onEnd = () => (ending?.failure ? failed(ending.failure) : done());
        for (const chunk of early.splice(0)) onData(chunk);
        if (ending) onEnd();
      });
    flight.hangUp = () => abort(new Failure("The request was given up.", { code: "cancelled", delivery: "lost" }));
    dispatcher.dispatch(
      {
        origin,
        path,
        method: request.method,
        headers: { "user-agent": "toolkernel", ...request.headers, ...headers },
        body: request.body,
      },
      {
        onRequestStart(started) {
          controller = started;
          if (ending) started.abort(ending.failure as Error);
          else flight.sent = true;
        },
        onResponseStart(_, status, headers) {
          if (status >= 200) resolve({ status, headers, read });
        },
        onResponseData: (_, chunk) => void onData(chunk),
        onResponseEnd: () => end(),
        onResponseError(_, error: NodeJS.ErrnoException) {
          const why = error.message || error.code;
          if (!controller) end(unavailable(`The server could not be reached: ${why}.`));
          else
            end(new Failure(`The connection to the server broke: ${why}.`, { code: "unavailable", delivery: "lost" }));
        },
      },
    );
  });
}

function meaningOf(status: number): Pick<FailureOptions, "code" | "delivery"> {
  if (status === 401 || status === 403) return { code: "denied", delivery: "rejected" };
  if (status === 429) return { code: "rate_limited", delivery: "rejected" };
  if (status === 409) return { delivery: "reported" };
  if (status === 408 || status >= 500) return { code: "unavailable", delivery: "lost" };
  // A 302 or a 303 may follow work that was done.
  return { delivery: status >= 400 || status === 307 || status === 308 ? "rejected" : "lost" };
}

export class Endpoint {
  readonly limit: number;
  readonly #dispatcher: Outlet;
  readonly #connection: Connection;
  readonly #agent: string | undefined;
  /** Where redirects have led, by method and URL, so that each is followed once. */
  readonly #moved = new Map<string, URL>();

  constructor(dispatcher: Outlet, connection: Connection, agent: string | undefined, limit: number) {
    this.#dispatcher = dispatcher;
    this.#connection = connection;
    this.#agent = agent;
    this.limit = limit;
  }

  /** Resolves to a 2xx reply, whose body must be read. Anything else is thrown as a failure. */
  async send(request: Outgoing, flight: Flight = { sent: false, hangUp: undefined }): Promise<Reply> {
    const route = request.method + request.url.href;
    let givenUp = false;
    const giveUp = () => {
      givenUp = true;
    };
    flight.hangUp = giveUp;
    for (let renewals = 0, redirects = 0; ; ) {
      const url = this.#moved.get(route) ?? request.url;
      const authorization = await this.#connection.authorize(this.#agent);
      if (givenUp) throw new Failure("The request was given up.", { code: "cancelled", delivery: "unsent" });
      const reply = await dispatch(this.#dispatcher, { ...request, url }, authorization, flight);
      const { status, headers } = reply;
      if (status < 300) return reply;

      const failure = await this.#failureOf(reply);
      const isMoved = status === 307 || status === 308 || (status < 400 && request.method === "GET");
      const target = isMoved && headers.location ? URL.parse(headers.location, url.href) : null;
      if (!target && status !== 401 && status !== 403) throw failure;
      // The request was turned away. A GET asks for the rest of one that was not, and that stays sent.
      if (request.method === "POST") flight.sent = false;
      flight.hangUp = giveUp;
      // A redirect to another origin is not followed: the request holds a credential, and the caller's arguments.
      if (target?.origin === url.origin && redirects++ < MOST_REDIRECTS) this.#moved.set(route, target);
      else if (target || renewals++ === MOST_RENEWALS) throw failure;
      else {
        const challenge = { status, header: headers["www-authenticate"]?.toString() };
        if (!(await this.#connection.renew(this.#agent, authorization, challenge))) {
          throw new Failure(failure.message + this.#connection.advice(this.#agent), failure);
        }
      }
    }
  }

  async text(reply: Reply): Promise<string> {
    const chunks: Buffer[] = [];
    let bytes = 0;
    await reply.read((chunk) => {
      bytes += chunk.length;
      if (bytes > this.limit) throw tooLarge(this.limit);
      chunks.push(chunk);
    });
    return Buffer.concat(chunks).toString();
  }

  async #failureOf(reply: Reply): Promise<Failure> {
    const { status, headers } = reply;
    const body = await this.text(reply).catch(() => "");
    const error = valueAt(documentIn(body), ["error"]);
    const { code, message, data }: JsonObject = isObject(error) ? error : {};
    // A long body is left out whole. Cut short, it could end in half a secret, which scrubbing would miss.
    const words = typeof message === "string" ? message : body.trim();
    const quote = headers.location ? `it points to ${headers.location}` : words.length > LONGEST_QUOTE ? "" : words;
    const details = Object.entries({ status, code, data, requestId: headers["x-request-id"] });
    return new Failure(`The server answered ${status}${quote && `: ${quote.replace(/\.$/, "")}`}.`, {
      ...meaningOf(status),
      retryAfterMs: retryAfterMs(headers["retry-after"]?.toString()),
      details: Object.fromEntries(details.filter(([, value]) => value !== undefined)),
    });
  }
}
