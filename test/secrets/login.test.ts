import { expect, test } from "vitest";
import { run, serve, start } from "../support/command-line.ts";
import { scratch } from "../support/paths.ts";
import { APP, consent, MACHINE, startProvider } from "./provider.ts";
import { restAs, startService, writeFiles } from "./service.ts";

const TOKEN = "support-token-0123456789";
const READ = "POST /v1/operators/tickets_read/call";

async function project(sourceOf) {
  const provider = await startProvider();
  const service = await startService({ provider });
  const config = {
    sources: { tickets: sourceOf(service, provider) },
    agents: { support: { token: TOKEN, allow: ["tickets_*"] } },
  };
  const cwd = writeFiles(scratch(), { "toolkernel.yaml": config });
  const gateway = () => serve([], { cwd });
  /** `finish` is given the address that the browser ends at. */
  async function login(args = [], finish = (url) => fetch(url)) {
    const running = start(["login", "tickets", "--json", ...args], { cwd });
    await expect.poll(() => running.stdout + running.stderr).toContain("paste here");
    await finish(await consent(/^http\S+/m.exec(running.stderr)[0], "ada"), running);
    return running.ended;
  }
  return { provider, service, cwd, gateway, login };
}

const appOf = ({ issuer }) => ({
  oauth: "authorization_code",
  clientId: APP.clientId,
  clientSecret: APP.clientSecret,
  issuer,
  scopes: ["tickets:read"],
});

test("an OpenAPI service is called with client credentials", async () => {
  const { cwd, provider } = await project((service, { issuer }) => ({
    ...service.api,
    auth: {
      oauth: "client_credentials",
      clientId: MACHINE.clientId,
      clientSecret: "${secret:idp}",
      tokenUrl: `${issuer}/token`,
    },
  }));
  const call = async () => (await run(["call", "tickets_read", "--json"], { cwd })).json;
  expect(await call()).toMatchObject({
    status: "refused",
    error: { message: expect.stringContaining("secret set idp") },
  });
  await run(["secret", "set", "idp"], { cwd, input: MACHINE.clientSecret });
  expect([await call(), await call()]).toMatchObject([
    { data: { person: "machine" } },
    { data: { person: "machine" } },
  ]);
  expect(provider.requests).toHaveLength(1);
});

test("a running gateway says that an MCP server needs a login, and serves it once there is one", async () => {
  const { gateway, login, cwd } = await project((service) => service.mcp);
  const server = await gateway();
  const support = restAs(server.url, TOKEN);
  await expect.poll(() => server.stderr).toContain("toolkernel login tickets");
  expect(await login()).toMatchObject({ code: 0, json: { source: "tickets", renews: true } });
  await expect.poll(async () => (await support(READ, {})).json).toMatchObject({ data: { person: "ada" } });
  expect((await run(["logout", "tickets"], { cwd })).code).toBe(0);
  await expect.poll(async () => (await support(READ, {})).text).toContain("toolkernel login tickets");
});

test("an agent's own login can be finished by pasting the address from another machine's browser", async () => {
  const { login, cwd } = await project((service, provider) => ({
    ...service.api,
    credentials: { support: { auth: appOf(provider) } },
  }));
  const paste = (url, { child }) => child.stdin.write(`https://elsewhere.example/?code=1\n ${url} \n`);
  expect(await login(["--agent", "support"], paste)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("not the end"),
  });
  expect((await run(["call", "tickets_read", "--json"], { cwd })).json).toMatchObject({ data: { person: "ada" } });
});

test("two processes that find the token expired refresh it once between them", async () => {
  const { gateway, login, provider } = await project((service, provider) => ({
    ...service.api,
    auth: appOf(provider),
  }));
  const clients = (await Promise.all([gateway(), gateway()])).map(({ url }) => restAs(url, TOKEN));
  for (const client of clients) await expect.poll(async () => (await client(READ, {})).text).toContain("needs a login");
  provider.seconds = 1;
  await login();
  provider.seconds = 3600;
  await expect.poll(() => provider.claims(`Bearer ${provider.issued[0]}`)).toBeUndefined();
  // Both processes have heard of the login by now, or refuse until they have; the slow answer keeps them overlapping.
  provider.gate = () => new Promise((resolve) => setTimeout(resolve, 500));
  const caller = (client) =>
    expect.poll(async () => (await client(READ, {})).json).toMatchObject({ data: { person: "ada" } });
  await Promise.all(clients.flatMap((client) => Array.from({ length: 8 }, () => caller(client))));
  expect(provider.requests.filter(({ grant_type }) => grant_type === "refresh_token")).toMatchObject([{ status: 200 }]);
});

test("login names what is wrong with a source that cannot take one", async () => {
  const { cwd } = await project((service) => ({ ...service.api, auth: { bearer: "fixed-token" } }));
  expect((await run(["login", "ticket"], { cwd })).stderr).toContain("Did you mean tickets?");
  expect(await run(["login", "tickets"], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("takes no login"),
  });
});
