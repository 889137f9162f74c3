import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratch } from "../support/paths.ts";
import { connect, documentOf, open, serve, text } from "./service.ts";

const SECRET = "s3cret-value-0123456789";
const plain = documentOf({ "/a": { get: {}, post: {} } });
const secured = (scheme, get = {}) =>
  documentOf(
    { "/a": { get } },
    {
      security: [{ main: [] }],
      components: { securitySchemes: { unused: { type: "apiKey", in: "header", name: "X-Other" }, main: scheme } },
    },
  );

describe("a credential", () => {
  test.each([
    ["header", { headers: { "x-key": SECRET } }],
    ["query", { url: `/a?X-Key=${SECRET}` }],
    ["cookie", { headers: { cookie: `X-Key=${SECRET}` } }],
  ])("goes in the %s when the security scheme says so, and its echo is scrubbed", async (place, expected) => {
    const answer = ({ url, headers }) => ({ json: { url, headers } });
    const { call, last } = await connect(secured({ type: "apiKey", in: place, name: "X-Key" }), {
      answer,
      source: { auth: { apiKey: SECRET } },
    });
    expect(JSON.stringify(await call("getA"))).not.toContain(SECRET);
    expect(last()).toMatchObject(expected);
  });

  test.each([SECRET, "correct horse battery staple"])(
    "is not cut in two where an error's text is shortened: %s",
    async (password) => {
      const answer = () => ({
        status: 400,
        body: `${"x ".repeat(240)}${password} ${"y ".repeat(3740)}${password} end`,
      });
      const { call } = await connect(plain, { answer, source: { auth: { username: "shop", password } } });
      expect(JSON.stringify(await call("getA"))).not.toContain(password.slice(0, 8));
    },
  );

  test("or any other field of a long JSON error is not passed on as cut text, in which omit could not find it", async () => {
    const answer = () => ({ status: 400, json: { message: "No.", ssn: "078-05-1120", more: "y ".repeat(5000) } });
    const { call } = await connect(plain, { answer });
    expect((await call("getA")).error.details).toEqual({ status: 400, message: "No." });
  });

  test("is fetched from the scheme's token URL, and again after a 401", async () => {
    let issued = 0;
    const answer = ({ url, headers }) => {
      if (url === "/token")
        return { json: { access_token: `access-token-${++issued}`, token_type: "Bearer", expires_in: 3600 } };
      return { status: headers.authorization === "Bearer access-token-2" ? 200 : 401, json: {} };
    };
    const scheme = { type: "oauth2", flows: { clientCredentials: { tokenUrl: "/token", scopes: {} } } };
    const auth = { oauth: "client_credentials", clientId: "id", clientSecret: SECRET };
    const { call } = await connect(secured(scheme), { answer, source: { auth } });
    expect((await call("getA")).status).toBe("ok");
    expect(issued).toBe(2);
  });

  test("can belong to one agent", async () => {
    const agents = { tester: { allow: ["*"] }, other: { allow: ["*"] } };
    const source = {
      auth: { bearer: SECRET },
      credentials: { other: { auth: { username: "ada", password: SECRET } } },
    };
    const { call, kernel, requests } = await connect(plain, { source, agents });
    await call("getA");
    await kernel.agent("other").call("api_getA", {});
    expect(requests.map(({ headers }) => headers.authorization)).toEqual([
      `Bearer ${SECRET}`,
      `Basic ${btoa(`ada:${SECRET}`)}`,
    ]);
  });

  test("can be a secret in the base URL", async () => {
    const service = await serve();
    const { call, kernel } = await connect(plain, { source: { baseUrl: `${service.url}/bot\${secret:bot}` } });
    await kernel.secrets.set("bot", SECRET);
    await call("getA");
    expect(service.requests[0].url).toBe(`/bot${SECRET}/a`);
  });

  test("and the host are beyond the reach of arguments", async () => {
    const header = (name) => ({ name, in: "header", schema: text });
    const parameters = [
      ...["Authorization", "Host", "X-Forwarded-Host", "X-HTTP-Method-Override", "X-Tenant", "X-Other", "X-Note"].map(
        header,
      ),
      { name: "key", in: "query", schema: text },
      { name: "filter", in: "query", schema: { type: "object" } },
    ];
    const source = { auth: { apiKey: SECRET }, headers: { "x-tenant": "acme" } };
    const { call, contract, requests } = await connect(
      secured({ type: "apiKey", in: "query", name: "key" }, { parameters }),
      { source },
    );
    expect(Object.keys(contract("getA").input.properties)).toEqual(["X-Note", "filter"]);
    for (const input of [
      { Host: "x" },
      { "X-Note": "a\r\nHost: x" },
      { filter: { key: "mine" } },
      { filter: { "key[]": "mine" } },
      { filter: { _method: "DELETE" } },
    ]) {
      expect(await call("getA", input)).toMatchObject({ status: "refused", error: { code: "invalid_input" } });
    }
    expect(requests).toEqual([]);
  });
});

describe("a document's own word", () => {
  test("does not send the credential from the origin that it was fetched from to another", async () => {
    const other = await serve();
    const { url } = await serve(() => ({ json: { ...plain, servers: [{ url: other.url }] } }));
    await expect(open({ openapi: url, auth: { bearer: SECRET } })).rejects.toThrow(/Set baseUrl/);
    expect((await (await open({ openapi: url })).call("getA")).status).toBe("ok");
  });

  test("does not send it to a placeholder host", async () => {
    const folder = scratch();
    const servers = [{ url: "https://{project}.example.invalid", variables: { project: { default: "abc" } } }];
    writeFileSync(join(folder, "a.json"), JSON.stringify({ ...plain, servers }));
    await expect(open({ openapi: "a.json", auth: { bearer: SECRET } }, { folder })).rejects.toThrow(
      /abc.example.invalid/,
    );
  });

  test("is fetched with the credential only from the service's own origin", async () => {
    const guarded = () => serve(({ headers }) => (headers.authorization ? { json: plain } : { status: 401 }));
    const [service, stranger] = [await guarded(), await guarded()];
    const source = { baseUrl: service.url, auth: { bearer: SECRET } };
    expect((await open({ ...source, openapi: service.url })).names()).toEqual(["getA", "postA"]);
    expect((await open({ ...source, openapi: stranger.url })).status().health.state).toBe("degraded");
    expect(stranger.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
  });
});

describe("a redirect", () => {
  const source = { auth: { apiKey: SECRET, in: "query", name: "key" }, headers: { "X-Token": SECRET } };
  const to =
    (location, status) =>
    ({ url }) =>
      url.startsWith("/a") ? { status, headers: { location } } : { json: { moved: true } };

  test("on the same origin is followed with the credential", async () => {
    const { call, last } = await connect(plain, { source, answer: to("/b", 308) });
    expect((await call("postA")).data).toEqual({ moved: true });
    expect(last()).toMatchObject({ method: "POST", url: `/b?key=${SECRET}`, headers: { "x-token": SECRET } });
  });

  test("to another origin is followed only when that is listed, and with no credential", async () => {
    const other = await serve();
    const answer = to(`${other.url}/file`, 307);
    const closed = await connect(plain, { source, answer });
    expect((await closed.call("getA")).error.message).toContain("redirectOrigins");
    expect(other.requests).toEqual([]);
    const listed = await connect(plain, { source: { ...source, redirectOrigins: [other.url] }, answer });
    expect((await listed.call("getA")).status).toBe("ok");
    expect((await listed.call("postA")).status).toBe("failed");
    expect(other.requests).toHaveLength(1);
    expect(JSON.stringify([other.requests[0].url, other.requests[0].headers])).not.toContain(SECRET);
  });

  test("of 303 after a write is a success, even when what it points to cannot be read", async () => {
    const answer = ({ method }) => (method === "POST" ? { status: 303, headers: { location: "/b" } } : { status: 404 });
    const { call, service } = await connect(plain, { answer });
    expect(await call("postA")).toMatchObject({ status: "ok", data: { status: 303, location: `${service.url}/b` } });
  });

  test("that loops ends", async () => {
    const { call, requests } = await connect(plain, { answer: to("/a", 302) });
    expect((await call("getA")).status).toBe("failed");
    expect(requests).toHaveLength(6);
  });
});
