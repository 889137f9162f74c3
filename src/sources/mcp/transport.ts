// What lies between a session and the wire. The official client is not used here: loading it takes longer than the
// rest of the gateway's start, and it cannot say whether a request left, which decides if a write may be resent.

import { Failure } from "../../core/failure.ts";
import type { JsonObject } from "../../core/json.ts";
import { formatSize } from "../../core/units.ts";

/** A request on its way. */
export interface Exchange {
  readonly id: number;
  readonly method: string;
  readonly params: JsonObject;
  /** Only HTTP has a place for them. */
  readonly headers: Readonly<Record<string, string>> | undefined;
  /** Set by the transport, as the first byte may leave. */
  sent: boolean;
  /** Set by a transport that holds something open for this request. */
  hangUp: (() => void) | undefined;
}

export interface Receiver {
  /** `via` is the request on whose stream it came. Returns whether anyone was waiting for it. Never throws. */
  receive(message: unknown, via?: number): boolean;
  /** Whether a request still has no answer. */
  awaits(id: number): boolean;
  /** Does nothing for a request that has had its answer. */
  fail(id: number, failure: Failure): void;
  /** The server may be gone. */
  doubt(): void;
  /** Nothing more will come. `lastWords` are for admins only. */
  end(failure: Failure, lastWords?: string): void;
}

export interface Transport {
  /** Whether each request has a stream of its own, which is closed to cancel it. */
  readonly streams: boolean;
  /** The revision in use. */
  version?: string;
  /** Throws only when the request cannot be written as JSON. Other failures go to the receiver. */
  request(exchange: Exchange): void;
  /** Sends a notification or a response. A promise resolves when the server has it, and never rejects. */
  send(message: JsonObject): void | Promise<void>;
  /** Starts to hear what belongs to no request, where that takes a stream of its own that can break. */
  listen?(onGap: () => void): void;
  /** Never rejects. */
  close(): Promise<void>;
}

export type Connect = (receiver: Receiver) => Transport;

export const requestOf = ({ id, method, params }: Exchange) => ({ jsonrpc: "2.0", id, method, params });

/** The server no longer knows the session, and so did not run the request. */
export class SessionExpired extends Failure {
  constructor() {
    super("The server has forgotten the session.", { code: "unavailable", delivery: "rejected" });
  }
}

export const tooLarge = (limit: number) =>
  new Failure(`The server's reply is larger than ${formatSize(limit)}. Ask for less, or raise limits.reply.`, {
    code: "too_large",
    delivery: "lost",
  });
