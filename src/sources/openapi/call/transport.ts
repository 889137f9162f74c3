// One HTTP exchange, on undici's lowest interface: it is the cheapest, and the only one that tells when a request
// is about to be written, which is the difference between `unsent` and `lost`. It follows no redirect.

import { promisify } from "node:util";
import { brotliDecompress, unzip } from "node:zlib";
import type { Dispatcher } from "undici";
import { Failure } from "../../../core/failure.ts";
import { type Outlet, openOutlet } from "../../../network/proxy.ts";

export interface Request {
  origin: string;
  /** With the query. It is sent exactly as it is. */
  path: string;
  method: string;
  /** With lower-case names. */
  headers: Record<string, string>;
  body?: string | Buffer;
}

export interface Reply {
  request: Request;
  status: number;
  headers: Record<string, string | string[] | undefined>;
  /** Decompressed. Undefined when it is larger than the limit. */
  body: Buffer | undefined;
}

export interface Limits {
  maxBytes: number;

  /** Is given the function that ends this exchange. */
  onAbort(listener: (reason: Error) => void): void;
}

const INFLATE = new Map([
  ["gzip", promisify(unzip)],
  ["x-gzip", promisify(unzip)],
  ["deflate", promisify(unzip)],
  ["br", promisify(brotliDecompress)],
]);

export function headerOf({ headers }: Reply, name: string): string | undefined {
  const value = headers[name];
  return Array.isArray(value) ? value[0] : value;
}

export const isRedirect = (status: number) => status > 300 && status <= 308 && status !== 304;

/** The HTTP address in a header. */
export function linkOf(reply: Reply, name: string): URL | undefined {
  const link = headerOf(reply, name);
  const from = reply.request.origin + reply.request.path;
  const url = link && URL.canParse(link, from) ? new URL(link, from) : undefined;
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

async function inflate(reply: Reply, maxBytes: number): Promise<Reply> {
  const coding = headerOf(reply, "content-encoding")?.toLowerCase() ?? "";
  const decompress = INFLATE.get(coding);
  if (!decompress || !reply.body?.length) return reply;
  try {
    return { ...reply, body: await decompress(reply.body, { maxOutputLength: maxBytes }) };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE") return { ...reply, body: undefined };
    throw new Failure(`The service answered ${reply.status} with a body that is not valid ${coding}.`, {
      delivery: "lost",
    });
  }
}

class Exchange implements Dispatcher.DispatchHandler {
  #controller: Dispatcher.DispatchController | undefined;
  #ended: Error | undefined;
  #chunks: Buffer[] = [];
  #bytes = 0;
  readonly #reply: Reply;
  readonly #maxBytes: number;
  readonly #resolve: (reply: Reply | Promise<Reply>) => void;
  readonly #reject: (failure: Failure) => void;

  constructor(
    request: Request,
    maxBytes: number,
    resolve: (reply: Reply | Promise<Reply>) => void,
    reject: (failure: Failure) => void,
  ) {
    this.#reply = { request, status: 0, headers: {}, body: undefined };
    this.#maxBytes = maxBytes;
    this.#resolve = resolve;
    this.#reject = reject;
  }

  end(reason: Error): void {
    this.#ended = reason;
    this.onResponseError(undefined, reason);
    this.#controller?.abort(reason);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    if (this.#ended) controller.abort(this.#ended);
    else this.#controller = controller;
  }

  onResponseStart(_controller: unknown, status: number, headers: Reply["headers"]): void {
    this.#reply.status = status;
    this.#reply.headers = headers;
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#bytes += chunk.length;
    this.#chunks.push(chunk);
    if (this.#bytes <= this.#maxBytes) return;
    this.#resolve(this.#reply);
    controller.abort(new Error("The reply is too large."));
  }

  onResponseEnd(): void {
    if (this.#bytes > this.#maxBytes) return;
    this.#reply.body = this.#chunks.length === 1 ? this.#chunks[0] : Buffer.concat(this.#chunks);
    this.#resolve(this.#reply.headers["content-encoding"] ? inflate(this.#reply, this.#maxBytes) : this.#reply);
  }

  onResponseError(_controller: unknown, error: NodeJS.ErrnoException): void {
    const { origin } = this.#reply.request;
    const cause = error.message || error.code;
    const message = this.#controller
      ? `The connection to ${origin} ended before a whole answer came: ${cause}`
      : `Could not reach ${origin}: ${cause}`;
    this.#reject(new Failure(message, { code: "unavailable", delivery: this.#controller ? "lost" : "unsent" }));
  }
}

export class Transport {
  #agent: Outlet | undefined;
  isClosed = false;

  /** Rejects with a `Failure` that is `unsent` or `lost`. */
  send(request: Request, { maxBytes, onAbort }: Limits): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const exchange = new Exchange(request, maxBytes, resolve, reject);
      const end = (reason: Error) => exchange.end(reason);
      onAbort(end);

      request.headers["accept-encoding"] ??= "gzip, br";
      request.headers["user-agent"] ??= "toolkernel";
      if (this.#agent) this.#agent.dispatch(request, exchange);
      else this.#open().then((agent) => agent.dispatch(request, exchange), end);
    });
  }

  async #open(): Promise<Outlet> {
    const outlet = await openOutlet();
    if (this.isClosed) throw new Error("the source is closed");
    this.#agent ??= outlet;
    return this.#agent;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.#agent?.destroy();
  }
}
