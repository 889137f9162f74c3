// The processes that do a dataset's long work. They are not threads, because neither SQLite binding can interrupt a
// statement: a thread would go on with a query that has timed out, whereas a process can be killed.

import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { Failure } from "../../core/failure.ts";
import { closed, type Report, type Stoppable } from "./engine.ts";
import { InputError } from "./filter.ts";
import type { Reply, Tasks } from "./tasks.ts";

/** The variables that they do not inherit: the key, and a database's URL. */
const PRIVATE = /^TOOLKERNEL_|=postgres(ql)?:\/\//i;
const MOST_PROCESSES = 8;
/** When every process has been at one task for this long and another task waits, one more is started. */
const SLOW_MS = 25;
const IDLE_MS = 5 * 60_000;

interface Job {
  message: unknown[];
  resolve(value: unknown): void;
  reject(error: Error): void;
  report: Report | undefined;
}

interface Runner {
  child: ChildProcess;
  job: Job | undefined;
  /** When it last began or ended a job. */
  since: number;
}

export class Pool<Known extends Tasks> {
  readonly #program: URL;
  readonly #arguments: string[];
  readonly #runners = new Set<Runner>();
  readonly #waiting = new Set<Job>();
  readonly #exits = new Set<Promise<unknown>>();
  readonly #retiring = setInterval(() => this.#retire(), IDLE_MS).unref();
  #growing: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(engine: "sqlite" | "postgres", args: string[] = []) {
    // The built file, whether this one runs from the sources or from the build.
    this.#program = new URL(`../../../dist/sources/dataset/${engine}/process.js`, import.meta.url);
    this.#arguments = args;
  }

  run<Name extends keyof Known>(name: Name, given: Parameters<Known[Name]>, until?: Stoppable, report?: Report) {
    return new Promise<Awaited<ReturnType<Known[Name]>>>((resolve, reject) => {
      if (this.#closed) throw closed();
      const job: Job = { message: [name, ...given], resolve: resolve as Job["resolve"], reject, report };
      this.#waiting.add(job);
      until?.onAbort((reason) => {
        this.#waiting.delete(job);
        reject(reason);
        for (const runner of this.#runners) if (runner.job === job) this.#end(runner, reason);
      });
      this.#dispatch();
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#retiring);
    clearTimeout(this.#growing);
    for (const job of this.#waiting) job.reject(closed());
    this.#waiting.clear();
    for (const runner of this.#runners) this.#end(runner, closed());
    await Promise.all(this.#exits);
  }

  #dispatch(): void {
    if (this.#waiting.size > 0 && this.#runners.size === 0) this.#start();
    for (const runner of this.#runners) {
      if (runner.job) continue;
      const [job] = this.#waiting;
      if (!job) return;
      this.#waiting.delete(job);
      this.#assign(runner, job);
      runner.child.send(job.message);
    }
    if (this.#waiting.size === 0 || this.#runners.size === MOST_PROCESSES) return;
    this.#growing ??= setTimeout(() => {
      this.#growing = undefined;
      const slow = ({ job, since }: Runner) => job && performance.now() - since >= SLOW_MS;
      if (this.#waiting.size > 0 && [...this.#runners].every(slow)) this.#start();
      this.#dispatch();
    }, SLOW_MS);
  }

  /** Only a process with work to do keeps the program alive. */
  #assign(runner: Runner, job: Job | undefined): void {
    runner.job = job;
    runner.since = performance.now();
    if (job) runner.child.ref();
    else runner.child.unref();
  }

  #start(): void {
    const child = fork(this.#program, this.#arguments, {
      execArgv: [],
      env: Object.fromEntries(Object.entries(process.env).filter((variable) => !PRIVATE.test(variable.join("=")))),
      serialization: "advanced",
      stdio: ["ignore", "ignore", "inherit", "ipc"],
    });
    // It takes no job until it has started, since a process that is running may be free sooner.
    const starting: Job = { message: [], resolve() {}, reject: (error) => this.#failFirst(error), report: undefined };
    const runner: Runner = { child, job: starting, since: Number.POSITIVE_INFINITY };
    this.#runners.add(runner);
    child.on("message", (reply: Reply) => {
      const { job } = runner;
      if (!job) return;
      if ("progress" in reply) return job.report?.(reply.progress);
      if ("error" in reply) {
        // A task that failed may have left files open, so its process goes with it.
        const { message, code, setting } = reply.error;
        return this.#end(
          runner,
          setting === undefined ? new Failure(message, { code }) : new InputError(setting, message),
        );
      }
      this.#assign(runner, undefined);
      this.#dispatch();
      job.resolve(reply.value);
    });
    child.channel?.unref();
    const ended = (why: unknown) =>
      this.#end(runner, new Failure(`The dataset's process ended (${why}).`, { code: "crashed", transient: true }));
    child.on("error", ({ message }) => ended(message));
    const exit = once(child, "exit").then(
      ([code, signal]) => ended(signal ?? `exit code ${code}`),
      () => {},
    );
    this.#exits.add(exit);
    exit.then(() => this.#exits.delete(exit));
  }

  /** A process that cannot start fails one waiting job, so that the pool does not start others for ever. */
  #failFirst(error: Error): void {
    const [job] = this.#waiting;
    if (job && this.#waiting.delete(job)) job.reject(error);
  }

  #end(runner: Runner, reason: Error): void {
    if (!this.#runners.delete(runner)) return;
    runner.job?.reject(reason);
    runner.job = undefined;
    runner.child.ref();
    runner.child.kill("SIGKILL");
    this.#dispatch();
  }

  #retire(): void {
    for (const runner of this.#runners) {
      if (!runner.job && performance.now() - runner.since >= IDLE_MS) this.#end(runner, closed());
    }
  }
}
