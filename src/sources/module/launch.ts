// Starts the runner in a worker thread or in a process. Above this file the two look alike.

import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { within } from "../../core/clock.ts";
import { messageOf } from "../../core/failure.ts";
import type { SourceHost } from "../../core/source.ts";
import { minimalEnvironment, startChild } from "../process/child.ts";
import { Output } from "../process/output.ts";
import { heapLimitMb, watchProcess } from "./memory.ts";
import type { Brief } from "./protocol.ts";

/** Node runs only the built file, whether this one is run from the build or from the source. */
const RUNNER = new URL("../../../dist/sources/module/runner.js", import.meta.url);

const PATIENCE_MS = 2000;

export const OUT_OF_MEMORY = "ran out of memory";

export interface Launched {
  post(text: string): void;
  /** Resolves to the end of a sentence, such as `exited with code 3`. */
  ended: Promise<string>;
  /** Ends it at once. Never rejects. */
  kill(): Promise<void>;
}

export type Launch = (
  brief: Brief,
  env: Record<string, string>,
  host: SourceHost,
  receive: (message: unknown) => void,
) => Launched;

export const launchWorker: Launch = (brief, env, { log }, receive) => {
  const worker = new Worker(RUNNER, {
    workerData: brief,
    env: minimalEnvironment(env),
    execArgv: [],
    stdout: true,
    stderr: true,
    resourceLimits: { maxOldGenerationSizeMb: heapLimitMb(brief.memory, "worker") },
  });
  for (const stream of ["stdout", "stderr"] as const) new Output(worker[stream], stream, log).follow();
  worker.on("message", receive);
  const ended = new Promise<string>((resolve) => {
    worker.on("exit", (code) => resolve(`exited with code ${code}`));
    worker.on("error", (error: NodeJS.ErrnoException | null) => {
      if (error?.code === "ERR_WORKER_OUT_OF_MEMORY") return resolve(OUT_OF_MEMORY);
      log.info(error?.stack ?? messageOf(error), { stream: "stderr" });
      resolve("ended on an error that nothing caught");
    });
  });
  // A thread that is blocked in a system call ends only when that returns, and nobody should wait for it.
  const kill = async () => void (await within(PATIENCE_MS, worker.terminate()));
  return { post: (text) => worker.postMessage(text), ended, kill };
};

export const launchProcess: Launch = (brief, env, { folder, log }, receive) => {
  const args = [
    `--max-old-space-size=${heapLimitMb(brief.memory, "process")}`,
    fileURLToPath(RUNNER),
    JSON.stringify(brief),
  ];
  const child = startChild({ command: process.execPath, args, env, cwd: folder, ipc: true }, log);
  new Output(child.process.stdout, "stdout", log).follow();
  child.process.on("message", receive);
  let isOver = false;
  // V8 says why it aborts, and then prints a long stack.
  child.process.stderr.on("data", (chunk: Buffer) => {
    isOver ||= chunk.includes("JavaScript heap out of memory");
  });
  const stopWatching = watchProcess(child.process.pid ?? 0, brief.memory, () => {
    isOver = true;
    void child.stop(true);
  });
  return {
    // A message that cannot be sent means that the process is ending, and `ended` says how.
    post: (text) => void child.process.send(text, () => {}),
    ended: child.ended.then(({ how }) => {
      stopWatching();
      return isOver ? OUT_OF_MEMORY : how;
    }),
    kill: () => child.stop(true),
  };
};
