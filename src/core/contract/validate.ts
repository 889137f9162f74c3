// Checks a value against a JSON Schema. The usual case, a value that fits, costs one compiled function that stops at
// the first fault; only a small value that does not fit is looked at again to find the rest.

import type { ErrorObject } from "ajv";
import { approximate, stringifyJson } from "../json.ts";
import type { Checked, JsonSchema } from "../operator.ts";
import { type Check, compile } from "./compile.ts";
import { explain } from "./explain.ts";
import { bounded } from "./guard.ts";

export { describeIssues } from "./explain.ts";

type Validate = (value: unknown) => Checked;

const LONGEST_TO_EXPLAIN_IN_FULL = 20_000;
/** How long a check may keep the event loop, and for how long a schema that needed more is then given none. */
const BRIEF = { limitMs: 10, restMs: 60_000 };
const TOO_SLOW = { issues: [{ path: "", message: "could not be checked: its schema takes too long on this value" }] };

function sizeOf(value: unknown): number {
  try {
    return stringifyJson(value).length;
  } catch {
    return 0;
  }
}

class Checks {
  readonly #schema: JsonSchema;
  /** By whether it finds every fault. */
  readonly #compiled = new Map<boolean, Check>();
  #restsUntil = 0;

  constructor(schema: JsonSchema) {
    this.#schema = schema;
  }

  readonly fully: Validate = (value) => {
    const plain = approximate(value);
    const limitMs = () => 500 + sizeOf(plain) / 5000;
    const errors = this.#run(false, plain, limitMs);
    if (!errors) return errors === null ? { value } : TOO_SLOW;
    return { issues: explain(this.#every(plain, errors, limitMs) ?? errors, plain) };
  };

  briefly(value: unknown): Checked | undefined {
    const plain = approximate(value);
    const first = this.#run(false, plain, this.#briefMs);
    if (first === null) return { value };
    const errors = first && this.#every(plain, first, this.#briefMs);
    if (errors) return { issues: explain(errors, plain) };
    if (this.#briefMs() > 0) this.#restsUntil = performance.now() + BRIEF.restMs;
    return undefined;
  }

  readonly #briefMs = () => (performance.now() < this.#restsUntil ? 0 : BRIEF.limitMs);

  #every(plain: unknown, first: ErrorObject[], limitMs: () => number) {
    return sizeOf(plain) > LONGEST_TO_EXPLAIN_IN_FULL ? first : this.#run(true, plain, limitMs);
  }

  /** Undefined when it ran out of time. */
  #run(everyFault: boolean, plain: unknown, limitMs: () => number): ReturnType<Check> | undefined {
    let check = this.#compiled.get(everyFault);
    if (!check) {
      check = compile(this.#schema, everyFault);
      this.#compiled.set(everyFault, check);
    }
    const errors = bounded(() => check(plain), limitMs);
    // It may have been stopped while compiling.
    if (errors === undefined && limitMs() > 0) this.#compiled.delete(everyFault);
    return errors;
  }
}

const ANYTHING = {};
const NOTHING = { not: {} };
const known = new WeakMap<object, Checks>();

function checksOf(schema: JsonSchema): Checks {
  const key = typeof schema === "boolean" ? (schema ? ANYTHING : NOTHING) : schema;
  let checks = known.get(key);
  if (!checks) {
    checks = new Checks(key);
    known.set(key, checks);
  }
  return checks;
}

/**
 * The same function for the same schema object. It never changes the value. Each part of the schema is compiled when
 * a value first reaches it, and the function throws then if that part is invalid. It may keep the event loop for half
 * a second, so a gateway checks a schema from outside with `checkAside`.
 */
export const validatorFor = (schema: JsonSchema): Validate => checksOf(schema).fully;

/** As `validatorFor`, but undefined where the answer would take more than a few milliseconds. */
export const checkBriefly = (schema: JsonSchema, value: unknown) => checksOf(schema).briefly(value);
