// Each gateway, started as its own documentation says, in front of the echo server. A launcher resolves to
// `{ port, token, prefix, usage(), stop() }`, where `prefix` is what the gateway puts before a tool's name.

import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort, launch, scratchFolder, usage } from "./processes.js";
import { drive } from "./rounds.js";

const here = (path) => join(import.meta.dirname, path);
const ECHO = here("echo-server.js");
const KEY = randomBytes(32).toString("base64");

async function start(argsFor, { env, cwd, ...more } = {}) {
  const port = await freePort();
  const { pid, stop } = await launch(argsFor(String(port)), { port, env, cwd });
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
