// A module whose code runs only in isolates. The gateway never imports it: it holds stand-ins that have the same
// contracts, and that borrow an isolate to check an input or to run.

import { LONGEST_TIMER_MS } from "../../core/clock.ts";
import { toOperator } from "../../core/define.ts";
import { Failure, messageOf, unavailable } from "../../core/failure.ts";
import type { Checked, Issue, Operator, RunContext } from "../../core/operator.ts";
import { DEFAULT_TIMEOUT_MS } from "../../core/settings.ts";
import type { SourceHost } from "../../core/source.ts";
import { formatDuration } from "../../core/units.ts";
import { expandAll, onRotation } from "../process/rotation.ts";
import { Isolate } from "./isolate.ts";
import { launchProcess, launchWorker } from "./launch.ts";
import { type ModuleFile, unusable } from "./load.ts";
import { watchThreads } from "./memory.ts";
import { Pool } from "./pool.ts";
import type { Description } from "./protocol.ts";
import type { ModuleSettings } from "./settings.ts";

const DEFAULTS = { memory: 512e6, isolates: 8 };
const LOAD_MS = 60_000;
/** A wait for an isolate ends this long before the call's deadline, so that the call is known to be unsent. */
const MARGIN_MS = 50;
/** The kernel checks a result as soon as it has it. */
const KEEP_ISSUES_MS = 5000;
const BUSY = "Every isolate of this module is busy or starting. Try again shortly.";

export class IsolatedModule {
  readonly #settings: ModuleSettings;
  readonly #host: SourceHost;
  readonly #pool: Pool;
  readonly #stops: (Promise<() => void> | (() => void))[] = [];
  /** Inputs as callers gave them, by the likeness of what their schema converted them to. */
  readonly #given = new WeakMap<object, unknown>();
  #described: string | undefined;

  constructor(file: ModuleFile, settings: ModuleSettings, host: SourceHost) {
    this.#settings = settings;
    this.#host = host;
    const { isolation, env, memory = DEFAULTS.memory, isolates = DEFAULTS.isolates } = settings;
    const launch = isolation === "worker" ? launchWorker : launchProcess;
    const brief = { ...file, memory, maxReplyBytes: host.maxReplyBytes };
    const make = (onCalling: () => void) =>
      new Isolate((receive) => launch(brief, expandAll(host.credentials, env), host, receive), memory, onCalling);
    this.#pool = new Pool({ make, prepare: (isolate) => this.#prepare(isolate) }, isolates);
    this.#stops.push(onRotation(host.credentials, Object.values(env), (touched) => touched && this.#pool.renew()));
    if (isolation === "worker") this.#stops.push(watchThreads());
  }

  /** Offers the operators. */
  load(): Promise<void> {
    return this.#pool.add();
  }

  async close(): Promise<void> {
    await this.#pool.close();
    for (const stop of this.#stops.splice(0)) (await stop)();
  }

  async #prepare(isolate: Isolate): Promise<void> {
    const timer = setTimeout(() => isolate.end(`did not load within ${formatDuration(LOAD_MS)}`), LOAD_MS);
    const description = await isolate.channel.request("describe", null).answer.finally(() => clearTimeout(timer));
    if ("problem" in description) throw unusable(description.problem);
    // Each isolate reads the file for itself, so one that starts after an edit may hold other operators.
    const described = JSON.stringify(description);
    if (described === this.#described) return;
    if (this.#described !== undefined) this.#pool.renew(isolate);
    this.#described = described;
    const standIns = description.operators.map((each, index) => this.#standIn(each, index, described));
    await this.#host.offer(await Promise.all(standIns), description.withheld);
  }

  async #standIn(each: Description["operators"][number], index: number, described: string): Promise<Operator> {
    const { name, contract, settings, checks } = each;
    const timeoutMs = settings?.timeout ?? this.#settings.timeout ?? DEFAULT_TIMEOUT_MS;
    const faults = new Map<unknown, { issues: Issue[] }>();
    const byJsonSchema = async () =>
      (await toOperator({ name, description: "", input: contract.input, run() {} })).validateInput;
    return {
      name,
      contract,
      settings,
      validateInput: checks.includes("input")
        ? (value) => this.#check(index, described, value, timeoutMs)
        : await byJsonSchema(),
      // The isolate has checked the result already, while it still had the value itself.
      validateOutput: checks.includes("output") ? (value) => faults.get(value) ?? { value } : undefined,
      run: async (input, context) => {
        const { data, issues } = await this.#run(index, described, input, context);
        if (issues) {
          const fault = { issues };
          faults.set(data, fault);
          setTimeout(() => faults.get(data) === fault && faults.delete(data), KEEP_ISSUES_MS).unref();
        }
        return { data };
      },
    };
  }

  async #borrow(described: string, waitMs: number, context?: RunContext): Promise<Isolate> {
    let timer: NodeJS.Timeout | undefined;
    try {
      const isolate = await this.#pool.take((giveUp) => {
        timer = setTimeout(() => giveUp(unavailable(BUSY)), Math.min(waitMs, LONGEST_TIMER_MS));
        context?.onAbort(({ message }) => giveUp(new Failure(message, { code: "cancelled", delivery: "unsent" })));
      });
      if (described === this.#described) return isolate;
      this.#pool.give(isolate);
      throw unavailable("The module's file has changed. Make the call again.");
    } finally {
      clearTimeout(timer);
    }
  }

  async #check(operator: number, described: string, value: unknown, timeoutMs: number): Promise<Checked> {
    const isolate = await this.#borrow(described, timeoutMs);
    const late = () => isolate.end(`took more than ${formatDuration(timeoutMs)} to check the input`);
    const timer = setTimeout(late, Math.min(timeoutMs, LONGEST_TIMER_MS));
    try {
      const verdict = await isolate.channel.request("check", { operator, value }).answer;
      if (!verdict.issues && verdict.converted) this.#given.set(verdict.value as object, value);
      return verdict;
    } catch (thrown) {
      return { issues: [{ path: "", message: `could not be checked: ${messageOf(thrown)}` }] };
    } finally {
      clearTimeout(timer);
      this.#pool.give(isolate);
    }
  }

  async #run(operator: number, described: string, input: unknown, context: RunContext) {
    const isolate = await this.#borrow(described, context.deadline - Date.now() - MARGIN_MS, context);
    const convert = this.#given.has(input as object);
    const run = { operator, input: convert ? this.#given.get(input as object) : input, convert };
    return isolate.run(run, context).finally(() => this.#pool.give(isolate));
  }
}
