// What a review needs of a Space. Every kernel, and each of its Spaces, is one.

import type { Problem } from "../core/failure.ts";
import type { Contract, Operator } from "../core/operator.ts";
import type { Health } from "../core/source.ts";
import type { Agent, Space } from "../kernel/api.ts";
import type { Pins } from "../kernel/contracts/pins.ts";
import type { KernelSettings } from "../kernel/settings.ts";
import type { Plans } from "../plans/plans.ts";
import type { Skills } from "../skills/skills.ts";
import type { ReviewSettings } from "./settings.ts";

/** By full name, the contracts to suppose in place of the catalog's; undefined for an operator that is gone. */
export type Supposed = ReadonlyMap<string, Contract | undefined>;

/** Two agents that have one operator before them, and nothing else. */
export interface Sandbox {
  granted: Agent;
  ungranted: Agent;
  close(): Promise<void>;
}

export interface Reviewable extends Space {
  readonly config: KernelSettings & { review: ReviewSettings; sources: Record<string, object> };
  readonly problems: readonly Problem[];
  readonly contracts: Pins;
  readonly skills: Skills;
  readonly plans: Plans;
  readonly scrubber: { value<Value>(value: Value): Value };
  problemsWith(contracts: Supposed): Problem[];
  place(problem: Problem): { file: string; line?: number } | undefined;
  operator(name: string): Operator | undefined;
  sandbox(operator: Operator, live: boolean): Promise<Sandbox>;
}

export const whyDown = (health: Health) => ("reason" in health ? health.reason : "it has not started yet");
