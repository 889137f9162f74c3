import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { parse as parseEnv } from "dotenv";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { run, serve, start } from "../support/command-line.ts";
import { connect, outcomeOf, textOf } from "../support/gateway.ts";
import { available, scratch } from "../support/paths.ts";
import { official, scripted } from "../support/servers.ts";

/** A server that ends at once, whatever its arguments. */
const absent = (more) => ({ command: "./no-such-program", ...more });

function project(files = {}) {
  const cwd = scratch();
  const write = (name, content) => {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), typeof content === "string" ? content : JSON.stringify(content));
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  const read = (name) => readFileSync(join(cwd, name), "utf8");
  return {
    cwd,
    write,
    read,
    config: () => parse(read("toolkernel.yaml")),
    env: () => parseEnv(read(".env")),
    init: (from = "mcp.json", ...more) => run(["init", "--from", from, ...more], { cwd }),
  };
}

test("from a client's own file to an agent that uses real servers, with every call in the log", async () => {
  const { cwd, write, read, env, init } = project({ "data/note.txt": "remember the milk" });
  const mcpServers = {
    filesystem: official("filesystem", join(cwd, "data")),
    memory: { ...official("memory"), env: { MEMORY_FILE_PATH: join(cwd, "data/memory.jsonl") } },
    everything: { ...official("everything"), env: { API_KEY: "planted-secret-0123" } },
  };
  write("mcp.json", { mcpServers });
  expect((await init()).code).toBe(0);

  const { url } = await serve([], { cwd });
  const client = await connect(`${url}/mcp`, "v2 in 2026", { token: env().TOOLKERNEL_AGENT_TOKEN });
  expect(textOf(await client.call("filesystem_read_text_file", { path: join(cwd, "data/note.txt") }))).toBe(
    "remember the milk",
  );
  expect(textOf(await client.call("everything_get-sum", { a: 2, b: 3 }))).toContain("5");
  expect(outcomeOf(await client.call("everything_get-sum", { a: "two" })).error.code).toBe("invalid_input");
  const environment = textOf(await client.call("everything_get-env"));
  expect(environment).toContain("API_KEY");
  expect(environment).not.toMatch(/planted-secret|TOOLKERNEL_(KEY|AGENT|ADMIN)/);

  const entities = [{ name: "milk", entityType: "errand", observations: [] }];
  const { id, status } = outcomeOf(await client.call("memory_create_entities", { entities }));
  expect([status, existsSync(join(cwd, "data/memory.jsonl"))]).toEqual(["pending", false]);
  await run(["approve", id], { cwd });
  expect((await run(["status", id, "--wait", "50s"], { cwd })).code).toBe(0);
  expect(read("data/memory.jsonl")).toContain("milk");

  const { json } = await run(["log", "--json"], { cwd });
  expect(json.map((entry) => `${entry.operator} ${entry.status}`).reverse()).toEqual([
    "filesystem_read_text_file ok",
    "everything_get-sum ok",
    "everything_get-sum refused",
    "everything_get-env ok",
    "memory_create_entities ok",
  ]);
});

test("the printed snippet starts a gateway that a client can use, without the tools that were switched off", async () => {
  const { init } = project({
    "mcp.json": { mcpServers: { demo: { ...official("everything"), disabledTools: ["get-env"] } } },
  });
  const { snippet } = (await init("mcp.json", "--json")).json;
  const client = new Client({ name: "test", version: "1" });
  const env = { TOOLKERNEL_KEY: process.env.TOOLKERNEL_KEY };
  await client.connect(
    new StdioClientTransport({ ...snippet.mcpServers.toolkernel, env, cwd: scratch(), stderr: "ignore" }),
  );
  onTestFinished(() => client.close());
  expect((await client.listTools()).tools.map(({ name }) => name)).not.toContain("demo_get-env");
  expect(textOf(await client.callTool({ name: "demo_echo", arguments: { message: "hello" } }))).toContain("hello");
});

test("secrets go to a private, ignored .env, and each reads back as it was", async () => {
  const settings = absent({
    args: [
      "--api-key",
      "planted-a",
      "--token=planted-b",
      "postgres://app:planted-c@db/shop",
      "--header",
      "Authorization: Bearer planted-d",
      "--port",
      "8080",
    ],
    env: { GITHUB_TOKEN: "planted-e", ODD_PASSWORD: "planted-'f' #\"$x\\n\nnext", NODE_ENV: "production" },
  });
  const { cwd, read, config, env, init } = project({
    "mcp.json": { mcpServers: { github: settings } },
    ".env": "GITHUB_TOKEN=mine",
    ".gitignore": "node_modules",
  });
  const { code, stdout, stderr } = await init();
  expect(code).toBe(0);
  expect(read("toolkernel.yaml") + stdout + stderr).not.toContain("planted");
  expect(config().sources.github.env.NODE_ENV).toBe("production");
  const expand = (_, value) =>
    typeof value === "string" ? value.replace(/\$\{(\w+)\}/g, (_, name) => env()[name]) : value;
  expect(JSON.parse(JSON.stringify(config().sources.github), expand)).toEqual(settings);
  expect(env().GITHUB_TOKEN).toBe("mine");
  expect(statSync(join(cwd, ".env")).mode & 0o777).toBe(0o600);
  expect(read(".gitignore")).toBe("node_modules\n.env\n.toolkernel\n");
});

test("VS Code's settings are read with their comments, trailing commas and variables", async () => {
  const { cwd, config, env, init } = project({
    ".vscode/settings.json": `\uFEFF{\r
      // my editor\r
      "editor.tabSize": 2,
      "mcp": { "servers": { /* the only one */ "docs": {
        "command": "./no-such-program",
        "args": ["\${workspaceFolder}/docs", "http://localhost//not-a-comment",],
        "env": { "KEY": "\${input:api-key}", "WHO": "\${env:PATH}", "REGION": "\${DOCS_REGION:-eu}" },
      }, }, },
    }`,
  });
  const { stdout } = await init(".vscode/settings.json");
  expect(config().sources.docs).toEqual({
    command: "./no-such-program",
    args: [join(cwd, "docs"), "http://localhost//not-a-comment"],
    env: { KEY: "${INPUT_API_KEY}", WHO: "${PATH}", REGION: "${DOCS_REGION}" },
  });
  expect(env()).toMatchObject({ INPUT_API_KEY: "", DOCS_REGION: "eu" });
  expect(stdout).toMatch(/API_KEY.*\.env/);
  expect((await run(["log"], { cwd })).code).toBe(0);
});

test("awkward names become ones that load, and servers that cannot be taken are named", async () => {
  const names = ["crm", "crm_admin", "CRM", "My Server (prod)", "@scope/server-git", "toolkernel", "数据库", "123"];
  const mcpServers = {
    ...Object.fromEntries(names.map((name) => [name, absent()])),
    off: absent({ disabled: true }),
    empty: {},
  };
  const { cwd, config, init } = project({ "mcp.json": { mcpServers } });
  const { stdout } = await init();
  expect(Object.keys(config().sources)).toEqual([
    "123",
    "crm",
    "crm-admin",
    "CRM-2",
    "My-Server-prod",
    "server-git",
    "my-toolkernel",
    "server",
  ]);
  expect(stdout).toMatch(/off .*switched off.*empty .*neither a command nor a url/s);
  expect((await run(["log"], { cwd })).code).toBe(0);
});

test("a filesystem server whose folder holds the config is left out, unless it is trusted", async () => {
  const files = { "mcp.json": { mcpServers: { files: official("filesystem", ".") } } };
  const careful = project(files);
  expect((await careful.init()).stdout).toMatch(/files .*--config/s);
  expect(careful.config().sources).toBeNull();
  expect(careful.read("toolkernel.yaml")).toContain("# files:");
  expect((await run(["list"], { cwd: careful.cwd })).code).toBe(0);

  const trusting = project(files);
  await trusting.init("mcp.json", "--trust", "files");
  expect(trusting.config().sources.files.trusted).toBe(true);
  expect(trusting.config().agents.assistant.ask).toContain("files_write_file");
});

test("a server whose folder holds another's script is left out, and the rest load", async () => {
  const mcpServers = { files: absent({ args: ["tools"] }), crm: absent({ args: ["tools/crm.js"] }) };
  const { config, init } = project({ "mcp.json": { mcpServers }, "tools/crm.js": "" });
  expect((await init()).stdout).toMatch(/files .*tools holds crm\.js/s);
  expect(Object.keys(config().sources)).toEqual(["crm"]);
});

test("init overwrites nothing, and writes nothing when it cannot finish", async () => {
  const { cwd, read, write, init } = project({
    "mcp.json": '{\n "mcpServers": {\n  "a": { "command": "C:\\tools\\my.exe" } } }',
  });
  expect((await init()).stderr).toMatch(/mcp.json:3:\d+: .*backslash/);
  write("mcp.json", { theme: "dark" });
  expect((await init()).stderr).toContain("lists no MCP servers");
  expect(existsSync(join(cwd, ".env"))).toBe(false);

  expect((await run(["init"], { cwd })).code).toBe(0);
  expect((await run(["list"], { cwd })).code).toBe(0);
  const before = read("toolkernel.yaml") + read(".env");
  expect(await run(["init"], { cwd })).toMatchObject({ code: 1, stderr: expect.stringContaining("already exists") });
  expect(read("toolkernel.yaml") + read(".env")).toBe(before);
});

test("secrets are not put in a .env that git tracks", async () => {
  const { cwd, read } = project({ ".env": "PORT=1\n" });
  execFileSync("sh", ["-c", "git init -q && git add -f .env"], { cwd });
  expect(await run(["init"], { cwd })).toMatchObject({ code: 1, stderr: expect.stringContaining("git tracks") });
  expect(read(".env")).toBe("PORT=1\n");
});

test.runIf(available("util-linux's script", spawnSync("script", ["--version"]).status === 0))(
  "on a terminal, the person chooses the grants",
  async () => {
    const includeTools = ["create_entities", "read_graph", "search_nodes"];
    const { cwd, config } = project({
      "mcp.json": { mcpServers: { memory: { ...official("memory"), includeTools } } },
    });
    const running = start(["init", "--from", "mcp.json"], { cwd, terminal: true });
    for (const [question, answer] of [
      ["(e)ach?", "e"],
      ["create_entities: (a)", "a"],
      ["read_graph: (a)", "c"],
      ["search_nodes: (a)", "d"],
    ]) {
      await expect.poll(() => running.stdout).toContain(question);
      running.child.stdin.write(`${answer}\n`);
    }
    expect((await running.ended).code).toBe(0);
    expect(config().agents.assistant).toMatchObject({
      allow: ["memory_create_entities", "memory_read_graph"],
      ask: ["memory_read_graph"],
    });
  },
);

test("a server whose first start outlasts the usual timeout, as a download does, is still gone through", async () => {
  const { init } = project({ "mcp.json": { mcpServers: { slow: scripted({ startMs: 15_500 }) } } });
  expect((await init("mcp.json", "--json")).json.sources).toMatchObject([{ name: "slow", state: "up" }]);
});

test("an empty config takes its first source by uncommenting a line, and its first grant by adding one", async () => {
  const { cwd, read, write } = project({ "tickets.csv": "id,state\n1,open\n" });
  await run(["init"], { cwd });
  const edited = read("toolkernel.yaml").replace("# tickets:", "tickets:");
  write("toolkernel.yaml", edited.replace(/allow:.*/, "$&\n      - tickets_*"));
  expect((await run(["call", "tickets_count", "--json"], { cwd })).json).toMatchObject({ data: { total: 1 } });
});
