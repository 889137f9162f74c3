// What an operator is given for one attempt. Everything costly in it is made on first use.

import { LONGEST_TIMER_MS } from "../../core/clock.ts";
import type { Failure } from "../../core/failure.ts";
import type { ChildOptions, ClientChannel, RunContext } from "../../core/operator.ts";
import type { Outcome, Progress } from "../../core/outcome.ts";
import { allowSharing } from "../../core/signals.ts";
import { Cancellation } from "../cancellation.ts";
import type { Caller } from "../policy/caller.ts";
import { park, pendingOf } from "../state/transitions.ts";
import { newRecord } from "./admit.ts";
import type { Admitted, Call } from "./call.ts";
import { callChild, type Enter } from "./children.ts";
import { type ClientLine, lineTo } from "./client-line.ts";
import { amend, withdraw } from "./ownership.ts";

const PROGRESS_STORED_EVERY_MS = 250;

export class Context implements RunContext {
  readonly #call: Call;
  readonly #admitted: Admitted;
  readonly #enter: Enter;
  readonly #expire: () => void;
  #deadline = 0;
  #timer: NodeJS.Timeout | undefined;
  #reason: Failure | undefined;
  #listener: ((reason: Error) => void) | undefined;
  #controller: AbortController | undefined;
  #children: Cancellation | undefined;
  #storing: NodeJS.Timeout | undefined;
  #line: ClientLine | undefined;
  #over = false;

  constructor(admitted: Admitted, enter: Enter, timeoutMs: number, expire: () => void) {
    this.#call = admitted.call;
    this.#admitted = admitted;
    this.#enter = enter;
    this.#expire = expire;
    this.#expireIn(timeoutMs);
  }

  /** The kernel's own tools act for the caller itself. */
  static callerOf(context: RunContext): Caller {
    return (context as Context).#call.caller;
  }

  /** For the kernel: tells the operator and its children to stop. */
  static abort(context: Context, reason: Failure): void {
    if (context.#reason) return;
    context.#reason = reason;
    context.#children?.abort();
    context.#controller?.abort(reason);
    context.#listener?.(reason);
  }

  /** For the kernel: the attempt is over. */
  static end(context: Context): void {
    context.#over = true;
    clearTimeout(context.#timer);
    clearTimeout(context.#storing);
  }

  get id() {
    return this.#call.id;
  }
  get agent() {
    return this.#call.caller.name;
  }
  get deadline() {
    return this.#deadline;
  }
  get key() {
    return this.#call.upstreamKey ?? this.#call.id;
  }
  get settings() {
    return this.#admitted.target.listing.settings;
  }
  get conversation() {
    return this.#call.entry.conversation;
  }
  get trace() {
    return this.#call.trace;
  }
  get resumed() {
    return this.#call.resumed;
  }
  get wantsProgress() {
    return this.#call.options.onProgress !== undefined || this.#call.open?.waited === true;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    allowSharing(this.#controller.signal);
    if (this.#reason) this.#controller.abort(this.#reason);
    return this.#controller.signal;
  }

  get client(): ClientChannel | undefined {
    const { options, runtime, open } = this.#call;
    if (!options.client || open?.waited) return undefined;
    const line = lineTo(options.client, runtime.scrubber);
    this.#line = line;
    return line.channel;
  }

  onAbort(listener: (reason: Error) => void): void {
    this.#listener = listener;
    if (this.#reason) listener(this.#reason);
  }

  // Operators take these out of the context, as in `run(input, { progress })`, so each is bound when it is read.
  get progress() {
    return this.#report.bind(this);
  }
  get call() {
    return this.#callChild.bind(this);
  }
  get detach() {
    return this.#detach.bind(this);
  }
  get began() {
    return async (step: string) => this.#call.steps?.has(step) ?? false;
  }

  #report(update: Progress): void {
    if (this.#over) return;
    const call = this.#call;
    const { progress, total, message } = update;
    const text = message === undefined ? {} : { message: call.runtime.scrubber.text(String(message)).slice(0, 1000) };
    // It is stored in a commit that other calls share, so it has to be JSON whatever the operator gave.
    call.progress = { progress: Number(progress), ...(total !== undefined && { total: Number(total) }), ...text };
    try {
      call.options.onProgress?.(call.progress);
    } catch (error) {
      call.runtime.log.warn("An onProgress listener threw", { error: String(error) });
    }
    if (!call.open?.waited || this.#storing) return;
    this.#storing = setTimeout(() => {
      this.#storing = undefined;
      amend(call, (open) => ({ ...open, progress: call.progress })).catch(() => {});
    }, PROGRESS_STORED_EVERY_MS);
  }

  #callChild(name: string, input: unknown, options: ChildOptions = {}): Promise<Outcome> {
    allowSharing(options.signal);
    this.#children ??= new Cancellation();
    if (this.#reason || this.#over) this.#children.abort();
    return callChild(this.#enter, this.#call, name, input, {
      ...options,
      stop: this.#children,
      deadline: this.#deadline,
    });
  }

  async #detach(timeoutMs: number): Promise<void> {
    const call = this.#call;
    if (this.#over || this.#reason) return;
    // A step's run is the job, and goes on waiting for it.
    if (call.parent) return this.#expireIn(Math.min(timeoutMs, call.deadline - Date.now()));
    call.deadline = Number.POSITIVE_INFINITY;
    this.#expireIn(timeoutMs);
    if (call.open?.waited) return;
    if (call.open) await amend(call, (open, tx) => park(tx, open));
    else {
      const { store, lease } = call.runtime;
      const parking = store.transact((tx) => {
        lease.hold(tx);
        return park(tx, { ...newRecord(call), holds: [] });
      });
      parking.catch(() => withdraw(call));
      call.open = await parking;
    }
    if (call.open) call.answerEarly?.(pendingOf(call.open));
  }

  #expireIn(ms: number): void {
    clearTimeout(this.#timer);
    this.#deadline = Date.now() + ms;
    if (ms <= LONGEST_TIMER_MS) this.#timer = setTimeout(() => this.#timeIsUp(ms), ms);
  }

  /** The time that a person takes over a tool's question is not the tool's. */
  #timeIsUp(ms: number): void {
    const left = (this.#line?.askedUntil() ?? 0) + ms - Date.now();
    const allowed = Math.min(left, ms, this.#call.deadline - Date.now());
    if (allowed <= 0) this.#expire();
    else {
      this.#deadline = Date.now() + allowed;
      this.#timer = setTimeout(() => this.#timeIsUp(ms), allowed);
    }
  }
}
