// What the gateway and an isolate can ask of each other.

import type { JsonObject } from "../../core/json.ts";
import type { ChildOptions, Contract, Issue, RunContext } from "../../core/operator.ts";
import type { Outcome, Progress } from "../../core/outcome.ts";
import type { OperatorSettings } from "../../core/settings.ts";
import type { Withheld } from "../../core/source.ts";
import type { ModuleFile } from "./load.ts";

/** What an isolate is started with. */
export interface Brief extends ModuleFile {
  memory: number;
  maxReplyBytes: number;
}

export interface Description {
  operators: {
    name: string;
    contract: Contract;
    settings?: OperatorSettings;
    /** The sides that have a Standard Schema, which is code and so stays in the isolate. */
    checks: ("input" | "output")[];
  }[];
  withheld: Withheld[];
}

/** With `converted`, the schema made something that JSON cannot carry, such as a Date, and `value` only shows it. */
export type Verdict = { value: unknown; converted?: true; issues?: undefined } | { issues: Issue[] };

export interface Run {
  /** Counts the runs of one isolate, so that what an earlier run left behind cannot act as this one. */
  turn: number;
  operator: number;
  input: unknown;
  /** The input is as the caller gave it, and has to be converted again. */
  convert: boolean;
  facts: Pick<
    RunContext,
    "id" | "agent" | "deadline" | "key" | "settings" | "conversation" | "trace" | "wantsProgress"
  >;
  client?: { capabilities: JsonObject; notifies: boolean };
}

export interface IsolateMethods {
  describe(params: null): Promise<Description | { problem: string }>;
  check(params: { operator: number; value: unknown }): Promise<Verdict>;
  /** `issues` are those of a result that its Standard Schema does not accept. */
  run(params: Run, signal: () => AbortSignal): Promise<{ data: unknown; issues?: Issue[] }>;
}

type During<Params> = Params & { turn: number };

export interface GatewayMethods {
  call(
    params: During<{ name: string; input: unknown; options: Omit<ChildOptions, "signal"> }>,
    signal: () => AbortSignal,
  ): Promise<Outcome>;
  progress(params: During<{ update: Progress }>): void;
  /** Resolves to the new deadline. */
  detach(params: During<{ timeoutMs: number }>): Promise<number>;
  ask(params: During<{ method: string; params: JsonObject }>, signal: () => AbortSignal): Promise<JsonObject>;
  tell(params: During<{ method: string; params: JsonObject }>): void;
  outOfMemory(params: null): void;
}
