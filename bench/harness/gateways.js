// Each gateway, started as its own documentation says, in front of the echo server. A launcher resolves to
// `{ port, path, token, prefix, usage(), stop() }`, where `prefix` is what the gateway puts before a tool's name.

import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { httpClient } from "./http.js";
import { freePort, launch, scratchFolder, usage } from "./processes.js";
import { drive } from "./rounds.js";

const here = (path) => join(import.meta.dirname, path);
const ECHO = here("echo-server.js");
const KEY = randomBytes(32).toString("base64");

async function start(argsFor, { env, cwd, program, ...more } = {}) {
  const port = await freePort();
  const { pid, stop } = await launch(argsFor(String(port)), { port, env, cwd, program });
  return { port, pid, prefix: "", usage: () => usage(pid, ECHO), stop, ...more };
}

export function mcpProxy({ tools = 0 } = {}) {
  const bin = here("../node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs");
  return start((port) => [bin, "--host", "127.0.0.1", "--port", port, "--", process.execPath, ECHO, String(tools)]);
}

/** With sessions, since it otherwise starts a child for each request, and with its log of every message off. */
export function supergateway({ tools = 0 } = {}) {
  const bin = ["--require", here("loopback.cjs"), here("../node_modules/supergateway/dist/index.js")];
  const flags = ["--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none"];
  return start((port) => [
    ...bin,
    "--stdio",
    `exec "${process.execPath}" "${ECHO}" ${tools}`,
    ...flags,
    "--port",
    port,
  ]);
}

function configFile(name, text) {
  const file = join(scratchFolder(), name);
  writeFileSync(file, text);
  return ["--config", file];
}

/** TBXark's mcp-proxy. It listens at once, and answers 404 until its upstream is ready. */
async function goProxy(program, { tools = 0 } = {}) {
  const mcpServers = { echo: { command: process.execPath, args: [ECHO, String(tools)] } };
  const argsFor = (port) => {
    const addr = `127.0.0.1:${port}`;
    const mcpProxy = { addr, baseURL: `http://${addr}`, name: "bench", version: "1", type: "streamable-http" };
    return configFile("config.json", JSON.stringify({ mcpProxy, mcpServers }));
  };
  const gateway = await start(argsFor, { program, path: "/echo/mcp" });
  const http = httpClient(gateway.port);
  for (let tries = 0; tries < 5000 && (await http.post(gateway.path, "", "{}")).status === 404; tries++) await sleep(2);
  http.close();
  return gateway;
}

/** The mcp-proxy crate, which logs only its errors here. */
function rustProxy(program, { tools = 0 } = {}) {
  const toml = (port) => `proxy = { name = "bench", separator = "_", listen = { host = "127.0.0.1", port = ${port} } }
observability = { log_level = "error" }
[[backends]]
name = "echo"
transport = "stdio"
command = ${JSON.stringify(process.execPath)}
args = ${JSON.stringify([ECHO, String(tools)])}`;
  return start((port) => configFile("proxy.toml", toml(port)), { program, path: "/", prefix: "echo_" });
}

/** The launchers of those native gateways whose programs the environment names. Both are called mcp-proxy. */
export function nativeGateways() {
  const peers = [
    ["mcp-proxy (Rust)", "MCP_PROXY_RUST", rustProxy],
    ["mcp-proxy (Go)", "MCP_PROXY_GO", goProxy],
  ];
  const found = {};
  for (const [name, variable, launcher] of peers) {
    if (process.env[variable]) found[name] = (options) => launcher(process.env[variable], options);
    else console.log(`\nSkipping ${name}: set ${variable} to the path of its program.`);
  }
  return found;
}

/**
 * The built command line, with default settings. `config` is laid over the top level of its config, and `agent` over
 * the one agent, `bench`. Give the same `folder` again to start on an existing store.
 */
export function toolkernel({ tools = 0, config, agent, folder = scratchFolder(), env, nodeArgs = [] } = {}) {
  const token = randomBytes(24).toString("base64url");
  const file = join(folder, "toolkernel.yaml");
  const sources = { echo: { command: process.execPath, args: [ECHO, String(tools)] } };
  const agents = { bench: { token, allow: ["*"], ...agent } };
  writeFileSync(file, JSON.stringify({ sources, agents, ...config }));
  const args = (port) => [...nodeArgs, here("../../dist/faces/cli/bin.js"), "serve", "--config", file, "--port", port];
  return start(args, { env: { TOOLKERNEL_KEY: KEY, ...env }, cwd: folder, token, prefix: "echo_", folder });
}

/** `drive`, with the gateway's CPU time for each task (`cpuUs`) and its memory at the end (`rssMb`). */
export async function measure(gateway, task, options) {
  const before = gateway.usage();
  const figures = await drive(task, options);
  const { cpuMs, rssMb } = gateway.usage();
  return { ...figures, cpuUs: ((cpuMs - before.cpuMs) * 1000) / figures.count, rssMb };
}
