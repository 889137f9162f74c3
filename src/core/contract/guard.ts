// Validation runs on the event loop that every source shares, and a schema comes from outside. Nearly all of it is
// linear and runs bare. The kinds of work that are not (a pattern that needs backtracking, a large one on a long
// text, and references that fan out) announce themselves, and the check starts again under a timer that can interrupt it.

import { createContext, Script } from "node:vm";

const BARE_STEPS = 200_000;
const MOST_TRIES = 4;
const UNBOUNDED = new Error("This check needs a time limit");

let guarded = false;
let steps = 0;
let sandbox: { script: Script; context: { work?: () => unknown } } | undefined;

/** Called before work that has no bound. */
export function requireTimeLimit(): void {
  if (!guarded) throw UNBOUNDED;
}

/** Called for each reference that is followed, and for what a pattern may take over a text. */
export function countSteps(count: number): void {
  steps += count;
  if (steps > BARE_STEPS) requireTimeLimit();
}

function timed<Value>(work: () => Value, timeout: number): Value {
  sandbox ??= { script: new Script("work()"), context: createContext({}) };
  sandbox.context.work = work;
  guarded = true;
  try {
    return sandbox.script.runInContext(sandbox.context, { timeout });
  } finally {
    guarded = false;
    sandbox.context.work = undefined;
  }
}

/** The result of `work`, which may be run more than once; undefined when it ran out of time or of stack. */
export function bounded<Value>(work: () => Value, limitMs: () => number): Value | undefined {
  steps = 0;
  try {
    return work();
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    if (error !== UNBOUNDED) throw error;
  }
  const timeout = Math.ceil(limitMs());
  if (timeout === 0) return undefined;
  const before = process.cpuUsage();
  for (let tries = 1; ; tries++) {
    try {
      return timed(work, timeout);
    } catch (error) {
      if (error instanceof RangeError) return undefined;
      if ((error as { code?: string }).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      // The timer goes by the clock, and on a busy machine it can run out with little work done.
      if (tries === MOST_TRIES || process.cpuUsage(before).user / 1000 > timeout / 2) return undefined;
    }
  }
}
