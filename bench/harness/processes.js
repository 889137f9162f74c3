// Servers under measurement: read through /proc (so Linux only), and never left running. They stay in this
// session, since Linux would schedule a new one apart from the load generator and its priority.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const cleanups = new Set();
process.on("exit", () => {
  for (const cleanup of [...cleanups].reverse()) cleanup();
});

/** A folder that is removed when the run ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "toolkernel-bench-"));
  cleanups.add(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** A process may end at any moment. */
function unlessGone(act, otherwise) {
  try {
    return act();
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return otherwise;
    throw error;
  }
}

const text = (path) => unlessGone(() => readFileSync(`/proc/${path}`, "utf8"), "");
const threads = (pid, file) =>
  unlessGone(() => readdirSync(`/proc/${pid}/task`), []).map((id) => text(`${pid}/task/${id}/${file}`));
const tree = (pid) => [pid, ...threads(pid, "children").join(" ").split(" ").filter(Boolean).flatMap(tree)];

/**
 * The CPU time and resident memory of a process and its descendants. Those that run the script `except` are left
 * out: the upstream server is the same work for every contender.
 */
export function usage(pid, except) {
  const total = { cpuMs: 0, rssMb: 0 };
  for (const each of tree(pid)) {
    if (each !== pid && text(`${each}/cmdline`).split("\0")[1] === except) continue;
    for (const line of threads(each, "schedstat")) total.cpuMs += Number(line.split(" ")[0]) / 1e6;
    total.rssMb += Number(/^VmRSS:\s+(\d+)/m.exec(text(`${each}/status`))?.[1] ?? 0) * 0.001024;
  }
  return total;
}

const accepts = (port) =>
  new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(Boolean(socket.destroy())));
    socket.on("error", () => resolve(false));
  });

/** Runs Node, or another `program`, with `args`, and resolves to `{ pid, stop }` once `port` accepts connections. */
export async function launch(args, { port, env, cwd, program = process.execPath }) {
  const options = { cwd, env: { ...process.env, ...env }, stdio: ["pipe", "ignore", "pipe"] };
  const child = spawn(program, args, options);
  const exited = once(child, "exit");
  const running = () => child.exitCode === null && child.signalCode === null;
  const kill = () => {
    for (const pid of running() ? tree(child.pid) : []) unlessGone(() => process.kill(Number(pid), "SIGKILL"));
  };
  cleanups.add(kill);
  let errors = "";
  child.stderr.on("data", (chunk) => {
    errors = (errors + chunk).slice(-4000);
  });
  for (const deadline = Date.now() + 120_000; !(await accepts(port)); await sleep(2)) {
    if (!running() || Date.now() > deadline) throw new Error(`${args.join(" ")} did not start:\n${errors}`);
  }
  const stop = async () => {
    child.kill("SIGTERM");
    const timer = setTimeout(kill, 3000);
    await exited;
    clearTimeout(timer);
    cleanups.delete(kill);
  };
  return { pid: child.pid, stop };
}
