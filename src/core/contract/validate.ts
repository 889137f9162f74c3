// Checks a value against a JSON Schema. The usual case, a value that fits, costs one compiled function that stops at
// the first fault; only a small value that does not fit is looked at again to find the rest.

import { approximate, stringifyJson } from "../json.ts";
import type { Checked, JsonSchema } from "../operator.ts";
import { type Check, compile } from "./compile.ts";
import { explain } from "./explain.ts";
import { bounded } from "./guard.ts";

export { describeIssues } from "./explain.ts";

type Validate = (value: unknown) => Checked;

const LONGEST_TO_EXPLAIN_IN_FULL = 20_000;
const validators = new WeakMap<object, Validate>();

function sizeOf(value: unknown): number {
  try {
    return stringifyJson(value).length;
  } catch {
    return 0;
  }
}

function createValidator(schema: JsonSchema): Validate {
  let first: Check | undefined;
  let every: Check | undefined;
  return (value) => {
    const plain = approximate(value);
    const limitMs = () => 500 + sizeOf(plain) / 5000;
    first ??= compile(schema, false);
    const quick = first;
    const errors = bounded(() => quick(plain), limitMs);
    if (errors === null) return { value };
    if (errors === undefined) {
      // It may have been stopped while compiling.
      first = undefined;
      return { issues: [{ path: "", message: "could not be checked: its schema takes too long on this value" }] };
    }
    if (sizeOf(plain) > LONGEST_TO_EXPLAIN_IN_FULL) return { issues: explain(errors, plain) };
    every ??= compile(schema, true);
    const thorough = every;
    const all = bounded(() => thorough(plain), limitMs);
    if (!all) every = undefined;
    return { issues: explain(all ?? errors, plain) };
  };
}

const ANYTHING = {};
const NOTHING = { not: {} };

/**
 * The same function for the same schema object. It never changes the value. Each part of the schema is compiled when
 * a value first reaches it, and the function throws then if that part is invalid.
 */
export function validatorFor(schema: JsonSchema): Validate {
  const key = typeof schema === "boolean" ? (schema ? ANYTHING : NOTHING) : schema;
  let validate = validators.get(key);
  if (!validate) {
    validate = createValidator(key);
    validators.set(key, validate);
  }
  return validate;
}
