import { randomBytes } from "node:crypto";
import { describe, expect, onTestFinished, test } from "vitest";
import { APP, browserOf, consent, listen, MACHINE, startProvider } from "../../test/secrets/provider.ts";
import { Scrubber } from "../core/redaction/scrubber.ts";
import { openStore } from "../store/store.ts";
import { openSecrets } from "./credentials.ts";
import { openVault } from "./vault.ts";

const SERVICE = { url: "https://tickets.example" };
const HOUR = 3_600_000;
const silent = { debug() {}, info() {}, warn() {}, error() {} };

async function space() {
  const time = { ahead: 0 };
  const clock = () => Date.now() + time.ahead;
  const store = await openStore(":memory:", clock);
  const keeping = { records: await store.space("root"), vault: openVault(randomBytes(32), "root"), log: silent, clock };
  const scrubber = new Scrubber();
  const { secrets, credentials, close } = await openSecrets({ ...keeping, scrubber });
  onTestFinished(() => close().then(store.close));
  const connect = (settings, service = SERVICE) => credentials("tickets").connect(settings, service);
  return { time, keeping, scrubber, secrets, connect };
}

const bearer = async (connection, agent) => (await connection.authorize(agent)).headers.authorization;

describe("a fixed credential", () => {
  const key = "key-5b1f7a90";
  const inQuery = { ...SERVICE, apiKey: { in: "query", name: "api_key" } };

  test.each([
    [{ auth: { bearer: key } }, SERVICE, { headers: { authorization: `Bearer ${key}` } }],
    [
      { auth: { username: "ada", password: key } },
      SERVICE,
      { headers: { authorization: `Basic ${btoa(`ada:${key}`)}` } },
    ],
    [{ auth: { username: key, password: "" } }, SERVICE, { headers: { authorization: `Basic ${btoa(`${key}:`)}` } }],
    [{ auth: { apiKey: key } }, inQuery, { headers: {}, query: { api_key: key } }],
    [{ auth: { apiKey: key, in: "header", name: "X-Id" } }, inQuery, { headers: { "x-id": key } }],
    [
      { headers: { Cookie: "a=1" }, auth: { apiKey: key, in: "cookie", name: "s" } },
      SERVICE,
      { headers: { cookie: `a=1; s=${key}` } },
    ],
    [{ headers: { "X-Api-Key": key } }, SERVICE, { headers: { "x-api-key": key } }],
  ])("%j is sent as the service wants it, and is scrubbed before its first use", async (settings, service, sent) => {
    const { connect, scrubber } = await space();
    const connection = connect(settings, service);
    expect(scrubber.text(`saw ${key}`)).toBe("saw [redacted]");
    expect(connection.authorize()).toEqual(sent);
  });

  test("follows its secret as that is set, rotated and removed", async () => {
    const { connect, secrets, scrubber } = await space();
    const connection = connect({ headers: { Authorization: "Bearer ${secret:crm}" } });
    expect(() => connection.authorize()).toThrow("toolkernel secret set crm");
    await secrets.set("crm", "first-$&-value");
    const sent = connection.authorize();
    expect(sent.headers.authorization).toBe("Bearer first-$&-value");
    expect(await connection.renew(undefined, sent, { status: 401 })).toBe(false);
    await secrets.set("crm", "second-value");
    expect(await connection.renew(undefined, sent, { status: 401 })).toBe(true);
    expect(await bearer(connection)).toBe("Bearer second-value");
    await secrets.remove("crm");
    expect(() => connection.authorize()).toThrow(expect.objectContaining({ delivery: "unsent", transient: false }));
    expect(scrubber.text("first-$&-value second-value")).toBe("[redacted] [redacted]");
  });

  test("of an agent's own takes the place of the source's, and keeps its plain headers", async () => {
    const { connect } = await space();
    const connection = connect({
      headers: { "Api-Version": "2024-06-20", "X-Api-Key": "shared-key" },
      credentials: { support: { auth: { bearer: "support-token" } } },
    });
    expect(connection.authorize("support").headers).toEqual({
      "api-version": "2024-06-20",
      authorization: "Bearer support-token",
    });
    expect(connection.authorize("sales").headers).toEqual({ "api-version": "2024-06-20", "x-api-key": "shared-key" });
  });

  test("cannot add a header of its own", async () => {
    const { connect } = await space();
    expect(() => connect({ auth: { bearer: "abcdef\r\nX-Admin: 1" } }).authorize()).toThrow("holds a line break");
  });
});

describe("client credentials", () => {
  async function machine(more = {}) {
    const [provider, here] = await Promise.all([startProvider(), space()]);
    const auth = {
      oauth: "client_credentials",
      ...MACHINE,
      issuer: provider.issuer,
      scopes: ["tickets:read"],
      ...more,
    };
    return { ...here, provider, auth, connection: here.connect({ auth }) };
  }

  test("callers share one token, which is scrubbed, and replaced before it expires", async () => {
    const { connection, provider, scrubber, time } = await machine();
    const sent = new Set(await Promise.all(Array.from({ length: 20 }, () => bearer(connection))));
    const [first] = sent;
    expect(await provider.claims(first)).toMatchObject({ client_id: "machine", scope: "tickets:read" });
    expect([sent.size, provider.requests.length]).toEqual([1, 1]);
    expect(scrubber.text(`${first} ${MACHINE.clientSecret}`)).toBe("Bearer [redacted] [redacted]");
    expect(connection.authorize()).not.toBeInstanceOf(Promise);
    time.ahead = HOUR - 30_000;
    expect(await bearer(connection)).not.toBe(first);
  });

  test("the token address can come from the service's description", async () => {
    const { provider, auth, connect } = await machine({ issuer: undefined });
    const connection = connect({ auth }, { url: provider.issuer, oauth: { tokenUrl: "/token" } });
    expect(await provider.claims(await bearer(connection))).toMatchObject({ client_id: "machine" });
  });

  test("a token that is turned away is replaced once, and not again and again", async () => {
    const { connection, provider } = await machine();
    const sent = await connection.authorize();
    const renew = (authorization) => connection.renew(undefined, authorization, { status: 401 });
    expect(await Promise.all([renew(sent), renew(sent), renew(sent)])).toEqual([true, true, true]);
    expect(await renew(await connection.authorize())).toBe(false);
    expect(provider.requests).toHaveLength(2);
  });

  test("while the server is down a token serves until it expires, and then the failure is transient", async () => {
    const { connection, provider, time } = await machine();
    const first = await bearer(connection);
    provider.down = true;
    time.ahead = HOUR - 30_000;
    expect(await bearer(connection)).toBe(first);
    time.ahead = HOUR;
    await expect(bearer(connection)).rejects.toMatchObject({ delivery: "unsent", transient: true });
    provider.down = false;
    expect(await bearer(connection)).not.toBe(first);
  });

  test("a wrong client secret is named as the cause, and setting the right one mends it", async () => {
    const { connection, secrets, provider } = await machine({ clientSecret: "${secret:idp}" });
    await secrets.set("idp", "not-the-secret");
    await expect(bearer(connection)).rejects.toMatchObject({
      message: expect.stringContaining("invalid_client"),
      transient: false,
    });
    await secrets.set("idp", MACHINE.clientSecret);
    expect(await provider.claims(await bearer(connection))).toBeDefined();
  });

  test("a service cannot widen the scopes that the config names", async () => {
    const { connection, connect, auth, provider } = await machine();
    const challenge = { status: 403, header: 'Bearer error="insufficient_scope", scope="tickets:write"' };
    expect(await connection.renew(undefined, await connection.authorize(), challenge)).toBe(false);
    expect(connection.advice()).toContain("tickets:write");
    const open = connect({ auth: { ...auth, scopes: undefined } });
    expect(await open.renew(undefined, await open.authorize(), challenge)).toBe(true);
    expect(await provider.claims(await bearer(open))).toMatchObject({ scope: "tickets:write" });
  });

  test("a server that takes the secret only in the body is served too, and a redirect is not followed", async () => {
    const { connect } = await space();
    const seen = [];
    const url = await listen(async (request, response) => {
      const body = new URLSearchParams((await request.toArray()).join(""));
      seen.push(request.url);
      if (request.url === "/moved") response.writeHead(307, { location: "/token" }).end();
      else if (body.get("client_secret") !== MACHINE.clientSecret) response.writeHead(401).end();
      else response.end(JSON.stringify({ access_token: "from-the-body", expires_in: "3599" }));
    });
    const at = (path) => connect({ auth: { oauth: "client_credentials", ...MACHINE, tokenUrl: url + path } });
    await expect(bearer(at("/moved"))).rejects.toThrow("HTTP 307");
    expect(seen).toEqual(["/moved"]);
    expect(await bearer(at("/token"))).toBe("Bearer from-the-body");
  });
});

describe("a login", () => {
  async function app(settingsOf = (auth) => ({ auth })) {
    const [provider, here] = await Promise.all([startProvider(), space()]);
    const { clientId, clientSecret } = APP;
    const auth = {
      oauth: "authorization_code",
      clientId,
      clientSecret,
      issuer: provider.issuer,
      scopes: ["tickets:read"],
    };
    return { ...here, provider, auth, connection: here.connect(settingsOf(auth)) };
  }

  test("is asked for by name, and then lasts through refresh tokens that rotate", async () => {
    const { connection, secrets, provider, time, scrubber } = await app();
    await expect(bearer(connection)).rejects.toThrow("`toolkernel login tickets`");
    expect(await secrets.login("tickets", { visit: browserOf("ada") })).toMatchObject({ renews: true });
    for (let hour = 0; hour < 4; hour++) {
      time.ahead = hour * HOUR;
      const sent = new Set(await Promise.all(Array.from({ length: 10 }, () => bearer(connection))));
      expect(await Promise.all([...sent].map(provider.claims))).toMatchObject([{ sub: "ada" }]);
    }
    expect(provider.count("refresh_token")).toBe(3);
    expect(new Set(scrubber.value(provider.issued))).toEqual(new Set(["[redacted]"]));
  });

  test("can belong to one agent", async () => {
    const { connection, secrets, provider } = await app((auth) => ({
      auth,
      credentials: { support: { auth }, sales: { auth } },
    }));
    await secrets.login("tickets", { visit: browserOf("ada") });
    await secrets.login("tickets", { agent: "support", visit: browserOf("grace") });
    expect(await provider.claims(await bearer(connection, "support"))).toMatchObject({ sub: "grace" });
    expect(await provider.claims(await bearer(connection, "billing"))).toMatchObject({ sub: "ada" });
    await expect(bearer(connection, "sales")).rejects.toThrow("login tickets --agent sales");
    await expect(secrets.login("tickets", { agent: "billing" })).rejects.toThrow("no credential of its own");
  });

  test("that the server withdraws, or an admin ends, asks for a new one", async () => {
    const { connection, secrets, provider, time } = await app();
    await secrets.login("tickets", { visit: browserOf("ada") });
    await provider.withdraw();
    for (const hours of [1, 2]) {
      time.ahead = hours * HOUR;
      await expect(bearer(connection)).rejects.toThrow("toolkernel login tickets");
    }
    expect(provider.count("refresh_token")).toBe(1);
    await secrets.login("tickets", { visit: browserOf("ada") });
    expect(await bearer(connection)).toBeDefined();
    await secrets.logout("tickets");
    await expect(bearer(connection)).rejects.toThrow("toolkernel login tickets");
  });

  test("is not sent to another host when the source's address changes", async () => {
    const { secrets, connect, auth } = await app();
    await secrets.login("tickets", { visit: browserOf("ada") });
    await expect(bearer(connect({ auth }, { url: "https://elsewhere.example" }))).rejects.toThrow("needs a login");
  });

  test("that ends during a refresh stays ended", async () => {
    const { connection, secrets, provider, time } = await app();
    await secrets.login("tickets", { visit: browserOf("ada") });
    provider.gate = () => secrets.logout("tickets");
    time.ahead = HOUR;
    await bearer(connection);
    await expect(bearer(connection)).rejects.toThrow("needs a login");
  });

  test("passes over a reply with the wrong state, and fails when it is declined, misdirected or given up", async () => {
    const { secrets, provider } = await app();
    const altered = (name, statuses) => async (url) => {
      const back = await consent(url, "ada");
      const wrong = new URL(back);
      wrong.searchParams.set(name, "https://other.example");
      statuses.push((await fetch(wrong)).status);
      await fetch(back);
    };
    await expect(secrets.login("tickets", { visit: browserOf() })).rejects.toThrow("access_denied");
    await expect(secrets.login("tickets", { visit: altered("iss", []) })).rejects.toThrow(/issuer/i);
    const patience = new AbortController();
    await expect(secrets.login("tickets", { visit: () => patience.abort(), signal: patience.signal })).rejects.toThrow(
      "not finished",
    );
    expect(provider.requests).toEqual([]);
    const statuses = [];
    await secrets.login("tickets", { visit: altered("state", statuses) });
    expect(statuses).toEqual([400]);
  });
});

describe("an MCP server", () => {
  async function server(settings = {}) {
    const [provider, here] = await Promise.all([startProvider(), space()]);
    const metadata = { authorization_servers: [provider.issuer], scopes_supported: ["tickets:read"] };
    const origin = await listen((request, response) => {
      if (request.url === "/.well-known/oauth-protected-resource/mcp") response.end(JSON.stringify(metadata));
      else response.writeHead(404).end();
    });
    metadata.resource = `${origin}/mcp`;
    return {
      ...here,
      provider,
      metadata,
      connection: here.connect(settings, { url: metadata.resource, discover: true }),
    };
  }

  test("needs no settings: its server is discovered, a client is registered, and scope is stepped up", async () => {
    const { connection, secrets, provider, metadata, time } = await server();
    expect(connection.authorize()).toEqual({ headers: {} });
    expect(await connection.renew(undefined, { headers: {} }, { status: 401, header: "Bearer" })).toBe(false);
    expect(connection.advice()).toContain("`toolkernel login tickets`");
    await secrets.login("tickets", { visit: browserOf("ada") });
    time.ahead = HOUR;
    const sent = await connection.authorize();
    expect(await provider.claims(sent.headers.authorization)).toMatchObject({
      aud: metadata.resource,
      scope: "tickets:read",
    });

    const header = 'Bearer error="insufficient_scope", scope="tickets:write"';
    expect(await connection.renew(undefined, sent, { status: 403, header })).toBe(false);
    expect(connection.advice()).toMatch(/tickets:write.*toolkernel login/);
    await secrets.login("tickets", { visit: browserOf("ada") });
    expect(await provider.claims(await bearer(connection))).toMatchObject({ scope: "tickets:read tickets:write" });
  });

  test("that claims to be another resource gets no login", async () => {
    const { secrets, metadata } = await server();
    metadata.resource = "https://bank.example/mcp";
    await expect(secrets.login("tickets", { visit: browserOf("ada") })).rejects.toThrow("another resource");
  });

  test("cannot have the client's secret sent to a new authorization server", async () => {
    const { connection, metadata, time } = await server({ auth: { oauth: "client_credentials", ...MACHINE } });
    await bearer(connection);
    const other = await startProvider();
    metadata.authorization_servers = [other.issuer];
    time.ahead = HOUR;
    await expect(bearer(connection)).rejects.toThrow("set auth.issuer");
    expect(other.requests).toEqual([]);
  });
});
