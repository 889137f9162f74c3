// What every command is given: the shared options, a way to open the kernel, and the two output streams.

import { resolve } from "node:path";
import { type Command, CommanderError } from "commander";
import type { Kernel, KernelOptions, Tenant } from "../../app/types.ts";
import { LONGEST_TIMER_MS } from "../../core/clock.ts";
import { stringifyJson } from "../../core/json.ts";
import { reserveStdout } from "../stdout.ts";
import { visibleJson } from "../visible.ts";
import { paint, writeLine } from "./terminal.ts";

export const EXIT = { ok: 0, failed: 1, usage: 2, pending: 3, unknown: 4 } as const;

/** A mistake on the command line. */
export class UsageError extends CommanderError {
  constructor(message: string) {
    super(EXIT.usage, "toolkernel.usage", message);
  }
}

export interface SharedOptions {
  config: string;
  space?: string;
  json: boolean;
}

export class Cli {
  exitCode: number = EXIT.ok;
  readonly options: SharedOptions;
  readonly #closers: (() => unknown)[] = [];

  constructor(options: SharedOptions) {
    this.options = options;
    reserveStdout();
    // A reader that has had enough, such as `head`, ends the command as Ctrl-C does.
    process.stdout.on("error", () => process.emit("SIGINT"));
    process.stderr.on("error", () => {});
  }

  get json(): boolean {
    return this.options.json;
  }

  /** The config file's absolute path. */
  get config(): string {
    return resolve(this.options.config);
  }

  /** Whether a person is there to answer questions. */
  get interactive(): boolean {
    return Boolean(process.stdin.isTTY && process.stderr.isTTY) && !this.json;
  }

  /**
   * Loads the config. Unless `options` says otherwise it starts no source, adopts no one's jobs, and shows only
   * warnings, errors and progress. The kernel is closed when the command ends.
   */
  async kernel(options: KernelOptions = {}, path = this.config): Promise<Kernel> {
    const { loadKernel } = await import("../../app/kernel.ts");
    const kernel = await loadKernel(path, {
      jobs: false,
      sources: "none",
      only: options.jobs ? undefined : (this.options.space ?? "default"),
      log: ({ level, message, progress }) => {
        if (level === "warn" || level === "error") this.warn(message);
        else if (progress !== undefined && process.stderr.isTTY) this.note(message);
      },
      ...options,
    });
    // A one-shot command may have taken up a waiting call, which its end must not cut short.
    this.defer(() => kernel.close(options.jobs ? {} : { graceMs: LONGEST_TIMER_MS }));
    return kernel;
  }

  /** Like `kernel`, and gives the Space that `--space` names. */
  async space(options?: KernelOptions): Promise<Tenant> {
    return this.spaceOf(await this.kernel(options));
  }

  /** Like `space`, for a command that makes calls: a source starts when a call first needs it. */
  spaceForCalls(): Promise<Tenant> {
    return this.space({ sources: "lazy" });
  }

  /** Like `space`, with the source started whose prefix this operator has or, where none does, all of them. */
  async spaceWith(operator: string, options?: KernelOptions): Promise<Tenant> {
    const kernel = await this.kernel(options);
    const owns = (source: string) => operator.startsWith(`${source}_`);
    const known = this.spaceOf(kernel)
      .sources()
      .some(({ name }) => owns(name));
    await kernel.close();
    return this.space({ ...options, sources: known ? owns : "all" });
  }

  spaceOf(kernel: Kernel): Tenant {
    return this.options.space === undefined ? kernel : kernel.space(this.options.space);
  }

  /** The command's answer: `value` under `--json`, and otherwise `text()`. Call it once. */
  print(value: unknown, text: () => string): void {
    const shown = this.json ? visibleJson(stringifyJson(value, process.stdout.isTTY ? 2 : undefined)) : text();
    if (shown) writeLine("stdout", shown);
  }

  /** A line for the person, on standard error. */
  note(text: string): void {
    writeLine("stderr", text);
  }

  warn(text: string): void {
    this.note(`${paint("yellow", "warning:")} ${text}`);
  }

  /** Aborts at the first Ctrl-C or SIGTERM, which no longer ends the process. The second one does. */
  interruption(): AbortSignal {
    const controller = new AbortController();
    const hear = () => (controller.signal.aborted ? process.exit(130) : controller.abort());
    process.on("SIGINT", hear).on("SIGTERM", hear);
    return controller.signal;
  }

  /** Runs when the command ends, last added first. */
  defer(close: () => unknown): void {
    this.#closers.push(close);
  }

  async close(): Promise<void> {
    for (const close of this.#closers.splice(0).reverse()) await close();
  }
}

/** What a command's file exports: it adds the arguments, the options and the action. */
export type Define = (command: Command, cli: Cli) => void;
