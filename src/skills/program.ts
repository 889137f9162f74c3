// A recipe once it has met the catalog: expressions compiled, connections checked, and the order of steps settled.
// The engine, the graph and the example cases all work from this.

import type { Shape } from "../core/contract/shape/shape.ts";
import type { Expression } from "../core/expression/compile.ts";
import type { Problem } from "../core/failure.ts";
import type { JsonObject } from "../core/json.ts";
import type { Version } from "./recipe.ts";

export type Evaluate = Expression["evaluate"];

/** What a step needs to know of the operator or skill that it calls. */
export interface Callee {
  name: string;
  version?: number;
  /** Left out while its source has never been up. */
  input?: JsonObject;
  output?: JsonObject;
  /** What it gives, where that is known more exactly than `output` says. */
  gives: Shape;
  writes: boolean;
  idempotent: boolean;
  mask: readonly string[];
  /** For a skill or a chain. */
  program?: Program;
}

export interface Step {
  id: string;
  callee: Callee;
  input: Evaluate;
  /** Decides for the whole step. */
  when?: Evaluate;
  /** Decides for each item. */
  whenItem?: Evaluate;
  expect?: { source: string; holds: Evaluate };
  forEach?: Evaluate;
  concurrency: number;
  retries: number;
  backoffMs: number;
  handler?: { callee: Callee; input: Evaluate };
  /** What follows a failure, once retries and the handler are done. */
  next: "abort" | "skip" | "continue";
  /** The positions of the steps that must end first. None of them waits for another of them. */
  waitsFor: readonly number[];
}

export interface Program extends Version {
  steps: readonly Step[];
  /** Left out, the result is the last step's. */
  result?: Evaluate;
  /** The program as other skills see it. */
  callee: Callee;
  /** It cannot run while it has any. */
  problems: Problem[];
  /** The links that are checked only at run time. */
  notes: Problem[];
}

export const calleesOf = (steps: readonly Step[]): Callee[] =>
  steps.flatMap(({ callee, handler }) => (handler ? [callee, handler.callee] : [callee]));

/** The name under which a step's handler is called. */
export const handlerName = (step: string) => `${step}.onError`;
