// Secrets are planted in every place that a user can put one, handed to tools that repeat them, and then looked for
// in everything that comes out and everything that is stored.

import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import { routes } from "../../src/faces/rest/routes.ts";
import { run, serve } from "../support/command-line.ts";
import { root, scratch } from "../support/paths.ts";
import { scripted } from "../support/servers.ts";
import { listen, MACHINE, startProvider } from "./provider.ts";
import { echoesOf, restAs, startService, writeFiles } from "./service.ts";

const PLACES = [
  "stored",
  "header",
  "password",
  "query",
  "remote",
  "childEnv",
  "childStored",
  "childArg",
  "agent",
  "admin",
  "key",
  "hook",
];
const MODULE = `import { defineOperator } from "${root}/dist/index.js";
export default defineOperator({
  name: "fail", description: "Fails with what it was given.", effect: "read", input: { type: "object" },
  run(input) { throw new Error(JSON.stringify(input)); },
});`;

/** Reads the text as it is, and decoded in each way that a secret can be encoded, so that it needs no list of spellings. */
function findIn(text, secrets) {
  const decoded = (pattern, encoding, group) =>
    (text.match(pattern) ?? []).flatMap((run) =>
      Array.from({ length: group }, (_, skip) => Buffer.from(run.slice(skip), encoding).toString()),
    );
  const readings = [text, ...decoded(/[\w+/-]{16,}/g, "base64", 4), ...decoded(/[\da-f]{24,}/gi, "hex", 2)].join("\n");
  // No escaping changes a run of letters and digits, so the longest one gives the secret away.
  const core = (secret) =>
    secret
      .slice(-43)
      .match(/[A-Za-z0-9]+/g)
      .toSorted((a, b) => b.length - a.length)[0];
  return Object.keys(secrets).filter((name) => readings.includes(core(secrets[name])));
}

test("the search finds a secret in each encoding", () => {
  const secret = `a/b+${randomBytes(12).toString("hex")}="`;
  const echoes = Object.values(echoesOf(secret)).flat();
  expect(echoes.filter((echo) => findIn(JSON.stringify(echo), { secret }).length === 0)).toEqual(["as a key"]);
});

test("no planted secret is in any answer, log, webhook or stored byte", { timeout: 300_000 }, async () => {
  const planted = Object.fromEntries(PLACES.map((place) => [place, `s/k+${randomBytes(16).toString("hex")}=`]));
  const provider = await startProvider();
  const [service, guarded] = await Promise.all([startService(), startService({ provider })]);
  const outputs = [];
  const keep = (where, text) => outputs.push([where, typeof text === "string" ? text : JSON.stringify(text)]);
  const hooks = await listen(async (request, response) => {
    keep("a webhook", (await request.toArray()).join(""));
    response.writeHead(500).end();
  });
  const child = scripted({}, { env: { CHILD_TOKEN: "${CHILD_ENV}", OTHER: "${secret:child}" } });
  const config = {
    sources: {
      stored: { ...service.api, auth: { bearer: "${secret:stored}" } },
      header: { ...service.api, headers: { Authorization: "Token ${HEADER}" } },
      basic: { ...service.api, auth: { username: "ada", password: planted.password } },
      query: { ...service.api, auth: { apiKey: "${QUERY}", in: "query", name: "key" } },
      oauth: { ...guarded.api, auth: { oauth: "client_credentials", ...MACHINE, issuer: provider.issuer } },
      remote: { ...service.mcp, auth: { bearer: "${REMOTE}" } },
      refused: { ...guarded.mcp, auth: { bearer: "${REMOTE}" } },
      child: { ...child, args: [...child.args, "--token=${CHILD_ARG}"] },
      local: { module: "tools/operators.js" },
    },
    operators: { "*_write": { idempotency: { resource: "result.message" } }, "*_read": { retry: "off" } },
    agents: { support: { token: "${AGENT}", allow: ["*"], confirm: "never", ask: ["stored_purge"] } },
    admins: { ops: { token: planted.admin } },
    approvals: { webhook: `${hooks}/\${HOOK_TOKEN}` },
    alerts: { webhook: `${hooks}/\${HOOK_TOKEN}` },
    limits: { result: "20kB" },
  };
  const variables = {
    HEADER: "header",
    QUERY: "query",
    REMOTE: "remote",
    CHILD_ENV: "childEnv",
    CHILD_ARG: "childArg",
    AGENT: "agent",
    HOOK_TOKEN: "hook",
  };
  const dotenv = Object.entries(variables).map(([name, place]) => `${name}=${planted[place]}`);
  const cwd = writeFiles(scratch(), {
    "toolkernel.yaml": config,
    ".env": dotenv.join("\n"),
    "tools/operators.js": MODULE,
  });
  const options = { cwd, env: { TOOLKERNEL_KEY: planted.key } };
  const command = async (args, input) => {
    const { stdout, stderr } = await run(args, { ...options, input });
    keep(`toolkernel ${args.join(" ")}`, stdout + stderr);
  };
  await command(["secret", "set", "stored"], planted.stored);
  await command(["secret", "set", "child"], planted.childStored);
  const issued = (await run(["token", "create", "--json"], options)).json.token;

  const server = await serve([], options);
  const rest = (token) => async (line, body, headers) => {
    const answer = await restAs(server.url, token)(line, body, headers);
    keep(line, answer.text);
    return answer.json;
  };
  const [support, ops] = [rest(issued), rest(planted.admin)];
  await expect
    .poll(async () => (await ops("GET /v1/sources")).results.filter(({ health }) => health.state === "up").length)
    .toBe(8);
  const worker = (await restAs(server.url, issued)("POST /v1/workers", {})).json.token;

  const calls = [
    ...["stored", "header", "basic", "query", "oauth"].flatMap((source) => [
      [`${source}_read`, {}],
      [`${source}_read`, { status: 400 }],
      [`${source}_write`, { body: { note: planted.stored } }],
      [`${source}_write`, { status: 500, body: {} }],
    ]),
    ...[{}, { status: 400 }, { status: 500 }].map((input) => ["remote_read", input]),
    ["stored_read", { bytes: 30_000 }],
    ["stored_read", { status: planted.stored, [planted.header]: 1 }],
    ["refused_read", {}],
    ["child_about", {}],
    ...["CHILD_TOKEN", "OTHER"].flatMap((variable) =>
      ["stdout", "stderr"].map((stream) => ["child_print", { stream, variable }]),
    ),
    ["child_exit", {}],
    ["local_fail", { own: issued, others: [planted.agent, planted.admin, planted.key] }],
    ["stored_purge", {}],
  ];
  const client = new Client({ name: "test", version: "1" });
  client.fallbackNotificationHandler = async (notification) => keep("an MCP notification", notification);
  const requestInit = { headers: { authorization: `Bearer ${planted.agent}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { requestInit }));
  onTestFinished(() => client.close());
  keep("tools/list", await client.listTools());
  const outcomes = [];
  for (const [index, [name, input]] of calls.entries()) {
    const send = () => support(`POST /v1/operators/${name}/call`, input, { "idempotency-key": `key-${index}` });
    outcomes.push(await send(), await send());
    await support(`POST /v1/operators/${name}/explain`, input);
    if (name === "stored_purge") continue;
    const onprogress = (update) => keep("MCP progress", update);
    keep(`${name} over MCP`, await client.callTool({ name, arguments: input }, { onprogress }).catch(String));
  }
  await rest(worker)("POST /v1/operators/stored_read/call", {});
  expect(new Set(outcomes.map(({ status }) => status))).toEqual(
    new Set(["ok", "failed", "unknown", "refused", "pending"]),
  );

  const ids = [...new Set(outcomes.map(({ id }) => id))];
  for (const { method, path, role } of routes.filter(
    (route) => route.method === "GET" && !route.path.includes("stream"),
  )) {
    const fillings = path.includes("{id}") ? ids : path.includes("{name}") ? calls.map(([name]) => name) : [""];
    for (const filling of new Set(fillings)) {
      const line = `${method} ${path.replace(/\{(id|name)\}/, filling).replace("{page}", "2")}`;
      await (role === "admin" || role === "any" ? ops : support)(line);
    }
  }
  await ops("GET /metrics");
  const commands = [
    ["list"],
    ["show", "remote_read"],
    ["log", "--limit", "200"],
    ["approvals"],
    ["alerts"],
    ["check"],
    ["secret", "list"],
    ["token", "list"],
  ];
  for (const args of [...commands, ["call", "child_about"]])
    await Promise.all([command(args), command([...args, "--json"])]);

  const keepStored = () => {
    for (const file of readdirSync(join(cwd, ".toolkernel"), { recursive: true, withFileTypes: true })) {
      if (file.isFile()) keep(`the file ${file.name}`, readFileSync(join(file.parentPath, file.name), "latin1"));
    }
  };
  keepStored();
  server.child.kill();
  keep("the gateway's log", (await server.ended).stderr);
  keepStored();

  const secrets = {
    ...planted,
    issued,
    worker: worker.split("~")[1],
    clientSecret: MACHINE.clientSecret,
    ...provider.issued,
  };
  const sent = findIn([...service.credentials, ...guarded.credentials].join("\n"), secrets);
  expect(sent).toEqual(["0", "stored", "header", "password", "query", "remote"]);
  for (const where of ["a webhook", "MCP progress", "the file state.db"])
    expect(outputs.map(([one]) => one)).toContain(where);
  const leaks = outputs.flatMap(([where, text]) => findIn(text, secrets).map((name) => `${name} in ${where}`));
  expect([...new Set(leaks)]).toEqual([]);
});
