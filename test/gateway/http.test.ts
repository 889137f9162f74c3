import { createConnection } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { serveHttp } from "../../src/faces/server.ts";
import {
  connect,
  fixtureServer,
  OTHER_TOKEN,
  openSession,
  send,
  sendModern,
  startGateway,
  textOf,
} from "../support/gateway.ts";
import { testOperators } from "../support/operators.ts";

const listWith = (url, headers) => sendModern(url, "tools/list", {}, { headers });

describe("who is let in", () => {
  test("MCP takes an agent's token and no other, while health takes none", async () => {
    const { url, server } = await startGateway({ admins: { ops: { token: "token-of-an-admin" } } });
    for (const authorization of [undefined, "Bearer wrong", "Basic abc", "Bearer "]) {
      const { status, headers } = await listWith(url, { authorization });
      expect([status, headers["www-authenticate"]]).toEqual([401, expect.stringMatching(/^Bearer/)]);
    }
    expect((await listWith(url, { authorization: "Bearer token-of-an-admin" })).status).toBe(403);
    expect((await listWith(`${url}/?client=1`)).status).toBe(200);
    const headers = { authorization: undefined, host: "probe.internal" };
    expect((await send(`${server.url}/healthz`, { method: "GET", headers })).status).toBe(200);
  });

  test("where JWTs are taken, a 401 leads to the metadata, which any page may read", async () => {
    const jwt = { issuer: "http://127.0.0.1:1", audience: "https://tools.example/mcp", agents: { main: "*" } };
    const { url, server } = await startGateway({ jwt });
    const anonymous = { authorization: undefined, host: "tools.example" };
    const path = "/.well-known/oauth-protected-resource/mcp";
    expect((await listWith(url, anonymous)).headers["www-authenticate"]).toContain(`"https://tools.example${path}"`);
    const headers = { ...anonymous, origin: "https://app.example" };
    expect(await send(server.url + path, { method: "GET", headers })).toMatchObject({
      headers: { "access-control-allow-origin": "*" },
      json: { resource: jwt.audience, authorization_servers: [jwt.issuer] },
    });
  });

  test("a stream is kept alive while its token is good, and closed once it has been revoked", async () => {
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    onTestFinished(() => void vi.useRealTimers());
    const { url, kernel } = await startGateway();
    const { id, token } = await kernel.tokens.create({ role: "agent", name: "main" });
    const headers = { ...(await openSession(url)).headers, authorization: `Bearer ${token}` };
    const stream = (await fetch(url, { headers })).body.getReader();
    vi.advanceTimersByTime(30_000);
    expect(Buffer.from((await stream.read()).value).toString()).toBe(":\n\n");
    await kernel.tokens.revoke(id);
    vi.advanceTimersByTime(15_000);
    await expect(stream.read()).rejects.toThrow();
    vi.useRealTimers();
  });

  test("an unknown Host or Origin is refused on every route, with the setting that would allow it", async () => {
    const { url, server } = await startGateway();
    for (const host of ["other.example", "localhost.other.example", "127.0.0.1.other.example", "a@localhost"]) {
      expect(await listWith(url, { host })).toMatchObject({
        status: 403,
        text: expect.stringContaining("allowedHosts"),
      });
    }
    for (const origin of ["https://other.example", "null", "http://localhost:1"]) {
      const refused = { status: 403, text: expect.stringContaining("allowedOrigins") };
      expect(await listWith(url, { origin })).toMatchObject(refused);
      expect(await send(`${server.url}/v1/operators`, { method: "GET", headers: { origin } })).toMatchObject(refused);
    }
    for (const headers of [{ host: "LOCALHOST:80" }, { host: "[::1]:80" }, { origin: server.url }]) {
      expect((await listWith(url, headers)).status).toBe(200);
    }
    expect((await send(`${server.url}/v1/operators`, { method: "GET" })).status).toBe(200);
  });

  test("the settings let in more hosts and origins, and a browser is told so", async () => {
    const origin = "https://app.example";
    const http = { allowedHosts: ["*.corp.example"], allowedOrigins: [origin], publicUrl: "https://tools.example" };
    const { url } = await startGateway({ http });
    for (const headers of [{ host: "a.corp.example:8080" }, { host: "tools.example" }, { origin: http.publicUrl }]) {
      expect((await listWith(url, headers)).status).toBe(200);
    }
    expect((await listWith(url, { origin })).headers["access-control-allow-origin"]).toBe(origin);
    const asking = { origin, authorization: undefined, "access-control-request-headers": "authorization" };
    const preflight = await send(url, { method: "OPTIONS", headers: asking });
    expect([preflight.status, preflight.headers["access-control-allow-headers"]]).toEqual([204, "authorization"]);
  });
});

describe("bad requests", () => {
  test("each gets a refusal that names its cause, and the server goes on", async () => {
    const { url } = await startGateway({ operators: testOperators().operators, limits: { input: "100kB" } });
    const { headers, post } = await openSession(url);
    const large = JSON.stringify({ text: "x".repeat(3e6) });
    const cases = [
      [{ body: '{"jsonrpc": ' }, 400, "not valid JSON"],
      [{ body: Buffer.from([0x22, 0xff, 0x22]) }, 400, "not valid JSON"],
      [{ body: "" }, 400, "JSON-RPC"],
      [{ body: "[]" }, 400, "batch"],
      [{ body: { jsonrpc: "2.0", id: {}, method: "ping" } }, 400, "An id"],
      [{ body: { jsonrpc: "2.0", id: 1, method: "ping", params: [] } }, 400, "params"],
      [{ body: { jsonrpc: "2.0", id: 1, method: "constructor" } }, 200, "no method constructor"],
      [{ body: { jsonrpc: "2.0", id: 1, method: "tools/call" } }, 200, "params.name"],
      [{ body: "[".repeat(50_000) + "]".repeat(50_000) }, 400, "limits.depth"],
      [{ body: large }, 413, "limits.input"],
      [{ body: large, headers: { "transfer-encoding": "chunked" } }, 413, "limits.input"],
      [{ body: "{}", headers: { "content-type": "text/plain" } }, 415, "application/json"],
      [{ body: "{}", headers: { "mcp-protocol-version": "1999-01-01" } }, 400, "MCP-Protocol-Version"],
      [{ body: "{}", headers: { "mcp-session-id": undefined } }, 400, "initialize"],
      [{ method: "PUT" }, 405, "POST"],
    ];
    for (const [request, status, words] of cases) {
      const answer = await send(url, { ...request, headers: { ...headers, ...request.headers } });
      expect([answer.status, answer.json.error.message]).toEqual([status, expect.stringContaining(words)]);
    }
    expect((await post("ping")).json.result).toEqual({});
  });

  test("a 2026 request whose headers disagree with its body is not run", async () => {
    const { url, kernel } = await startGateway({ sources: { up: fixtureServer() } });
    const call = (region, headers) =>
      sendModern(url, "tools/call", { name: "up_test_custom_header", arguments: { region } }, { headers });
    const good = { "mcp-param-region": "eu" };
    for (const headers of [
      {},
      { "mcp-param-region": "us" },
      { ...good, "mcp-name": "a" },
      { ...good, "mcp-method": "b" },
    ]) {
      expect(await call("eu", headers)).toMatchObject({ status: 400, json: { id: 1, error: { code: -32020 } } });
    }
    expect((await kernel.calls()).total).toBe(0);
    expect(textOf((await call("eu", good)).json.result)).toBe("In eu.");
    const encoded = { "mcp-param-region": `=?base64?${Buffer.from("Zürich").toString("base64")}?=` };
    expect(textOf((await call("Zürich", encoded)).json.result)).toBe("In Zürich.");
  });
});

describe("a session", () => {
  test("is its agent's alone, outlasts a restart, and ends when it is deleted", async () => {
    const first = await startGateway();
    const { headers } = await openSession(first.url);
    const body = { jsonrpc: "2.0", id: 1, method: "ping" };
    const stranger = { ...headers, authorization: `Bearer ${OTHER_TOKEN}` };
    expect((await send(first.url, { headers: stranger, body })).status).toBe(404);
    expect((await send(first.url, { method: "DELETE", headers: stranger })).status).toBe(404);
    await first.stop();

    const { url } = await startGateway({}, { folder: first.folder });
    expect((await send(url, { headers: stranger, body })).status).toBe(404);
    expect((await send(url, { headers, body })).status).toBe(200);
    expect((await send(url, { method: "DELETE", headers })).status).toBe(200);
    expect((await send(url, { headers, body })).status).toBe(404);
  });

  test("that has lain unused for longest makes room when an agent has a thousand", async () => {
    const { url } = await startGateway();
    const [oldest, used] = [await openSession(url), await openSession(url)];
    for (let hundred = 0; hundred < 10; hundred++) {
      await used.post("ping");
      await Promise.all(Array.from({ length: 100 }, () => openSession(url)));
    }
    expect([(await oldest.post("ping")).status, (await used.post("ping")).status]).toEqual([404, 200]);
  });

  test("of 2025-03-26 takes a batch, and an unknown revision is offered the newest", async () => {
    const { url } = await startGateway({ operators: testOperators().operators });
    const { headers, result } = await openSession(url, { version: "2025-03-26" });
    expect(result.protocolVersion).toBe("2025-03-26");
    const body = [{ id: 1, method: "tools/list" }, { method: "notifications/initialized" }, { id: 2, method: "ping" }];
    const { json } = await send(url, { headers, body: body.map((message) => ({ jsonrpc: "2.0", ...message })) });
    expect(json).toMatchObject([{ id: 1, result: { tools: expect.any(Array) } }, { id: 2 }]);
    expect((await openSession(url, { version: "2023-01-01" })).result.protocolVersion).toBe("2025-11-25");
  });
});

describe("stopping", () => {
  test("lets a call in flight finish, takes no new one, and does not wait for listeners or spare connections", async () => {
    const { operators, seen, release } = testOperators();
    const { url, server } = await startGateway({ operators }, { graceMs: 600_000 });
    createConnection(new URL(url).port, "127.0.0.1").on("error", () => {});
    await (await connect(url, "v2 in 2026")).listen({ toolsListChanged: true });
    const call = (await connect(url, "v1")).call("wait");
    await expect.poll(() => seen.waiting).toBe(1);
    const closed = server.close();
    expect((await sendModern(url, "tools/call", { name: "wait" }).catch(() => ({}))).status).not.toBe(200);
    release();
    expect(textOf(await call)).toBe("released");
    await closed;
    expect(seen.waiting).toBe(1);
  });

  test("gives up on a call that outlasts the grace", async () => {
    const { operators, seen } = testOperators();
    const { url, server } = await startGateway({ operators }, { graceMs: 50 });
    const call = sendModern(url, "tools/call", { name: "wait" }).catch((error) => error.code);
    await expect.poll(() => seen.waiting).toBe(1);
    await server.close();
    expect(await call).toBe("ECONNRESET");
  });

  test("answers a call that outlasts the grace, if it is ended then", async () => {
    const { operators, seen } = testOperators();
    const endCalls = () => kernel.close({ graceMs: 0 });
    const { url, server, kernel } = await startGateway({ operators }, { graceMs: 50, endCalls });
    const call = (await connect(url, "v1")).call("wait");
    await expect.poll(() => seen.waiting).toBe(1);
    await server.close();
    expect(textOf(await call)).toContain("cancelled");
  });
});

test("a port that is taken is named in the error", async () => {
  const { kernel, server } = await startGateway();
  const { port } = new URL(server.url);
  await expect(serveHttp(kernel, { port: Number(port) })).rejects.toThrow(`127.0.0.1:${port}: something else`);
});
