// The HTTP server. MCP is served straight from node:http, because a framework's Request and Response cost as much as
// the rest of a call; the REST API is loaded when it is first asked for.

import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo, isIPv6, type Socket } from "node:net";
import type { Kernel } from "../app/types.ts";
import { within } from "../core/clock.ts";
import { messageOf } from "../core/failure.ts";
import { METADATA_PATH, protectedResource } from "../secrets/jwt/metadata.ts";
import { jwtSettingsOf } from "./http/bearer.ts";
import { refuseHost, refuseOrigin } from "./http/origins.ts";
import { McpEndpoint } from "./mcp/endpoint.ts";
import { STOP_GRACE_MS } from "./mcp/protocol.ts";

export interface HttpOptions {
  /** 0, the default, takes any free port. */
  port?: number;
  host?: string;
  /** How long `close` lets calls in flight go on. */
  graceMs?: number;
  /** Ends the calls that outlast the grace, so that their callers are answered before their connections are cut. */
  endCalls?(): Promise<unknown>;
}

export interface HttpServer {
  url: string;
  /** Takes no more requests, and resolves when those in flight have been answered or the grace has passed. */
  close(): Promise<void>;
}

type Listener = (request: IncomingMessage, response: ServerResponse) => unknown;

/** Longer than load balancers keep an idle connection, so that they never reuse one that is being closed. */
const KEEP_ALIVE_MS = 75_000;
const LAST_ANSWERS_MS = 1000;

function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

function sendError(response: ServerResponse, status: number, code: string, message: string): void {
  sendJson(response, status, { error: { code, message } });
}

/** Says where to get a token, so it is open to any page. */
function sendMetadata(kernel: Kernel, { headers }: IncomingMessage, response: ServerResponse): void {
  const found = protectedResource(jwtSettingsOf(kernel), headers.host ?? "");
  response.setHeader("access-control-allow-origin", "*");
  if (found) sendJson(response, 200, found.metadata);
  else sendError(response, 404, "not_found", "This server takes no JWTs. Send an agent's token.");
}

/** Lets a page from an allowed origin read the answer. Returns whether the request was only the browser asking. */
function allowOrigin({ method, headers }: IncomingMessage, response: ServerResponse, origin: string): boolean {
  response.setHeader("access-control-allow-origin", origin);
  response.setHeader("access-control-expose-headers", "mcp-session-id, www-authenticate, retry-after");
  response.setHeader("vary", "origin");
  if (method !== "OPTIONS") return false;
  response.setHeader("access-control-allow-methods", "GET, POST, PUT, PATCH, DELETE");
  response.setHeader("access-control-allow-headers", headers["access-control-request-headers"] ?? "");
  response.writeHead(204, { "access-control-max-age": "600" }).end();
  return true;
}

async function loadRest(kernel: Kernel): Promise<Listener> {
  const [{ getRequestListener }, { restApp }] = await Promise.all([
    import("@hono/node-server"),
    import("./rest/app.ts"),
  ]);
  return getRequestListener(restApp(kernel).fetch, { overrideGlobalObjects: false });
}

function router(kernel: Kernel, mcp: McpEndpoint, host: string): Listener {
  let rest: Promise<Listener> | undefined;

  return (request, response) => {
    const { url = "", headers } = request;
    const path = url === "/mcp" ? url : url.replace(/\/?(\?.*)?$/, "");
    // Probes come under any name, and learn nothing.
    if (path === "/healthz") return sendJson(response, 200, { status: "ok" });

    const { origin } = headers;
    const open = path.startsWith(METADATA_PATH);
    const refusal =
      refuseHost(kernel, host, headers.host) ?? (origin && !open && refuseOrigin(kernel, origin, headers.host));
    if (refusal) return sendError(response, 403, "denied", refusal);
    if (origin && allowOrigin(request, response, origin)) return;
    if (open) return sendMetadata(kernel, request, response);

    const fail = (thrown: unknown) => {
      kernel.log.error("An HTTP request could not be served", { path, error: messageOf(thrown) });
      if (response.headersSent) response.destroy();
      else sendError(response, 503, "unavailable", "The request could not be served. The server's log says why.");
    };
    if (path === "/mcp") return mcp.serve(request, response).catch(fail);
    rest ??= loadRest(kernel);
    return rest.then((listener) => listener(request, response)).catch(fail);
  };
}

export async function serveHttp(kernel: Kernel, options: HttpOptions = {}): Promise<HttpServer> {
  const { port = 0, host = "127.0.0.1", graceMs = STOP_GRACE_MS, endCalls } = options;
  const mcp = new McpEndpoint(kernel);
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, router(kernel, mcp, host));
  try {
    await once(server.listen(port, host), "listening");
  } catch (cause) {
    mcp.close();
    const taken = (cause as NodeJS.ErrnoException).code === "EADDRINUSE";
    const reason = taken ? "something else is using that port. Stop it, or choose another." : messageOf(cause);
    throw new Error(`Cannot listen on ${host}:${port}: ${reason}`, { cause });
  }
  server.on("error", (error) => kernel.log.warn("A connection could not be accepted", { error: error.message }));

  // Node does not count a connection as idle until it has carried a request, and clients open spare ones.
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  function closeIdle(): void {
    server.closeIdleConnections();
    for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
  }

  async function stop(): Promise<void> {
    const closed = once(server.close(), "close");
    server.prependListener("request", (_, response) => response.setHeader("connection", "close"));
    mcp.close();
    const sweep = setInterval(closeIdle, 20);
    try {
      if (!(await within(graceMs, closed)) && endCalls) await endCalls().then(() => within(LAST_ANSWERS_MS, closed));
    } finally {
      clearInterval(sweep);
      server.closeAllConnections();
    }
    await closed;
  }

  let stopped: Promise<void> | undefined;
  const url = `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
  return { url, close: () => (stopped ??= stop()) };
}
