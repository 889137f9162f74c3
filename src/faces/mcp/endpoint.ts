// `/mcp`: MCP's Streamable HTTP transport, for both eras. Every request is authenticated, in a session or not.

import type { IncomingMessage, ServerResponse } from "node:http";
import type { Kernel } from "../../app/types.ts";
import { ChurnMap } from "../../core/churn-map.ts";
import { isObject } from "../../core/json.ts";
import { INVALID_REQUEST, SESSION_VERSIONS } from "../../core/mcp-words.ts";
import { Cancellation } from "../../kernel/cancellation.ts";
import { bearerToken, challenge } from "../http/bearer.ts";
import { BadBody, readJson } from "../http/body.ts";
import { type Answer, receive, unreadable } from "./dispatch.ts";
import { isStateless } from "./exchange.ts";
import { errorMessage, RpcError } from "./protocol.ts";
import { Reply } from "./reply.ts";
import { Session } from "./session.ts";
import { type Live, Sessions } from "./sessions.ts";

const HEARTBEAT_MS = 15_000;

const refusal = (status: number, message: string) => new RpcError(INVALID_REQUEST, message, { status });

export class McpEndpoint {
  readonly #kernel: Kernel;
  readonly #sessions = new Sessions();
  readonly #open = new ChurnMap<number, Reply>();
  #requests = 0;
  readonly #stopping = new Cancellation();
  readonly #heartbeat = setInterval(() => this.#beat(), HEARTBEAT_MS).unref();

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, headers } = request;
    const number = this.#requests++;
    try {
      const token = bearerToken(headers.authorization);
      const caller = token === undefined ? undefined : await this.#kernel.authenticate(token);
      if (!caller) {
        response.setHeader("www-authenticate", challenge(this.#kernel, headers.host));
        throw refusal(401, token ? "The token is not valid." : "Send an agent's token as Authorization: Bearer TOKEN.");
      }
      if (caller.role !== "agent") throw refusal(403, "This is an admin's token, and MCP needs an agent's.");
      if (this.#stopping.aborted) throw refusal(503, "The server is stopping, and nothing was run. Try again.");
      const reply = new Reply(request, response, caller, this.#stopping);
      this.#open.set(number, reply);

      if (method === "POST") {
        if (!/^application\/json\b/i.test(headers["content-type"] ?? "")) {
          throw refusal(415, "The request's Content-Type must be application/json.");
        }
        const message = await readJson(request, caller.space.config.limits);
        reply.end(await this.#post(message, reply, response));
      } else if (method === "GET" && headers["mcp-session-id"]) {
        await this.#stream(reply, await this.#find(reply));
      } else if (method === "DELETE" && headers["mcp-session-id"]) {
        await this.#sessions.end(await this.#find(reply));
        response.writeHead(200).end();
      } else {
        response.setHeader("allow", "POST");
        throw refusal(405, "Use POST. GET and DELETE need an Mcp-Session-Id.");
      }
    } catch (thrown) {
      const error = thrown instanceof BadBody ? unreadable(thrown) : thrown;
      if (!(error instanceof RpcError)) throw error;
      if (response.headersSent) response.destroy();
      else response.writeHead(error.status, { "content-type": "application/json" }).end(errorMessage("null", error));
    } finally {
      this.#open.delete(number);
    }
  }

  /** Ends the streams that would never end by themselves. Calls in flight go on. */
  close(): void {
    clearInterval(this.#heartbeat);
    this.#stopping.abort();
    this.#sessions.close();
  }

  async #post(message: unknown, reply: Reply, response: ServerResponse): Promise<Answer | undefined> {
    const { method, params, id } = isObject(message) ? message : ({} as Record<string, undefined>);
    reply.listening = method === "subscriptions/listen";
    if (isStateless(params, reply.headers["mcp-protocol-version"])) return await receive(message, reply);

    if (method === "initialize" && id !== undefined) {
      const session = new Session(reply.caller);
      reply.session = session;
      const answer = await receive(message, reply);
      if (session.begun) {
        await this.#sessions.add(session, reply.caller);
        response.setHeader("mcp-session-id", session.id);
      }
      return answer;
    }

    reply.session = (await this.#find(reply)).session;
    const answer = await receive(message, reply);
    // A cancelled request has no answer, but its response must still be of a kind that a request can have.
    if (!answer && method !== undefined && id !== undefined) reply.stream();
    return answer;
  }

  #find({ headers, caller }: Reply): Live | Promise<Live> {
    const { "mcp-session-id": id, "mcp-protocol-version": version } = headers;
    if (typeof id !== "string") throw refusal(400, "Send initialize first, and then the Mcp-Session-Id that it gives.");
    if (version !== undefined && !SESSION_VERSIONS.some((known) => known === version)) {
      throw refusal(400, `In a session, MCP-Protocol-Version must be one of ${SESSION_VERSIONS.join(", ")}.`);
    }
    return (
      this.#sessions.get(id, caller) ??
      this.#sessions.revive(id, caller).then((live) => {
        if (!live) throw refusal(404, "This agent has no such session, or it has ended. Send initialize again.");
        return live;
      })
    );
  }

  /** Holds a session's stream open. A newer one takes its place, since a dead connection may go unnoticed for long. */
  async #stream(reply: Reply, live: Live): Promise<void> {
    if (!reply.stream()) throw refusal(406, "The request must accept text/event-stream.");
    reply.listening = true;
    live.endStream?.();
    live.session.attach(reply);
    await new Promise<void>((resolve) => {
      const end = () => {
        if (live.endStream === end) live.endStream = undefined;
        resolve();
      };
      live.endStream = end;
      reply.gone.addEventListener("abort", end);
    });
    reply.end(undefined);
  }

  /** A response that stays open is kept alive for as long as its token is good. */
  #beat(): void {
    this.#sessions.sweep();
    for (const reply of this.#open.values()) {
      if (reply.beats++ === 0) continue;
      const check = async () => {
        if (await this.#kernel.authenticate(bearerToken(reply.headers.authorization) ?? "")) reply.keepAlive();
        else if (reply.listening) reply.breakOff();
      };
      check().catch(() => reply.keepAlive());
    }
  }
}
