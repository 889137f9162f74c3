// The built command line, run as a user runs it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, vi } from "vitest";
import { cli } from "./paths.ts";

// A test may start ten processes in a row, which takes a while on a busy machine.
vi.setConfig({ testTimeout: 180_000 });

const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/**
 * Starts a command, and ends it with the test. `stdout` and `stderr` grow as it prints, and `ended` resolves to
 * `{ code, stdout, stderr, json }`. With `terminal`, it runs on a pseudo-terminal, and all output is in `stdout`.
 */
export function start(args, { cwd, env, terminal } = {}) {
  const line = [process.execPath, cli, ...args];
  const [command, ...rest] = terminal ? ["script", "-qec", `exec ${line.map(quote).join(" ")}`, "/dev/null"] : line;
  const child = spawn(command, rest, { cwd, env: { ...process.env, NO_COLOR: "", TERM: "xterm", ...env } });
  const running = { child, stdout: "", stderr: "", ended: undefined };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      running[stream] += text;
    });
  }
  child.stdin.on("error", () => {});
  running.ended = once(child, "close").then(([code]) => {
    const { stdout, stderr } = running;
    return {
      code,
      stdout,
      stderr,
      json: args.includes("--json") && !args.includes("--follow") ? JSON.parse(stdout) : undefined,
    };
  });
  onTestFinished(async () => {
    child.kill();
    await running.ended.catch(() => {});
  });
  return running;
}

/** Runs a command to its end, with `input` on standard input. */
export function run(args, { input, ...options } = {}) {
  const { child, ended } = start(args, options);
  child.stdin.end(input);
  return ended;
}

/** Starts the gateway on a free port. It gives what `start` gives, with the `url`. */
export async function serve(args = [], options = {}) {
  const running = start(["serve", "--port", "0", "--json", ...args], options);
  await expect
    .poll(() => running.stdout.includes("\n") || running.child.exitCode !== null, { timeout: 50_000 })
    .toBe(true);
  const { url, error } = JSON.parse(running.stdout);
  if (error) throw new Error(error.message);
  return Object.assign(running, { url });
}
