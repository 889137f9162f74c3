// One call, as this process knows it while it is on the path.

import type { JournalEntry, JournalEvent } from "../../core/journal.ts";
import {
  type CallError,
  type ErrorCode,
  type Outcome,
  type Progress,
  type Refused,
  refused,
} from "../../core/outcome.ts";
import type { CallOptions } from "../api.ts";
import { Cancellation } from "../cancellation.ts";
import type { Caller } from "../policy/caller.ts";
import type { Registered } from "../registry/registered.ts";
import type { InFlight, Runtime } from "../runtime.ts";
import type { Amounts } from "../state/amounts.ts";
import type { OpenCall, StepRecord } from "../state/tables.ts";
import { withEvent } from "../state/transitions.ts";
import { newCallId } from "./ids.ts";

export interface Lineage {
  parent?: Call;
  step?: string | undefined;
  /** The stored call that this one takes up. */
  resumes?: OpenCall;
  /** It waits at a rate limit, as far as its deadline allows, where another call would be refused. */
  patient?: boolean;
  /** Values to keep out of its entry, for a call with no parent here. */
  hidden?: string[] | undefined;
  /** Fields to keep out of its entry beside its operator's own: those of the operators that it answers for. */
  mask?: readonly string[] | undefined;
}

/** A call that policy has passed. */
export interface Vetted {
  readonly call: Call;
  readonly target: Registered;
  /** The input as the operator will get it. */
  readonly value: unknown;
  /** The rule that sends it to a person. */
  readonly ask: string | undefined;
  readonly cost: Amounts;
}

declare const ADMITTED: unique symbol;

/** A call that holds its keys and its reservation. Only admission makes one, and only one can be attempted. */
export type Admitted = Vetted & { readonly [ADMITTED]: true };

/** What a call's children have in common. */
export interface Family {
  /** Values of masked fields, which other members' previews must not show. */
  hidden: string[];
}

const NAME_SHOWN = 128;

export class Call implements InFlight {
  readonly id: string;
  readonly runtime: Runtime;
  readonly caller: Caller;
  readonly name: string;
  readonly options: CallOptions;
  readonly parent: Call | undefined;
  readonly resumed: boolean;
  readonly patient: boolean;
  readonly depth: number;
  readonly family: Family;
  readonly mask: Lineage["mask"];
  readonly stop = new Cancellation();
  readonly startedAt = performance.now();
  /** The caller's own, in milliseconds since the epoch. */
  deadline: number;
  input: unknown;
  /** The journal's entry so far. */
  entry: JournalEntry;
  target: Registered | undefined;
  /** Its record in the store, as last written; undefined while it holds nothing there. */
  open: OpenCall | undefined;
  /** Until when this process is sure that the call is its own. */
  ownedUntil = Number.POSITIVE_INFINITY;
  /** The trace context for its children and its tool. */
  trace: CallOptions["trace"];
  /** What goes upstream as its idempotency key. */
  upstreamKey: string | undefined;
  warnings: string[] | undefined;
  progress: Progress | undefined;
  /** Whether it, or a child, may have changed something. */
  wrote = false;
  /** It takes up a write that was sent before, and ended unknown. */
  readonly wasSent: boolean;
  /** It was stopped by no fault of its own, so a run that it is a step of must not take its outcome as final. */
  interrupted = false;
  /** Its result as text, kept because hashing, previews and the size limit all need it. */
  outputText: string | undefined;
  /** A durable run's steps. */
  steps: Map<string, StepRecord> | undefined;
  /** Its ending has been given to the store. */
  settling = false;
  /** Records of its steps that are not committed yet. */
  unrecorded: Promise<unknown> | undefined;
  /** The last of those that ends a write. */
  unsettled: Promise<unknown> | undefined;
  /** One of those could not be committed, so it must write nothing more until it has been replayed. */
  lostStep = false;
  /** Answers the caller before the call has ended. */
  answerEarly: ((outcome: Outcome) => void) | undefined;
  ended!: Promise<Outcome>;

  constructor(runtime: Runtime, caller: Caller, name: string, input: unknown, options: CallOptions, lineage?: Lineage) {
    const { parent, step, resumes, patient = false, hidden = [], mask } = lineage ?? {};
    const at = runtime.clock();
    this.runtime = runtime;
    this.caller = caller;
    this.name = String(name);
    this.input = input;
    this.options = options;
    this.trace = options.trace;
    this.parent = parent;
    this.open = resumes;
    this.resumed = resumes !== undefined;
    this.wasSent = resumes?.sent === true;
    this.patient = patient;
    this.depth = parent ? parent.depth + 1 : 0;
    this.family = parent?.family ?? { hidden };
    this.mask = mask;
    this.deadline = Number.isFinite(options.timeoutMs)
      ? Date.now() + Number(options.timeoutMs)
      : Number.POSITIVE_INFINITY;
    this.entry = resumes
      ? { ...resumes.entry }
      : {
          id: newCallId(at),
          at,
          agent: caller.name,
          worker: caller.worker,
          operator: this.name,
          status: "pending",
          attempts: 0,
          parent: parent?.id,
          step,
          conversation: options.conversation
            ? runtime.scrubber.text(options.conversation).slice(0, NAME_SHOWN)
            : undefined,
        };
    if (!resumes && !runtime.registry.find(this.name)) {
      this.entry.operator = runtime.scrubber.text(this.name).slice(0, NAME_SHOWN);
    }
    this.id = this.entry.id;
  }

  cancel(): void {
    this.stop.abort();
  }

  note(type: JournalEvent["type"], message: string): void {
    const { clock, scrubber } = this.runtime;
    this.entry = withEvent(this.entry, { at: clock(), type, message: scrubber.text(message).slice(0, 500) });
  }

  warn(warning: string): void {
    this.warnings = [...(this.warnings ?? []), warning];
  }

  refuse(code: ErrorCode, message: string, more?: Partial<CallError>): Refused {
    return refused(this.id, code, message, more);
  }

  /** Waits for `ms`, or less if `until` settles first, and says whether the call is still wanted. */
  sleep(ms: number, until?: Promise<unknown>): Promise<boolean> {
    if (this.stop.aborted) return Promise.resolve(false);
    return new Promise((resolve) => {
      const end = () => {
        clearTimeout(timer);
        this.stop.removeEventListener("abort", end);
        resolve(!this.stop.aborted);
      };
      const timer = setTimeout(end, ms);
      this.stop.addEventListener("abort", end);
      until?.then(end, end);
    });
  }
}
