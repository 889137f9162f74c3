// The four kinds of process that serve a scene. Each opens to `{ pid, close }` and a function for each of its faces,
// which takes what a part's table has under that face.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { loadKernel } from "../../../dist/index.js";
import { ERAS, mcpClient } from "../../harness/mcp-client.js";
import { freePort, launch } from "../../harness/processes.js";

const BIN = join(import.meta.dirname, "../../../dist/faces/cli/bin.js");
export const PROBE = join(import.meta.dirname, "stalls.cjs");
export const TOKENS = { agent: "the-token-of-the-bench-agent", admin: "the-token-of-the-bench-admin" };

export const openKernel = (file) => loadKernel(file, { log() {}, startMs: 120_000 });

/** Work is a function of the kernel and its agent `bench`. */
async function program(file) {
  const kernel = await openKernel(file);
  const run = (work) => work(kernel.agent("bench"), kernel);
  return { pid: process.pid, library: run, adapter: run, close: () => kernel.close() };
}

/**
 * MCP's work is `[method, params]`. REST's is `[role, path, body]`, which is posted if it has a body, or a function that
 * makes several such requests.
 */
async function gateway(file) {
  const port = await freePort();
  const { pid, stop } = await launch(["-r", PROBE, BIN, "serve", "-c", file, "--port", port], { port });
  const client = await mcpClient({ port, token: TOKENS.agent }, ERAS[0]);
  async function request([role, path, body]) {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, {
      method: body === undefined ? "GET" : "POST",
      headers: { authorization: `Bearer ${TOKENS[role]}` },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    return Buffer.from(await response.arrayBuffer());
  }
  return {
    pid,
    mcp: async ([method, params]) => (await client.request(method, { ...params })).body,
    rest: (work) => (typeof work === "function" ? work(request) : request(work)),
    close() {
      client.close();
      return stop();
    },
  };
}

/** Takes MCP's work. */
async function stdio(file) {
  const args = ["-r", PROBE, BIN, "serve", "-c", file, "--stdio", "--agent", "bench"];
  const child = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "ignore"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let id = 0;
  async function request([method, params]) {
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: ++id, method, params })}\n`);
    for (;;) {
      const { value, done } = await lines.next();
      if (done || !value.slice(0, 40).includes('"method"')) return value;
    }
  }
  const clientInfo = { name: "bench", version: "1" };
  await request(["initialize", { protocolVersion: ERAS[0], capabilities: {}, clientInfo }]);
  return { pid: child.pid, stdio: request, close: () => Promise.all([once(child, "exit"), child.stdin.end()]) };
}

/** Work is the arguments. An object among them is sent as standard input. */
const commands = (file) => ({
  cli: (work) =>
    new Promise((resolve) => {
      const args = work.map((each) => (typeof each === "object" ? "-" : each));
      const done = (_, stdout) => resolve(stdout);
      const child = execFile(process.execPath, [BIN, ...args, "-c", file, "--json"], { maxBuffer: 1e9 }, done);
      child.stdin.on("error", () => {}).end(JSON.stringify(work.find((each) => typeof each === "object")));
    }),
  close() {},
});

export const HOSTS = [
  { open: program, faces: ["library", "adapter"], starts: "library" },
  { open: gateway, faces: ["mcp", "rest"], starts: "mcp" },
  { open: stdio, faces: ["stdio"], starts: "stdio" },
  { open: commands, faces: ["cli"] },
];
