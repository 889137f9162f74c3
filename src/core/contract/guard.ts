// Validation runs on the event loop that every source shares, and a schema comes from outside. Nearly all of it is
// linear and runs bare. The two kinds of work that are not (a pattern that needs backtracking, and references
// that fan out) announce themselves, and the check starts again under a timer that can interrupt it.

import { createContext, Script } from "node:vm";

const BARE_STEPS = 200_000;
const UNBOUNDED = new Error("This check needs a time limit");

let guarded = false;
let steps = 0;
let sandbox: { script: Script; context: { work?: () => unknown } } | undefined;

/** Called before work that has no bound. */
export function requireTimeLimit(): void {
  if (!guarded) throw UNBOUNDED;
}

/** Called for each reference that is followed. */
export function countStep(): void {
  if (++steps > BARE_STEPS) requireTimeLimit();
}

/** The result of `work`, which may be run twice; undefined when it ran out of time or of stack. */
export function bounded<Value>(work: () => Value, limitMs: () => number): Value | undefined {
  steps = 0;
  try {
    return work();
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    if (error !== UNBOUNDED) throw error;
  }
  sandbox ??= { script: new Script("work()"), context: createContext({}) };
  sandbox.context.work = work;
  guarded = true;
  try {
    return sandbox.script.runInContext(sandbox.context, { timeout: Math.ceil(limitMs()) });
  } catch (error) {
    const { code } = error as { code?: string };
    if (error instanceof RangeError || code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return undefined;
    throw error;
  } finally {
    guarded = false;
    sandbox.context.work = undefined;
  }
}
