// The response to one HTTP request. It is plain JSON, which is cheapest for both sides, unless something must be sent
// ahead of the answer: then it becomes an event stream.

import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { type JsonObject, stringifyJson } from "../../core/json.ts";
import type { CancelSignal } from "../../kernel/api.ts";
import { Cancellation } from "../../kernel/cancellation.ts";
import type { Caller } from "./caller.ts";
import type { Answer } from "./dispatch.ts";
import { type Part, partsOf } from "./encode.ts";
import type { Link } from "./exchange.ts";
import { BACKLOG_BYTES } from "./protocol.ts";
import type { Session } from "./session.ts";

const STREAM_HEADERS = { "content-type": "text/event-stream", "cache-control": "no-cache", "x-accel-buffering": "no" };

export class Reply implements Link {
  readonly caller: Caller;
  readonly headers: IncomingHttpHeaders;
  readonly gone = new Cancellation();
  readonly stopping: CancelSignal;
  session: Session | undefined;
  /** How many heartbeats it has been open for. */
  beats = 0;
  /** Whether it only carries notifications, so that no call depends on it. */
  listening = false;
  readonly #response: ServerResponse;
  #ended = false;

  constructor(request: IncomingMessage, response: ServerResponse, caller: Caller, stopping: CancelSignal) {
    this.caller = caller;
    this.headers = request.headers;
    this.stopping = stopping;
    this.#response = response;
    response.on("close", () => {
      if (!this.#ended) this.gone.abort();
    });
  }

  /** Begins the event stream, and returns whether it can be written to. */
  stream(): boolean {
    const response = this.#response;
    if (this.#ended || response.writableEnded || response.destroyed) return false;
    if (response.headersSent) return true;
    if (!/text\/event-stream|\*\/\*/.test(this.headers.accept ?? "*/*")) return false;
    response.writeHead(200, STREAM_HEADERS).flushHeaders();
    return true;
  }

  send(message: JsonObject): boolean {
    if (!this.stream() || this.#response.writableLength > BACKLOG_BYTES) return false;
    this.#response.write(`event: message\ndata: ${stringifyJson(message)}\n\n`);
    return true;
  }

  /** Keeps clients and proxies from giving up on a quiet response. */
  keepAlive(): void {
    if (this.stream()) this.#response.write(":\n\n");
  }

  breakOff(): void {
    this.#response.destroy();
  }

  end(answer: Answer | undefined): void {
    const response = this.#response;
    this.#ended = true;
    if (!answer) (response.headersSent ? response : response.writeHead(202)).end();
    else if (response.headersSent) this.#write(["event: message\ndata: ", ...partsOf(answer.body), "\n\n"], "latin1");
    else {
      const { body, status } = answer;
      const whole = typeof body === "string";
      const length = whole ? Buffer.byteLength(body) : body.reduce((sum, part) => sum + part.length, 0);
      response.writeHead(status, ["content-type", "application/json", "content-length", String(length)]);
      this.#write(whole ? [body] : body, whole ? "utf8" : "latin1");
    }
  }

  /** Ending before the write is done would add an empty chunk to it, and cost a small answer Node's fastest path. */
  #write(parts: Part[], encoding: BufferEncoding): void {
    const response = this.#response;
    for (const [at, part] of parts.entries()) {
      response.write(part, encoding, at === parts.length - 1 ? () => response.end() : undefined);
    }
  }
}
