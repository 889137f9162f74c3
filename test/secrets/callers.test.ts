import { Client, ClientCredentialsProvider, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { describe, expect, onTestFinished, test } from "vitest";
import { createKernel, loadKernel } from "../../src/app/kernel.ts";
import { run, serve } from "../support/command-line.ts";
import { scratch } from "../support/paths.ts";
import { listen, startProvider } from "./provider.ts";
import { restAs, startService, writeFiles } from "./service.ts";

const people = { agents: { support: {}, guest: {} }, admins: { ops: {} } };

async function kernelWith(config) {
  const time = { ahead: 0 };
  const lines = [];
  const options = {
    folder: scratch(),
    clock: () => Date.now() + time.ahead,
    log: ({ message }) => lines.push(message),
  };
  const kernel = await createKernel({ ...people, ...config }, options);
  onTestFinished(() => kernel.close());
  const who = async (token) => {
    const principal = await kernel.authenticate(token);
    return principal && `${principal.role} ${principal.name ?? principal.agent.name}`;
  };
  return { kernel, time, lines, who };
}

describe("an issued token", () => {
  test("works in a running gateway until it is revoked, and is shown only once", async () => {
    const cwd = writeFiles(scratch(), { "toolkernel.yaml": people });
    const { url } = await serve([], { cwd });
    const token = (...args) => run(["token", ...args], { cwd });
    const agent = (await token("create", "--agent", "support", "--label", "desk")).stdout.trim();
    const admin = (await token("create", "--admin", "ops", "--json")).json;
    const me = (bearer) => async () => (await restAs(url, bearer)("GET /v1/me")).json;
    await expect.poll(me(admin.token)).toMatchObject({ role: "admin", name: "ops" });
    await expect.poll(me(agent)).toMatchObject({ role: "agent", name: "support" });
    const listed = await token("list", "--json");
    expect(listed.json).toMatchObject([{ name: "support", label: "desk" }, { id: admin.id }]);
    expect(listed.stdout).not.toContain("tk_");
    await token("revoke", admin.id);
    await expect.poll(me(admin.token)).toMatchObject({ error: { code: "unauthenticated" } });
    expect(await me(agent)()).toMatchObject({ name: "support" });
    await token("revoke", agent);
    await expect.poll(me(agent)).toMatchObject({ error: { code: "unauthenticated" } });
  });

  test("expires", async () => {
    const { kernel, time, who } = await kernelWith({});
    const { token } = await kernel.tokens.create({ role: "agent", name: "support", ttl: "1h" });
    expect([await who(token), await who(`${token}x`)]).toEqual(["agent support", undefined]);
    time.ahead = 3_600_000;
    expect([await who(token), kernel.tokens.list()]).toEqual([undefined, []]);
  });

  test("is made only for someone in the config, and ends when they leave it", async () => {
    const cwd = writeFiles(scratch(), { "toolkernel.yaml": people });
    const kernel = await loadKernel(`${cwd}/toolkernel.yaml`);
    onTestFinished(() => kernel.close());
    await expect(kernel.tokens.create({ role: "admin", name: "support" })).rejects.toThrow("no admin support");
    await expect(kernel.tokens.create({ role: "admin", name: "ops", ttl: "soon" })).rejects.toThrow("a duration");
    const made = await Promise.all([
      kernel.tokens.create({ role: "admin", name: "ops" }),
      kernel.tokens.create({ role: "agent", name: "guest" }),
    ]);
    writeFiles(cwd, { "toolkernel.yaml": { agents: { support: {} } } });
    await kernel.reload();
    for (const { token } of made) expect(await kernel.authenticate(token)).toBeUndefined();
  });
});

describe("a JWT", () => {
  const audience = "https://tools.example/mcp";

  async function identityProvider() {
    const { privateKey, publicKey } = await generateKeyPair("ES256");
    const state = { keys: [await exportJWK(publicKey)], requests: 0, down: false };
    const issuer = await listen((request, response) => {
      state.requests++;
      if (state.down) return response.writeHead(503).end();
      response.end(
        JSON.stringify(request.url === "/keys" ? { keys: state.keys } : { issuer, jwks_uri: `${issuer}/keys` }),
      );
    });
    const claimsOf = (claims) => ({
      iss: issuer,
      aud: audience,
      exp: Math.floor(Date.now() / 1000) + 60,
      sub: "ada",
      ...claims,
    });
    const sign = (claims, key = privateKey, alg = "ES256") =>
      new SignJWT(claimsOf(claims)).setProtectedHeader({ alg }).sign(key);
    return Object.assign(state, { issuer, claimsOf, sign });
  }

  test("stands for whoever its claim is mapped to, with the lesser power where it fits two", async () => {
    const { issuer, sign } = await identityProvider();
    const mapping = {
      claim: "access.roles",
      agents: { guest: "*", support: ["desk", "on-call"] },
      admins: { ops: "platform" },
    };
    const { who } = await kernelWith({ jwt: { issuer, audience, ...mapping } });
    const withRoles = async (...roles) => who(await sign({ access: { roles } }));
    expect(await withRoles("staff", "desk")).toBe("agent support");
    expect(await withRoles("platform")).toBe("admin ops");
    expect(await withRoles("platform", "on-call")).toBe("agent support");
    expect(await withRoles("staff")).toBe("agent guest");
  });

  test("is refused unless its signature, issuer, audience, time, scope and subject are all right", async () => {
    const { issuer, sign, claimsOf, keys } = await identityProvider();
    const { who, lines } = await kernelWith({
      jwt: { issuer, audience, scopes: ["tools"], agents: { support: "ada" } },
    });
    const scope = "openid tools";
    const now = Math.floor(Date.now() / 1000);
    const wrong = [
      sign({ scope }, (await generateKeyPair("ES256")).privateKey),
      sign({ scope }, Buffer.from(JSON.stringify(keys[0])), "HS256"),
      new UnsecuredJWT(claimsOf({ scope })).encode(),
      sign({ scope, iss: `${issuer}/other` }),
      sign({ scope, aud: "https://other.example" }),
      sign({ scope, exp: now - 60 }),
      sign({ scope, exp: undefined }),
      sign({ scope, nbf: now + 600 }),
      sign({ scope: "openid" }),
      sign({ scope, sub: "mallory" }),
      "eyJhb.bm90IGpzb24.c2ln",
    ];
    for (const token of wrong) expect(await who(await token)).toBeUndefined();
    expect(await who(await sign({ scope }))).toBe("agent support");
    expect(lines.join("\n")).toContain("lacks the scope tools");
  });

  test("makes no worker that outlasts it", async () => {
    const { issuer, sign } = await identityProvider();
    const { kernel } = await kernelWith({ jwt: { issuer, audience, agents: { support: "ada" } } });
    const exp = Math.floor(Date.now() / 1000) + 600;
    const principal = await kernel.authenticate(await sign({ exp }));
    expect((await principal.spawn({ ttl: "7d" })).expiresAt).toBe(exp * 1000);
  });

  test("that has been accepted is refused once it expires", async () => {
    const { issuer, sign } = await identityProvider();
    const { who, time } = await kernelWith({ jwt: { issuer, audience, agents: { support: "ada" } } });
    const token = await sign({});
    expect([await who(token), await who(token)]).toEqual(["agent support", "agent support"]);
    time.ahead = 70_000;
    expect(await who(token)).toBeUndefined();
  });

  test("is refused while the provider is down, without a request for each, and taken once it is back", async () => {
    const provider = await identityProvider();
    const { who, time } = await kernelWith({ jwt: { issuer: provider.issuer, audience, agents: { support: "ada" } } });
    const token = await provider.sign({ exp: Math.floor(Date.now() / 1000) + 3600 });
    provider.down = true;
    for (let n = 0; n < 20; n++) expect(await who(token)).toBeUndefined();
    expect(provider.requests).toBeLessThan(20);
    provider.down = false;
    time.ahead = 60_000;
    expect(await who(token)).toBe("agent support");
  });

  test("belongs to the Space of its audience, and to none if two would take it", async () => {
    const { issuer, sign } = await identityProvider();
    const tenant = (aud) => ({ ...people, jwt: { issuer, audience: aud, agents: { support: "*" } } });
    const cwd = writeFiles(scratch(), {
      "toolkernel.yaml": { spaces: { acme: "acme/toolkernel.yaml", globex: "globex/toolkernel.yaml" } },
      "acme/toolkernel.yaml": tenant("acme"),
      "globex/toolkernel.yaml": tenant("globex"),
    });
    const kernel = await loadKernel(`${cwd}/toolkernel.yaml`, { log() {} });
    onTestFinished(() => kernel.close());
    const spaceOf = async (aud) => (await kernel.authenticate(await sign({ aud })))?.space.name;
    expect([await spaceOf("acme"), await spaceOf("globex"), await spaceOf(["acme", "globex"])]).toEqual([
      "acme",
      "globex",
      undefined,
    ]);
  });

  test("mapped to a name that the config lacks is a load error", async () => {
    await expect(
      kernelWith({ jwt: { issuer: "https://idp.example", audience, agents: { suport: "ada" } } }),
    ).rejects.toThrow("suport");
  });

  test("is fetched by an MCP client that knows only the gateway's address", async () => {
    const [provider, service] = await Promise.all([startProvider(), startService({ label: "acme" })]);
    const config = (aud) => ({
      sources: { tickets: service.api },
      agents: { support: { allow: ["tickets_read"] } },
      jwt: { issuer: provider.issuer, audience: aud, scopes: ["tickets:read"], agents: { support: "robot" } },
    });
    const cwd = writeFiles(scratch(), { "toolkernel.yaml": config("not known yet") });
    const { url } = await serve(["--watch"], { cwd });
    writeFiles(cwd, { "toolkernel.yaml": config(`${url}/mcp`) });
    const authProvider = new ClientCredentialsProvider({
      clientId: "robot",
      clientSecret: "robot-secret",
      expectedIssuer: provider.issuer,
    });
    const read = async () => {
      const client = new Client({ name: "test", version: "1" });
      onTestFinished(() => client.close());
      await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { authProvider }));
      return JSON.stringify(await client.callTool({ name: "tickets_read", arguments: {} }));
    };
    await expect.poll(read).toContain("acme");
    expect(provider.requests[0]).toMatchObject({ resource: `${url}/mcp`, scope: "tickets:read" });
  });
});
