// All the requests of one call: the credential is added to each that goes to the service's own origin and to no
// other, it is renewed once on a 401, and a redirect is followed only where that is safe.

import type { Connection } from "../../../core/connection.ts";
import { Failure, toFailure } from "../../../core/failure.ts";
import type { RunContext } from "../../../core/operator.ts";
import { authorized } from "./request.ts";
import { headerOf, isRedirect, linkOf, type Reply, type Request, type Transport } from "./transport.ts";

const MAX_REDIRECTS = 5;

export interface Channel {
  transport: Transport;
  connection: Connection;
  maxBytes: number;
  redirectOrigins: string[];
  scrub(text: string): string;
}

export const isRead = (method: string) => method === "GET" || method === "HEAD";

export class Conversation {
  readonly scrub: Channel["scrub"];
  readonly #channel: Channel;
  readonly #context: RunContext;
  readonly #origin: string;
  #abandoned: Error | undefined;
  #end: ((reason: Error) => void) | undefined;
  readonly maxBytes: number;

  constructor(channel: Channel, context: RunContext, origin: string) {
    this.scrub = channel.scrub;
    this.#channel = channel;
    this.#context = context;
    this.#origin = origin;
    this.maxBytes = channel.maxBytes;
    context.onAbort((reason) => {
      this.#abandoned = reason;
      this.#end?.(reason);
    });
  }

  get isClosed(): boolean {
    return this.#channel.transport.isClosed;
  }

  readonly onAbort = (end: (reason: Error) => void): void => {
    this.#end = end;
    if (this.#abandoned) end(this.#abandoned);
  };

  /** The reply at the end of the redirects that may be followed. */
  async send(first: Request): Promise<Reply> {
    let request = first;
    let reply = await this.#exchange(request);
    for (let hops = 0; hops < MAX_REDIRECTS && isRedirect(reply.status); hops++) {
      const url = linkOf(reply, "location");
      if (!url) break;
      const path = url.pathname + url.search;
      const atHome = url.origin === this.#origin && request.origin === this.#origin;
      if (atHome && (isRead(request.method) || reply.status >= 307)) request = { ...request, path };
      else if (
        isRead(request.method) &&
        url.origin !== this.#origin &&
        this.#channel.redirectOrigins.includes(url.origin)
      ) {
        request = {
          origin: url.origin,
          path,
          method: request.method,
          headers: { accept: first.headers.accept ?? "*/*" },
        };
      } else break;
      reply = await this.#exchange(request).catch((thrown) => {
        const { message, code, delivery } = toFailure(thrown);
        throw new Failure(message, { code, delivery: delivery === "unsent" ? "rejected" : delivery });
      });
    }
    return reply;
  }

  /** Reads an address that the service gave, on its own origin. */
  get(url: URL): Promise<Reply> {
    const headers = { accept: "application/json, */*;q=0.8", ...this.#context.trace };
    return this.send({ origin: this.#origin, path: url.pathname + url.search, method: "GET", headers });
  }

  async #exchange(request: Request): Promise<Reply> {
    const { transport, connection } = this.#channel;
    if (request.origin !== this.#origin) return transport.send(request, this);
    const { agent } = this.#context;
    const asked = connection.authorize(agent);
    const sent = asked instanceof Promise ? await asked : asked;
    const reply = await transport.send(authorized(request, sent), this);
    const { status } = reply;
    if (status !== 401 && status !== 403) return reply;
    if (!(await connection.renew(agent, sent, { status, header: headerOf(reply, "www-authenticate") }))) return reply;
    return transport.send(authorized(request, await connection.authorize(agent)), this);
  }
}
