import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { configJsonSchema } from "../../src/app/config/schema.ts";
import { ConfigError, loadKernel } from "../../src/index.ts";
import { codeOf, latch, read, write } from "../support/kernel.ts";
import { root, scratch } from "../support/paths.ts";
import { official } from "../support/servers.ts";

const amount = { type: "object", properties: { amount: { type: "number" } } };
const operators = [read("look", () => "seen"), write("pay", undefined, { input: amount })];

async function load(yaml, { files = {}, env = {}, folder = scratch(), ...options } = {}) {
  for (const [name, text] of Object.entries({ "toolkernel.yaml": yaml, ...files })) {
    mkdirSync(join(folder, name, ".."), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  const kernel = await loadKernel(join(folder, "toolkernel.yaml"), {
    operators,
    log: () => {},
    env: { ...process.env, ...env },
    ...options,
  });
  onTestFinished(() => kernel.close({ graceMs: 0 }));
  return Object.assign(kernel, { rewrite: (text) => writeFileSync(join(folder, "toolkernel.yaml"), text) });
}

test.each([
  ["a misspelt key", "agents:\n  a:\n    alow: [look]", 3, "Did you mean allow?"],
  ["a misspelt key in a rule", "agents:\n  a:\n    ask:\n      - { match: pay, wen: x }", 4, "Did you mean when?"],
  ["a misspelt key in a source", "sources:\n  s:\n    command: x\n    arg: [y]", 4, "Did you mean args?"],
  ["a source of no kind", "sources:\n  s:\n    comand: x", 2, "Did you mean command?"],
  ["a wrong value", "operators:\n  pay:\n    risk: hihg", 3, "Did you mean high?"],
  ["a bad duration", "operators:\n  pay:\n    timeout: soon", 3, "such as 500ms"],
  ["a name where a list belongs", "agents:\n  a:\n    allow: look", 3, "[brackets]"],
  ["a bad expression", "agents:\n  a:\n    ask:\n      - match: pay\n        when: input.amount >", 5, "when"],
  ["an expression with a misspelt field", "operators:\n  pay:\n    cost:\n      usd: input.amont", 4, "amount"],
  ["an exact name that matches nothing", "agents:\n  a:\n    deny:\n      - look\n      - pey", 5, "Did you mean pay?"],
  ["settings for no operator", "operators:\n  lok: { timeout: 1s }", 2, "Did you mean look?"],
  ["a misspelt field to hide", "operators:\n  pay:\n    mask: [amonut]", 3, "Did you mean amount?"],
  ["an empty token", 'agents:\n  a:\n    token: ""', 3, "empty"],
  ["a token left blank", "agents:\n  a:\n    token:", 3, "empty"],
  [
    "a repeated token",
    "agents:\n  a: { token: same-token }\nadmins:\n  b: { token: same-token }",
    4,
    "agents.a has the same token",
  ],
  ["a variable that is not set", "agents:\n  a:\n    token: ${NOT_SET_ANYWHERE}", 3, "NOT_SET_ANYWHERE"],
  [
    "a budget that nothing charges",
    "agents:\n  a:\n    budgets:\n      - { unit: usd, limit: 5 }",
    4,
    "nothing charges usd",
  ],
  ["confusable sources", "sources:\n  crm: { command: x }\n  crm_admin: { command: x }", 3, "crm_*"],
  [
    "a child that is given the config's folder",
    "sources:\n  files:\n    command: x\n    args: [.]",
    4,
    "trusted: true",
  ],
  ["the same, behind a flag", "sources:\n  files:\n    command: x\n    args: [--root=..]", 4, "trusted: true"],
  ["a repeated key in braces", "agents:\n  a: { allow: [look], allow: [pay] }", 2, "allow is already on line 2"],
  ["an alias above its anchor", "agents:\n  a: *b\n  b: &b {}", 2, "YAML alias"],
  ["a repeated key", "agents:\n  a: {}\n  a: {}", 3, "a is already on line 2"],
  ["an unquoted variable", "agents:\n  a: { token: ${A} }", 2, "in quotes"],
  ["an unquoted pattern", "agents:\n  a:\n    deny: [*_delete]", 3, "in quotes"],
])("%s is a load error with its line and the fix", async (_, yaml, line, fix) => {
  const error = await load(yaml).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ConfigError);
  expect(error.message).toContain(`toolkernel.yaml:${line}:`);
  expect(error.message).toContain(fix);
});

test.each([
  ["too large", `# ${"x".repeat(5e6)}`, "larger than"],
  ["too deep", `a: ${"[".repeat(500)}${"]".repeat(500)}`, "nests"],
  ["not UTF-8", Buffer.from("agents: {}", "utf16le").fill(0xff, 0, 1), "UTF-8"],
  ["a list", "- a", "expected a map"],
])("a file that is %s is refused", async (_, yaml, why) => {
  await expect(load(yaml)).rejects.toThrow(why);
});

test("a file saved on Windows, with empty sections and a number for a token, loads as a clean one", async () => {
  const kernel = await load(
    "\uFEFFsources:\r\nagents:\r\n  a:\r\n    token: 0012345678901234567890\r\n    deny:\r\n    allow: [look]\r\n",
  );
  expect(kernel.authenticate("0012345678901234567890").agent.name).toBe("a");
});

test("variables come from the environment before a .env, and only credentials are scrubbed", async () => {
  const yaml =
    'agents:\n  a: { token: "${A_TOKEN}", allow: ["${TOOL}"] }\n  b: { token: "${B_TOKEN}", capabilities: ["${REGION:-eu-west-1}"] }';
  const files = { ".env": '\uFEFFexport A_TOKEN="from-the-file"\r\nB_TOKEN=loses-to-env\r\nTOOL=look # a comment\r\n' };
  const kernel = await load(yaml, { files, env: { B_TOKEN: "from-the-environment" } });
  expect(
    ["from-the-file", "from-the-environment", "loses-to-env"].map((token) => kernel.authenticate(token)?.agent.name),
  ).toEqual(["a", "b", undefined]);
  expect(kernel.scrubber.text("from-the-file look eu-west-1")).toBe("[redacted] look eu-west-1");
});

test("a Space is never handed the root's credential in place of one that it lacks", async () => {
  const agents = (name) => `agents:\n  ${name}: { token: "\${SHARED_TOKEN}" }\n`;
  const options = { files: { "acme/toolkernel.yaml": agents("theirs") }, env: { SHARED_TOKEN: "the-roots-own-token" } };
  await expect(load(`${agents("ours")}spaces: { acme: acme/toolkernel.yaml }`, options)).rejects.toThrow(
    "SHARED_TOKEN} is not set",
  );
});

test("a source that is down is no load error, and what refers to it waits", async () => {
  const kernel = await load(
    "sources:\n  gone: { command: ./no-such-program }\nagents:\n  a: { allow: [gone_tool, look] }",
  );
  expect(kernel.sources()).toMatchObject([{ health: { state: "degraded" } }]);
  expect([await kernel.agent().call("gone_tool"), await kernel.agent().call("look")].map(codeOf)).toEqual([
    "unavailable",
    "ok",
  ]);
});

test("a grant of a server's resources is no load error once its tools are pinned, and it is down or has none", async () => {
  const [folder, logs] = [scratch(), []];
  const options = { folder, startMs: 60_000, log: ({ message }) => logs.push(message) };
  const config = (s) => JSON.stringify({ sources: { s }, agents: { a: { allow: ["s_resources", "s_prompts"] } } });
  const up = await load(config(official("memory")), options);
  expect(up.agent().list()).toContainEqual(expect.objectContaining({ name: "s_resources" }));
  expect(logs).toContain("The config names s_prompts, which its source does not offer at present.");
  await up.close();
  const down = await load(config({ command: "./no-such-program" }), options);
  expect(codeOf(await down.agent().call("s_resources", { method: "resources/list" }))).toBe("unavailable");
});

test("a store is refused under another encryption key, since its keys would look unused", async () => {
  const folder = scratch();
  await (await load("{}", { folder })).close();
  await expect(load("{}", { folder, env: { TOOLKERNEL_KEY: "k".repeat(44) } })).rejects.toThrow(
    "another encryption key",
  );
});

describe("a reload", () => {
  test("changes grants and tokens for agents that are already held, and lets calls in flight finish", async () => {
    const finish = latch();
    const kernel = await load("agents:\n  a: { token: old-token, allow: [slow] }", {
      operators: [read("slow", () => finish), ...operators],
    });
    const agent = kernel.agent();
    const inFlight = agent.call("slow");
    kernel.rewrite("agents:\n  a: { token: new-token, allow: [look] }");
    await kernel.reload();
    finish.open("done");
    expect([await inFlight, await agent.call("slow"), await agent.call("look")].map(codeOf)).toEqual([
      "ok",
      "denied",
      "ok",
    ]);
    expect([kernel.authenticate("old-token"), kernel.authenticate("new-token").agent]).toEqual([undefined, agent]);
  });

  test("reads an edited module or OpenAPI file again, and keeps the old one if the edit is broken", async () => {
    const folder = scratch();
    const api = (id) => JSON.stringify({ openapi: "3.0.3", paths: { [`/${id}`]: { get: { operationId: id } } } });
    const code = (answer) => `import { defineOperator } from ${JSON.stringify(join(root, "dist/index.js"))};
export default defineOperator({ name: "say", description: "Says.", effect: "read", input: { type: "object" }, run: () => "${answer}" });`;
    const sources = 'sources:\n  api: { openapi: api.json, baseUrl: "http://127.0.0.1:9" }\n  own: { module: own.mjs }';
    const kernel = await load(`${sources}\nagents:\n  a: { allow: ["*"] }`, {
      folder,
      files: { "api.json": api("old"), "own.mjs": code("old") },
      startMs: 60_000,
    });
    writeFileSync(join(folder, "api.json"), api("newer"));
    writeFileSync(join(folder, "own.mjs"), code("newer"));
    await kernel.reload();
    writeFileSync(join(folder, "api.json"), "{");
    await expect(kernel.reload()).rejects.toThrow("Cannot import api.json");
    expect(["api_old", "api_newer"].filter((name) => kernel.catalog.get(name))).toEqual(["api_newer"]);
    expect((await kernel.agent().call("own_say")).data).toBe("newer");
  });

  test("that is wrong leaves the old config serving", async () => {
    const kernel = await load("agents:\n  a: { allow: [look] }");
    kernel.rewrite("agents:\n  a: { allow: [lok] }");
    await expect(kernel.reload()).rejects.toThrow("Did you mean look?");
    expect((await kernel.agent().call("look")).status).toBe("ok");
  });

  test("keeps operators that the program added, until it removes them", async () => {
    const kernel = await load('agents:\n  a: { allow: ["*"] }');
    await kernel.add(read("late"));
    await expect(kernel.add(read("toolkernel_status"))).rejects.toThrow("built-in");
    await kernel.reload();
    expect((await kernel.agent().call("late")).status).toBe("ok");
    kernel.remove("late");
    expect(codeOf(await kernel.agent().call("late"))).toBe("not_found");
  });
});

test("two operators with one name are a load error", async () => {
  await expect(load("{}", { operators: [read("twice"), read("twice")] })).rejects.toThrow("the name twice is taken");
});

test("the JSON Schema for editors takes a real config, and refuses a misspelt key", () => {
  const fits = new Ajv({ strict: false, validateFormats: false }).compile(configJsonSchema());
  const yaml = `
    sources: { files: { command: npx, args: [-y, x] }, api: { openapi: a.yaml, headers: { A: b } } }
    operators: { "api_*": { timeout: 10s, rateLimit: 20/s, cost: { usd: input.body.amount } } }
    agents: { a: { allow: [x], ask: [{ match: x, when: "true" }], budgets: [{ unit: usd, limit: 5, per: day }] } }
    skills: { s: { version: 1, description: d, steps: [{ id: a, call: x }] } }`;
  expect([fits(parse(yaml)), fits(parse(yaml.replace("allow", "alow")))]).toEqual([true, false]);
});

test("what init or a connection takes for a credential is scrubbed when it is written in the config, too", async () => {
  const issued = `ghp_${"a1B2".repeat(9)}`;
  const env = { BEARER: "first-value", DB_PW: "second-value", SIGNATURE: "third-value", GITHUB: issued };
  const plain = { REGION: "eu-central-1", IDEMPOTENCY_KEY: "order-number", MODEL: "hf-internal-testing" };
  const config = { sources: { s: { command: "x", env: { ...env, ...plain } } } };
  const { scrubber } = await load(JSON.stringify(config), { sources: "none" });
  expect(scrubber.value([...Object.values(env), plain])).toEqual([...Array(4).fill("[redacted]"), plain]);
});

test.each([
  ["the key file", "home", "holds key"],
  ["a module", "tools", "holds operators.js"],
  ["a file that a module imports", "lib", "holds db.js"],
  ["an OpenAPI document", "apis", "holds billing.yaml"],
  ["a file that an OpenAPI document refers to, through another", "apis/schemas", "holds invoice.json"],
  ["a server's script", "servers", "holds crm.js"],
  ["a file that a server's script imports", "shared", "holds crm-client.js"],
  ["a server's program", "bin", "holds erp"],
  ["the store, before it has been made", ".toolkernel", "holds state.db"],
])("a child cannot be given the folder of %s", async (_, given, why) => {
  const folder = scratch();
  const files = {
    "home/notes": "",
    "tools/operators.js": 'import "../lib/db.js";',
    "lib/db.js": "",
    "apis/billing.yaml": "openapi: 3.1.0\npaths:\n  /invoices:\n    $ref: paths/invoices.yaml",
    "apis/paths/invoices.yaml": "$ref: ../schemas/invoice.json#/item",
    "apis/schemas/invoice.json": "{}",
    "servers/crm.js": 'import "../shared/crm-client.js";',
    "shared/crm-client.js": "",
    "bin/erp": "",
  };
  const others = {
    local: { module: "tools/operators.js" },
    billing: { openapi: "apis/billing.yaml" },
    crm: { command: "node", args: ["servers/crm.js"] },
    copy: { command: "node", args: ["crm.js"], cwd: "servers" },
    erp: { command: "bin/erp" },
  };
  const env = { TOOLKERNEL_KEY: undefined, XDG_CONFIG_HOME: join(folder, "home") };
  const loading = (more) => {
    const sources = { ...others, files: { command: "x", args: [given], ...more } };
    return load(JSON.stringify({ sources }), { folder, files, env, sources: "none" });
  };
  await expect(loading()).rejects.toThrow(why);
  await loading({ trusted: true });
});
