// Every route and every command is aimed at one Space's things from another, where it must show and change nothing.
// It is then run by their owner, where it must show or change something: that proves the probe was a real one.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import { loadKernel } from "../../src/app/kernel.ts";
import { commands } from "../../src/faces/cli/commands.ts";
import { routes } from "../../src/faces/rest/routes.ts";
import { run } from "../support/command-line.ts";
import { scratch } from "../support/paths.ts";
import { writeFiles } from "./service.ts";
import { startTenants } from "./tenants.ts";

const plain = () => ({});
const about = (kind, body) => async (owner) => ({ id: await owner[kind](), page: "2", body });

/** By route id: the path's parameters, and the query and body, that aim it at `owner`. */
const ROUTE_PROBES = {
  listOperators: plain,
  getOperator: (owner) => ({ name: owner.operator }),
  setOperatorStatus: (owner) => ({ name: `${owner.label}desk_purge`, body: { status: "deprecated" } }),
  call: () => ({ name: "tickets_read" }),
  explain: (owner) => ({ name: owner.operator }),
  getCall: about("cut"),
  cancelCall: about("pending"),
  getResultPage: about("cut"),
  listCalls: plain,
  listChanges: () => ({ query: "?cursor=0" }),
  getCallEntry: about("cut"),
  listApprovals: plain,
  getApproval: about("pending"),
  approveCall: about("pending"),
  rejectCall: about("pending"),
  releaseCall: about("failed"),
  resolveCall: about("unknown", { as: "failed" }),
  spawnWorker: plain,
  listStops: plain,
  stop: (owner) => ({ target: `operator:${owner.label}desk_write` }),
  resume: async (owner) => ({ target: await owner.stop() }),
  getCaller: plain,
  listBudgets: plain,
  listAgents: plain,
  listSources: plain,
  listUsage: plain,
  listAlerts: plain,
  listActivity: (owner) => owner.written().then(plain),
  getMetrics: plain,
  exportCalls: plain,
  listSteps: (owner) => ({ name: `${owner.label}skill` }),
  getChat: plain,
  chat: () => ({ body: { message: "Hello." } }),
  getCallPlan: about("planned"),
  getWidget: (owner) => ({ name: owner.operator, shows: "ui://toolkernel/table" }),
  confirmChatCall: async (owner) => ({ ...(await owner.asked()), body: { approve: true } }),
  listFindings: plain,
  listContractChanges: plain,
  acceptContract: (owner) => ({ name: owner.operator }),
};

const bare = () => [];
const withNew =
  (kind, ...more) =>
  async (owner) => [await owner[kind](), ...more];

/** By command, with its subcommand: the arguments that aim it at `owner`. */
const COMMAND_PROBES = {
  list: bare,
  show: (owner) => [owner.operator],
  search: () => ["tickets"],
  call: () => ["tickets_read", "--agent", "support"],
  explain: (owner) => [owner.operator, "--agent", "support"],
  status: withNew("cut"),
  page: withNew("cut", "2"),
  cancel: withNew("pending"),
  log: bare,
  chat: () => ["Hello.", "--agent", "support"],
  approvals: bare,
  approve: withNew("pending"),
  reject: withNew("pending"),
  resolve: withNew("unknown", "--as", "failed"),
  release: withNew("failed"),
  budgets: bare,
  alerts: bare,
  stop: (owner) => [`operator:${owner.label}desk_write`],
  resume: withNew("stop"),
  "set-status": (owner) => [owner.operator, "deprecated"],
  check: bare,
  test: (owner) => [owner.operator],
  accept: (owner) => [owner.operator],
  "secret set": () => ["tickets"],
  "secret list": bare,
  "secret remove": withNew("secret"),
  "token create": () => ["--agent", "support"],
  "token list": bare,
  "token revoke": withNew("token"),
  logout: withNew("login"),
};

const NOT_SWEPT = {
  init: "it writes a new config, and opens no Space",
  demo: "it runs on a config of its own",
  serve: "it serves every Space, and is what the sweep of routes runs against",
  "move-store": "it copies the whole store, for whoever runs the gateway",
  "key add": "the master key belongs to the whole store, and to whoever runs the gateway",
  "key retire": "as key add",
  login: "it waits for a browser, and has a test of its own below",
};

test("the sweep covers every route and every command", async () => {
  const { Command } = await import("commander");
  const names = [];
  for (const [name, , load] of Object.values(commands).flat()) {
    const command = new Command(name);
    (await load()).define(command, {});
    names.push(...(command.commands.length > 0 ? command.commands.map((sub) => `${name} ${sub.name()}`) : [name]));
  }
  expect(Object.keys(ROUTE_PROBES).sort()).toEqual(routes.map(({ id }) => id).sort());
  expect(Object.keys({ ...COMMAND_PROBES, ...NOT_SWEPT }).sort()).toEqual(names.sort());
});

/** Waits for what the last request set going, such as an approved call. */
async function settled(tenant) {
  await expect
    .poll(async () =>
      (await tenant.space.calls({ status: "pending" })).results.every(({ reason }) => reason === "approval"),
    )
    .toBe(true);
  return tenant.state();
}

test("no route shows or changes anything of another Space", { timeout: 180_000 }, async () => {
  const { root, acme, globex } = await startTenants();
  for (const { id, method, path, role } of routes) {
    for (const [owner, ...others] of [
      [root, acme, globex],
      [acme, root, globex],
    ]) {
      const { query = "", body = {}, shows, ...params } = await ROUTE_PROBES[id](owner);
      const line = `${method} ${path.replace(/\{(\w+)\}/g, (_, name) => params[name])}${query}`;
      const send = (client, more = "") => client(line + more, method === "GET" ? undefined : body);
      const before = await settled(owner);
      for (const other of others) {
        const asAgent = `${query ? "&" : "?"}agent=${owner.label}clerk`;
        const answers = [await send(other.agent), await send(other.admin), await send(other.admin, asAgent)];
        expect(
          owner.tracesIn(answers.map(({ text }) => text).join(), line + asAgent),
          `${line} by ${other.label}`,
        ).toEqual([]);
        if (shows) expect(answers.filter(({ text }) => text.includes(shows))).toEqual([]);
      }
      expect(await owner.state(), line).toBe(before);
      const { status, text } = await send(role === "admin" ? owner.admin : owner.agent);
      expect(status, `${line} by its owner: ${text}`).toBeLessThan(300);
      if (owner === acme)
        expect(
          owner.tracesIn(text).length > 0 || (shows && text.includes(shows)) || (await settled(owner)) !== before,
          `${line} by its owner: ${text}`,
        ).toBe(true);
    }
  }
  for (const { label, service } of [root, acme, globex]) {
    expect(service.credentials.filter((sent) => sent.endsWith("-credential") && !sent.includes(label))).toEqual([]);
  }
});

test("no command shows or changes anything outside the Space that it names", { timeout: 600_000 }, async () => {
  const { cwd, root, acme, globex } = await startTenants();
  for (const [command, probe] of Object.entries(COMMAND_PROBES)) {
    const [ofRoot, ofAcme] = [await probe(root), await probe(acme)];
    const inSpace = async (name, args) => {
      const { code, stdout, stderr } = await run([...command.split(" "), ...args, "--space", name, "--json"], {
        cwd,
        input: `${name}-credential`,
      });
      return { code, text: stdout + stderr };
    };
    const before = [await settled(root), await settled(acme)];
    const [stranger, owner] = await Promise.all([inSpace("globex", ofRoot), inSpace("acme", ofAcme)]);
    const traces = [
      root.tracesIn(stranger.text + owner.text, ofRoot.join()),
      acme.tracesIn(stranger.text),
      globex.tracesIn(owner.text),
    ];
    expect(traces.flat(), command).toEqual([]);
    expect(await root.state(), command).toBe(before[0]);
    expect(owner.code, `${command} by its owner: ${owner.text}`).toBe(0);
    expect(
      acme.tracesIn(owner.text).length > 0 || (await settled(acme)) !== before[1],
      `${command} by its owner: ${owner.text}`,
    ).toBe(true);
  }
  const login = await run(["login", "initechdesk", "--space", "acme"], { cwd });
  expect(login).toMatchObject({ code: 1, stderr: expect.stringContaining("no source initechdesk") });
});

test("the same key, in each Space, is a write of its own, charged to that Space alone", async () => {
  const { root, acme, globex } = await startTenants();
  const write = (tenant) =>
    tenant.agent("POST /v1/operators/tickets_write/call", { body: {} }, { "idempotency-key": "shared" });
  await write(root);
  const before = await globex.state();
  const { json } = await write(acme);
  expect([json.status, json.data.label, json.replayed]).toEqual(["ok", "acme", undefined]);
  await acme.admin("PUT /v1/stops/writes", {});
  expect(await globex.state()).toBe(before);
  expect((await write(globex)).json).toMatchObject({ status: "ok", data: { label: "globex" } });
});

test("MCP sessions, status tools, workers and metrics stay in their Space", async () => {
  const { url, root, acme, globex } = await startTenants();
  async function connect(token) {
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    const transport = new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit });
    const client = new Client({ name: "test", version: "1" });
    onTestFinished(() => client.close());
    await client.connect(transport);
    return { client, session: transport.sessionId };
  }
  const worker = (await globex.agent("POST /v1/workers", {})).json.token;
  const [owner, stranger] = [await connect(acme.tokens.agent), await connect(worker)];
  const id = await acme.cut();
  const look = async ({ client }) =>
    JSON.stringify([
      await client.listTools(),
      await client.callTool({ name: "toolkernel_status", arguments: { id } }).catch(String),
    ]);
  expect(acme.tracesIn(await look(owner), id)).not.toEqual([]);
  expect(acme.tracesIn(await look(stranger), id)).toEqual([]);

  const headers = { "mcp-session-id": owner.session, accept: "application/json, text/event-stream" };
  const list = (tenant) => tenant.agent("POST /mcp", { jsonrpc: "2.0", id: 1, method: "tools/list" }, headers);
  expect([(await list(globex)).status, (await list(acme)).status]).toEqual([404, 200]);
  for (const tenant of [root, globex]) expect(acme.tracesIn((await tenant.admin("GET /metrics")).text)).toEqual([]);
});

test("a Space's config cannot read the gateway's environment or the root's .env, or reuse another's token", async () => {
  const load = (token) => {
    const cwd = writeFiles(scratch(), {
      "toolkernel.yaml": { admins: { ops: { token: "${ROOT_TOKEN}" } }, spaces: { acme: "acme/toolkernel.yaml" } },
      ".env": "ROOT_TOKEN=root-admin-token\nROOT_ONLY=root-only-value",
      "acme/toolkernel.yaml": { agents: { support: { token } } },
    });
    return loadKernel(`${cwd}/toolkernel.yaml`).then((kernel) => kernel.close());
  };
  await load("acme-agent-token");
  await expect(load("${ROOT_ONLY}")).rejects.toThrow("ROOT_ONLY");
  await expect(load("${TOOLKERNEL_KEY}")).rejects.toThrow("TOOLKERNEL_KEY");
  await expect(load("root-admin-token")).rejects.toThrow("token");
});
