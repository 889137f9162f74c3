// What each turn of events over HTTP means for a write, against a server that does as each test says.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { listen } from "../support/servers.ts";
import { withSources } from "../support/sources.ts";

const SSE = { "content-type": "text/event-stream" };
const answerTo = ({ id }, result) => JSON.stringify({ jsonrpc: "2.0", id, result });
const done = { content: [{ type: "text", text: "done" }] };

/** A 2025 server with sessions and one tool. `intercept` sees each request first, and takes it by returning anything. */
async function upstream(intercept = () => {}) {
  const state = { sessions: new Map(), opened: 0, calls: [], requests: [] };
  const server = createServer(async (request, response) => {
    const message = request.method === "POST" ? await json(request) : {};
    const { authorization, "mcp-session-id": session } = request.headers;
    state.requests.push({ verb: request.method, url: request.url, headers: request.headers, ...message });
    if (intercept({ request, response, message, isCall: message.method === "tools/call" })) return;
    const reply = (result, headers) =>
      response.writeHead(200, { "content-type": "application/json", ...headers }).end(answerTo(message, result));
    if (message.method === "initialize") {
      const id = `session-${++state.opened}`;
      state.sessions.set(id, authorization);
      return reply({ protocolVersion: "2025-06-18", capabilities: { tools: {} } }, { "mcp-session-id": id });
    }
    if (!state.sessions.has(session)) return response.writeHead(session ? 404 : 400).end();
    if (request.method === "GET") return response.writeHead(405).end();
    if (message.id === undefined) return response.writeHead(202).end();
    if (message.method === "tools/call") state.calls.push({ session, authorization });
    return reply(
      message.method === "tools/list" ? { tools: [{ name: "pay", inputSchema: { type: "object" } }] } : done,
    );
  });
  return Object.assign(state, { server, url: await listen(server) });
}

const callsTo = ({ requests }) => requests.filter(({ method }) => method === "tools/call");

describe("sessions", () => {
  test("when the server forgets the session, callers share one reconnection and each write runs once", async () => {
    const server = await upstream();
    const { ada } = await withSources({ s: { url: server.url } });
    server.sessions.clear();
    const outcomes = await Promise.all(Array.from({ length: 20 }, (_, n) => ada.call("s_pay", { n })));
    expect(outcomes.map(({ status }) => status)).toEqual(Array(20).fill("ok"));
    expect(server.opened).toBe(2);
    expect(server.calls).toHaveLength(20);
  });

  test("a server that forgets every session is not asked for ever", async () => {
    const server = await upstream(({ isCall, response }) => isCall && response.writeHead(404).end());
    const { ada } = await withSources({ s: { url: server.url } });
    expect((await ada.call("s_pay")).error.code).toBe("unavailable");
    expect(callsTo(server)).toHaveLength(2);
  });

  test("requests name the revision that the server chose, and the session is ended at the close", async () => {
    const server = await upstream();
    const { kernel, data } = await withSources({ s: { url: server.url } });
    await data("s_pay");
    await kernel.close();
    expect(callsTo(server)[0].headers["mcp-protocol-version"]).toBe("2025-06-18");
    expect(server.requests.at(-1)).toMatchObject({ verb: "DELETE", headers: { "mcp-session-id": "session-1" } });
  });

  test.each([
    ["fails", (response) => response.writeHead(500).end()],
    ["hangs", () => true],
    ["drops the connection", (response) => response.destroy()],
    ["answers with anything", (response) => response.end("OK")],
  ])("an older server that %s on the 2026 probe still works", async (_, misbehave) => {
    const { url } = await upstream(
      ({ message, response }) => message.method === "server/discover" && misbehave(response),
    );
    expect(await (await withSources({ s: { url } })).data("s_pay")).toBe("done");
  });
});

describe("delivery", () => {
  const retrying = { operators: { "*": { retry: { attempts: 3, backoff: "1ms" } } } };

  test.each([
    ["a 500", (response) => response.writeHead(500).end("oops")],
    ["a broken connection", (response) => response.destroy()],
    ["a stream that ends early", (response) => response.writeHead(200, SSE).end(": bye\n\n")],
    ["a page of HTML", (response) => response.writeHead(200, { "content-type": "text/html" }).end("<p>Hello")],
    ["a 303", (response) => response.writeHead(303, { location: "/mcp" }).end()],
    ["a reply past the limit", (response) => response.writeHead(200, SSE).end(`data: ${"x".repeat(2e5)}\n\n`)],
  ])("a write that meets %s is unknown, and is not sent again", async (_, misbehave) => {
    const server = await upstream(({ isCall, response }) => isCall && misbehave(response));
    const { ada } = await withSources({ s: { url: server.url } }, { ...retrying, limits: { reply: "100kB" } });
    expect((await ada.call("s_pay")).status).toBe("unknown");
    expect(callsTo(server)).toHaveLength(1);
  });

  test("a write that could not connect is refused, and the source is degraded", async () => {
    const { url, server } = await upstream(({ response }) => void response.setHeader("connection", "close"));
    const { ada, until } = await withSources({ s: { url } });
    server.close();
    expect(await ada.call("s_pay")).toMatchObject({ status: "refused", error: { code: "unavailable" } });
    await until("degraded");
  });

  test("a 429 frees the key, and keeps the server's words, wait and request id", async () => {
    let limited = true;
    const headers = { "retry-after": "1", "x-request-id": "req-7" };
    const { url } = await upstream(
      ({ isCall, response }) => isCall && limited && response.writeHead(429, headers).end("Slow down"),
    );
    const { ada } = await withSources({ s: { url, breaker: "off" } });
    expect((await ada.call("s_pay", {}, { key: "k" })).error).toMatchObject({
      code: "rate_limited",
      message: expect.stringContaining("Slow down"),
      retryAfterMs: 1000,
      details: { status: 429, requestId: "req-7" },
    });
    limited = false;
    await expect.poll(() => ada.call("s_pay", {}, { key: "k" })).toMatchObject({ status: "ok" });
  });

  test("a stream that the server closes early is resumed, and the write is not sent again", async () => {
    let call;
    const server = await upstream(({ isCall, request, response, message }) => {
      if (isCall) call = message;
      if (isCall) return response.writeHead(200, SSE).end("id: e1\nretry: 10\ndata:\n\n");
      return (
        request.headers["last-event-id"] === "e1" &&
        response.writeHead(200, SSE).end(`data: ${answerTo(call, done)}\r\n\r\n`)
      );
    });
    expect(await (await withSources({ s: { url: server.url } })).data("s_pay")).toBe("done");
    expect(callsTo(server)).toHaveLength(1);
  });

  test("with idempotency.header, each attempt carries the same key", async () => {
    let failures = 1;
    const server = await upstream(({ isCall, response }) => isCall && failures-- > 0 && response.writeHead(502).end());
    const operators = { s_pay: { idempotency: { header: "Idempotency-Key" }, retry: { backoff: "1ms" } } };
    await (await withSources({ s: { url: server.url } }, { operators })).data("s_pay");
    const [first, second] = callsTo(server).map(({ headers }) => headers["idempotency-key"]);
    expect(first).toBeTruthy();
    expect(second).toBe(first);
  });
});

describe("credentials", () => {
  const bearer = (token) => ({ auth: { bearer: token } });

  test("an agent with its own credential has its own session", async () => {
    const server = await upstream();
    const { ada, bob } = await withSources({
      s: { url: server.url, ...bearer("shared-token"), credentials: { bob: bearer("token-of-bob") } },
    });
    await ada.call("s_pay");
    await Promise.all([1, 2].map((n) => bob.call("s_pay", { n })));
    const bobs = { session: "session-2", authorization: "Bearer token-of-bob" };
    expect(server.calls).toEqual([{ session: "session-1", authorization: "Bearer shared-token" }, bobs, bobs]);
  });

  test("where only an agent has a credential, it lists the tools and no other agent can use it", async () => {
    const server = await upstream(
      ({ request, response }) => !request.headers.authorization && response.writeHead(401).end(),
    );
    const { ada, bob } = await withSources({ s: { url: server.url, credentials: { bob: bearer("token-of-bob") } } });
    expect((await bob.call("s_pay")).status).toBe("ok");
    expect(await ada.call("s_pay")).toMatchObject({ status: "refused", error: { code: "denied" } });
    expect(server.calls).toHaveLength(1);
  });

  test("a token that the server turns away is renewed, and the write runs once", async () => {
    let issued = 0;
    let valid = "Bearer access-token-1";
    const server = await upstream(
      ({ request, response }) => request.headers.authorization !== valid && response.writeHead(401).end(),
    );
    const tokenUrl = await listen(
      createServer((_, response) => {
        response.setHeader("content-type", "application/json");
        response.end(
          JSON.stringify({ access_token: `access-token-${++issued}`, token_type: "Bearer", expires_in: 3600 }),
        );
      }),
    );
    const auth = { oauth: "client_credentials", clientId: "gateway", clientSecret: "client-secret-value", tokenUrl };
    const { data } = await withSources({ s: { url: server.url, auth } });
    valid = "Bearer access-token-2";
    await Promise.all([1, 2, 3].map((n) => data("s_pay", { n })));
    expect([issued, server.calls.length]).toEqual([2, 3]);
  });

  test("a token that the server echoes is scrubbed", async () => {
    const { url } = await upstream(
      ({ isCall, request, response }) => isCall && response.writeHead(422).end(`Bad ${request.headers.authorization}`),
    );
    const { ada } = await withSources({ s: { url, ...bearer("sk-live-0123456789") } });
    const { message } = (await ada.call("s_pay")).error;
    expect(message).toContain("422: Bad");
    expect(message).not.toContain("sk-live");
  });

  test("a redirect is followed within the origin, and never out of it", async () => {
    const other = await upstream();
    const moving = (to) =>
      upstream(({ request, response }) => request.url === "/mcp" && response.writeHead(307, { location: to }).end());
    const { data, status } = await withSources({
      near: { url: (await moving("/mcp/")).url },
      far: { url: (await moving(other.url)).url, ...bearer("sk-live-0123456789") },
    });
    expect(await data("near_pay")).toBe("done");
    expect(status("far").health.reason).toContain(`it points to ${other.url}`);
    expect(other.requests).toEqual([]);
  });

  test("an SSE server cannot have requests sent to another origin", async () => {
    const other = await upstream();
    const { url } = await upstream(
      ({ response }) => response.writeHead(200, SSE).write(`event: endpoint\ndata: ${other.url}\n\n`) || true,
    );
    const { status } = await withSources({ s: { url, transport: "sse" } });
    expect(status().health.reason).toContain("another origin");
    expect(other.requests).toEqual([]);
  });
});
