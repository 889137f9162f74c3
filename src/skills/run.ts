// Runs a program. It keeps no state of its own between tries: after a crash or a pause the kernel runs it again from
// the start, and answers each call that had ended from its record. Expressions are pure, so it takes the same way.

import { setTimeout as sleep } from "node:timers/promises";
import { LONGEST_TIMER_MS } from "../core/clock.ts";
import { read, write } from "../core/expression/values.ts";
import { Failure } from "../core/failure.ts";
import { type JsonObject, keepExact } from "../core/json.ts";
import type { Paused, Result, RunContext } from "../core/operator.ts";
import type { Ok, Outcome, Pending, Unknown } from "../core/outcome.ts";
import { pacer } from "../core/pace.ts";
import { attempt, type Calls, type Ending, type StepError, stepError, unevaluated } from "./attempts.ts";
import type { Callee, Program, Step } from "./program.ts";
import { inputFor } from "./recipe.ts";

const NOT_UNDONE = "No write has been undone; `partial` has the results so far.";

export type Context = Pick<
  RunContext,
  "call" | "resumed" | "began" | "signal" | "onAbort" | "progress" | "wantsProgress"
>;

const MOST_WARNINGS = 20;

class Run implements Calls {
  readonly #program: Program;
  readonly #context: Context;
  readonly #results: JsonObject = {};
  readonly #scope: JsonObject;
  readonly #failures: { step: Step; name: string; index: number; failure: StepError }[] = [];
  readonly #waiting: { name: string; outcome: Pending | Unknown }[] = [];
  readonly #warnings: string[] = [];
  #unsaid = 0;
  /** A step has failed or is unknown, so nothing new begins. */
  #stopping = false;
  #cancelled = false;
  #wrote = false;
  #progress = 0;
  #last: Ok | undefined;

  constructor(program: Program, input: unknown, context: Context) {
    this.#program = program;
    this.#context = context;
    this.#scope = { input: inputFor(program.recipe, input), steps: this.#results };
    context.onAbort(() => {
      this.#cancelled = true;
    });
  }

  async call(name: string, callee: Callee, input: unknown, continues = false): Promise<Outcome | undefined> {
    // A replay meets a failure or a cancellation sooner than the first try did, and must still collect what was sent in between.
    const halted = this.#cancelled || (this.#stopping && !continues);
    if (halted && !(await this.#began(name))) return undefined;
    const outcome = await this.#context.call(callee.name, input, { step: name, version: callee.version });
    if (callee.writes && outcome.status !== "refused") this.#wrote = true;
    if (outcome.servedBy) this.warn(`Step ${name} was served by ${outcome.servedBy}.`);
    if (outcome.warnings) for (const warning of outcome.warnings) this.warn(`Step ${name}: ${warning}`);
    return outcome;
  }

  async pause(name: string, ms: number): Promise<void> {
    if (this.#stopping || (await this.#began(name))) return;
    await sleep(Math.min(ms, LONGEST_TIMER_MS), undefined, { signal: this.#context.signal }).catch(() => {});
  }

  warn(message: string): void {
    if (this.#warnings.length < MOST_WARNINGS) this.#warnings.push(message);
    else this.#unsaid++;
  }

  #began = (name: string) => this.#context.resumed && this.#context.began?.(name);

  #advance(by: number, message: string): void {
    if (!this.#context.wantsProgress) return;
    const total = this.#program.steps.length;
    this.#progress += by;
    this.#context.progress({ progress: Math.min(total, Math.round(this.#progress * 1e6) / 1e6), total, message });
  }

  /** Takes note of an ending, and says whether what waits for it may go on. */
  #settle(step: Step, name: string, index: number, ending: Ending): boolean {
    if (ending.is === "failed") this.#failures.push({ step, name, index, failure: ending.failure });
    else if (ending.is === "waiting") this.#waiting.push({ name, outcome: ending.outcome });
    else if (ending.is === "skipped" && ending.failure) {
      this.warn(`Step ${name} failed and was skipped: ${ending.failure.error.message}`);
    }
    if (ending.is === "failed" || (ending.is === "waiting" && ending.outcome.status === "unknown"))
      this.#stopping = true;
    return ending.is === "ok" || ending.is === "skipped";
  }

  /** An ending when the condition keeps the step from being called. */
  #barred(when: Step["when"], scope: JsonObject): Ending | undefined {
    try {
      return !when || when(scope) ? undefined : { is: "skipped" };
    } catch (error) {
      return { is: "failed", failure: stepError(unevaluated("when", error)) };
    }
  }

  async #step(step: Step): Promise<boolean> {
    const barred = this.#barred(step.when, this.#scope);
    if (!barred && step.forEach) return this.#each(step, step.forEach);
    const ending = barred ?? (await attempt(step, step.id, this.#scope, this));
    if (ending.is === "ok") {
      write(this.#results, step.id, ending.outcome.data);
      if (step === this.#program.steps.at(-1)) this.#last = ending.outcome;
    }
    if (!this.#settle(step, step.id, 0, ending)) return false;
    this.#advance(1, step.id);
    return true;
  }

  async #each(step: Step, list: NonNullable<Step["forEach"]>): Promise<boolean> {
    let items: unknown;
    try {
      items = list(this.#scope);
      if (!Array.isArray(items)) throw new Error("it is not a list");
    } catch (error) {
      return this.#settle(step, step.id, 0, { is: "failed", failure: stepError(unevaluated("forEach", error)) });
    }
    const all = items;
    const results: unknown[] = [];
    let [next, ended, reached] = [0, 0, 0];
    // Reads that run in this process never wait, and would keep every other caller out until the last item.
    const pace = pacer();
    // A worker that meets a failure or a wait takes no more items, so one worker keeps writes in order.
    const work = async () => {
      while (next < all.length) {
        const index = next++;
        const name = `${step.id}[${index}]`;
        const scope = { ...this.#scope, index };
        write(scope, "item", read(all, index));
        results[index] = null;
        const ending = this.#barred(step.whenItem, scope) ?? (await attempt(step, name, scope, this));
        if (ending.is === "ok") results[index] = ending.outcome.data;
        if (!this.#settle(step, name, index, ending)) return;
        reached = Math.max(reached, index + 1);
        this.#advance(1 / all.length, `${step.id} ${++ended} of ${all.length}`);
        await pace();
      }
    };
    await Promise.all(Array.from({ length: Math.min(step.concurrency, all.length) }, work));
    if (all.length === 0) this.#advance(1, step.id);
    results.length = reached;
    if (ended === all.length || reached > 0) write(this.#results, step.id, results);
    return ended === all.length;
  }

  #fail(name: string, step: Step | undefined, { error, call, refused, partial, handled }: StepError): Failure {
    const results = keepExact(this.#results, { ...this.#results });
    if (partial !== undefined) write(results, name, partial);
    const operator = step?.callee.name;
    const subject = step ? `Step ${name} (${operator})` : "The last part";
    const how = refused ? "was refused" : "failed";
    const sentence = `${subject} of ${this.#program.recipe.name} ${how}: ${error.message.replace(/[^.?!]$/, "$&.")}`;
    const earlier = this.#wrote && !sentence.includes(NOT_UNDONE) ? NOT_UNDONE : "";
    return new Failure([sentence, handled, earlier].filter(Boolean).join(" "), {
      code: error.code,
      delivery: this.#wrote ? "reported" : refused ? "unsent" : "rejected",
      transient: false,
      retryAfterMs: this.#wrote ? undefined : error.retryAfterMs,
      details: {
        step: step?.id ?? name,
        ...(step && name !== step.id && { item: name }),
        operator,
        call,
        cause: error.details,
      },
      partial: results,
    });
  }

  #cancellation(step: string): Failure {
    const unknown = this.#waiting
      .filter(({ outcome }) => outcome.status === "unknown")
      .map(({ outcome }) => outcome.id);
    const doubt =
      unknown.length > 0
        ? ` A write may have happened, so do not make it again: an admin can resolve ${unknown.join(", ")}.`
        : "";
    return new Failure(`The run stopped at step ${step}.${doubt}`, {
      code: "cancelled",
      delivery: this.#wrote ? "reported" : "rejected",
      details: { step, ...(doubt && { unknown }) },
      partial: this.#results,
    });
  }

  #paused(): Paused {
    const [first] = this.#waiting.map(({ name, outcome }) => {
      if (outcome.status === "unknown") {
        return `Step ${name} (call ${outcome.id}) may or may not have happened. The run goes on once an admin resolves it.`;
      }
      if (outcome.reason !== "approval") return `Step ${name} (call ${outcome.id}) has not ended: ${outcome.message}`;
      return `Step ${name} (call ${outcome.id}) awaits approval. The run goes on once a person decides.`;
    });
    const others = this.#waiting.length > 1 ? ` ${this.#waiting.length - 1} more also wait.` : "";
    return { pausedOn: this.#waiting.map(({ outcome }) => outcome.id), message: first + others };
  }

  async finish(): Promise<Result | Paused> {
    const { steps, result } = this.#program;
    const ends: Promise<boolean>[] = [];
    for (const step of steps) {
      const waits = step.waitsFor.map((position) => ends[position]);
      const ready = waits.length > 1 ? Promise.all(waits).then((each) => each.every(Boolean)) : waits[0];
      ends.push(ready ? ready.then((ok) => ok && this.#step(step)) : this.#step(step));
    }
    const unfinished = steps[(await Promise.all(ends)).indexOf(false)];

    const [failed] = this.#failures.sort((a, b) => steps.indexOf(a.step) - steps.indexOf(b.step) || a.index - b.index);
    // A run that has failed asks nobody for approval, but it does not end while one of its writes is in doubt.
    const holds = this.#waiting.some(
      ({ outcome }) => !failed || outcome.status === "unknown" || outcome.reason !== "approval",
    );
    if (this.#cancelled && unfinished) throw this.#cancellation(unfinished.id);
    if (holds) return this.#paused();
    if (failed) throw this.#fail(failed.name, failed.step, failed.failure);

    if (this.#unsaid > 0) this.#warnings.push(`There are ${this.#unsaid} more warnings; the journal has each step.`);
    const warnings = this.#warnings.length > 0 ? this.#warnings : undefined;
    if (!result) {
      const { content, structured } = this.#last ?? {};
      return { data: this.#results[steps.at(-1)?.id ?? ""] ?? null, content, structured, warnings };
    }
    try {
      return { data: result(this.#scope) ?? null, warnings };
    } catch (error) {
      throw this.#fail("return", undefined, stepError(unevaluated("return", error)));
    }
  }
}

export const run = (program: Program, input: unknown, context: Context) => new Run(program, input, context).finish();
