// A reader's desk: a folder, a home and a shell, at which a page's examples are tried in order.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { parse, stringify } from "yaml";
import { loadKernel } from "../../src/index.ts";
import { review } from "../../src/review/testing.ts";
import { writeFiles } from "../secrets/service.ts";
import { cli, root, scratch } from "../support/paths.ts";
import { CREDENTIAL, startServices } from "./services.ts";

/** A config that names an operator and has no `sources` is given the operator's source from here. */
const SOURCES = {
  billing: { openapi: "./billing.yaml", auth: { bearer: "${BILLING_TOKEN}" } },
  crm: { url: "https://crm.example/mcp", auth: { bearer: "${CRM_TOKEN}" } },
  files: { command: "mcp-server-filesystem", args: ["./data"] },
  orders: { module: "./ingest/operators.js" },
  ...Object.fromEntries(["local", "llm", "geo", "access"].map((name) => [name, { module: "./operators.js" }])),
};
const PEOPLE = {
  agents: { support: { token: "${SUPPORT_TOKEN}", allow: ["*"], confirm: "never" } },
  admins: { ops: { token: "${OPS_TOKEN}" } },
};
/** Once a config has loaded, each agent calls those of these that it is granted. */
const CALLS = {
  billing_listInvoices: { customerId: "c_1" },
  billing_getInvoice: { id: "in_1" },
  crm_search: { query: "Acme" },
  crm_getContact: { id: "c_1" },
  files_read_text_file: { path: "notes.txt" },
  github_getContact: { id: "c_1" },
  tickets_count: {},
  llm_complete: { maxTokens: 10 },
  geo_lookup: { place: "Oslo" },
};
const TOKENS = ["SUPPORT", "ADMIN", "OPS"].map((name) => [`${name}_TOKEN`, `${name.toLowerCase()}-4b20d9e17c1d`]);
const PACKAGES = [
  "zod",
  "ai",
  "openai",
  "langchain",
  "vitest",
  "@types",
  "@ai-sdk",
  "@anthropic-ai",
  "@langchain",
  "@openai",
  "@modelcontextprotocol",
];

/** `place` is where in the folder commands are run. */
export async function openDesk(place) {
  const services = await startServices();
  const [folder, home] = [scratch(), scratch()];
  const read = (file) => readFileSync(join(folder, file), "utf8");
  const write = (file, text) => void writeFiles(folder, { [file]: services.localise(text) });
  const link = (target, file) => {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    symlinkSync(target, join(folder, file));
  };
  const script = (name, body) => {
    write(`node_modules/.bin/${name}`, `#!/bin/sh\n${body}\n`);
    chmodSync(join(folder, "node_modules/.bin", name), 0o755);
  };
  cpSync(join(import.meta.dirname, "folder"), folder, { recursive: true });
  cpSync(join(root, "examples"), folder, { recursive: true, filter: (path) => !/\.(jsonl|toolkernel)$/.test(path) });
  write("billing.yaml", read("billing.yaml"));
  write("package.json", '{ "type": "module" }');
  link(root, "node_modules/toolkernel");
  for (const name of [...PACKAGES, ".bin/tsc", ".bin/vitest", ".bin/mcp-server-filesystem"]) {
    link(join(root, "node_modules", name), `node_modules/${name}`);
  }
  script("toolkernel", `[ "$1" = serve ] && set -- "$@" --port ${services.port}\nexec node "${cli}" "$@"`);
  script("github-mcp-server", `exec node "${folder}/server.js"`);
  writeFiles(home, { ".npmrc": "offline=true\nupdate-notifier=false", ".curlrc": "fail-with-body\nno-progress-meter" });
  const env = {
    HOME: home,
    PATH: [join(folder, "node_modules/.bin"), dirname(process.execPath), process.env.PATH].join(delimiter),
    http_proxy: services.proxy,
    https_proxy: services.proxy,
    no_proxy: "127.0.0.1",
    BILLING_TOKEN: CREDENTIAL,
    CRM_TOKEN: CREDENTIAL,
    ...Object.fromEntries(TOKENS),
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());

  /** Starts a command, which ends with the test. `output` has both streams, and `ended` gives the exit code. */
  function start(command, { cwd = place } = {}) {
    const child = spawn("bash", ["-c", services.localise(command)], { cwd: join(folder, cwd), detached: true });
    const running = {
      output: "",
      stdin: child.stdin.on("error", () => {}),
      ended: once(child, "close").then(([code]) => code),
    };
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (running.output += text));
    const stop = () => {
      if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGTERM");
      return running.ended;
    };
    onTestFinished(async () => void (await stop()));
    return Object.assign(running, { stop });
  }

  /** Runs a command to its end, and gives what it printed. */
  async function run(command, { input, exit = 0, ...options } = {}) {
    const running = start(command, options);
    running.stdin.end(input);
    expect(await running.ended, `${command}\n${running.output}`).toBe(exit);
    return running.output;
  }

  /** Starts a command that goes on, once it has printed `ready`. */
  async function keep(command = "toolkernel serve", ready = /serves \d+ operator/) {
    const running = start(command);
    await expect.poll(() => running.output, { timeout: 50_000 }).toMatch(ready);
    return running;
  }

  /** Saves a config as it is written, followed by the sections that it takes for granted. */
  function save(code, file = "toolkernel.yaml") {
    const named = Object.entries(SOURCES).filter(([name]) => new RegExp(`\\b${name}_`).test(code));
    const assumed = Object.entries({ sources: Object.fromEntries(named), ...PEOPLE });
    const missing = assumed.filter(([section]) => !(section in (parse(code) ?? {})));
    write(file, code + missing.map(([section, value]) => stringify({ [section]: value })).join(""));
  }

  async function withKernel(use, options) {
    const kernel = await loadKernel(join(folder, "toolkernel.yaml"), { startMs: 60_000, log: () => {}, ...options });
    try {
      return await use(kernel);
    } finally {
      await kernel.close();
    }
  }

  /** Loads a config, and sees that its sources answer and its skills' cases pass. `use` is given the kernel. */
  async function load(code, use = () => {}) {
    save(code);
    const secrets = Array.from(code.matchAll(/\$\{secret:(\w+)\}/g), ([, name]) => name);
    const secretFor = (name) => (name.endsWith("webhook") ? services.inbox : CREDENTIAL);
    const setSecrets = (kernel) => Promise.all(secrets.map((name) => kernel.secrets.set(name, secretFor(name))));
    if (secrets.length > 0) await withKernel(setSecrets, { sources: "none" });
    await withKernel(async (kernel) => {
      expect((await review(kernel)).filter(({ severity }) => severity === "error")).toEqual([]);
      for (const agent of Object.keys(kernel.config.agents).map((name) => kernel.agent(name))) {
        for (const { name } of agent.list().filter(({ name }) => name in CALLS)) {
          const outcome = await agent.call(name, CALLS[name]);
          expect(outcome.status, JSON.stringify(outcome)).toBe("ok");
        }
      }
      await use(kernel);
    });
  }

  /** Checks a program's types, strictly, and runs it. */
  async function program(code, { name = "main", runner = "node" } = {}) {
    write(`${name}.ts`, code);
    await run(`tsc --strict --skipLibCheck --module nodenext --target es2023 --types node ${name}.ts`);
    return run(`${runner} ${name}.js`);
  }

  return Object.assign(services, {
    folder,
    home,
    read,
    write,
    link,
    start,
    run,
    keep,
    save,
    withKernel,
    load,
    program,
  });
}
