// Operators written as functions. A definition is inert data, so that a module of them costs nothing to import and
// can come from another copy of this package; `toOperator` checks it and gives it its contract.

import type { StandardSchemaV1 } from "@standard-schema/spec";
import { closeSchema, unknownFields } from "./contract/closed.ts";
import { repairContract } from "./contract/repair.ts";
import { isStandard, jsonSchemaOf, standardValidator } from "./contract/standard.ts";
import { validatorFor } from "./contract/validate.ts";
import { ConfigError, messageOf, type Problem } from "./failure.ts";
import { isObject, type JsonObject } from "./json.ts";
import { didYouMean } from "./names.ts";
import type { Checked, Operator, RunContext, Validator } from "./operator.ts";
import { type OperatorSettingsInput, operatorSettings } from "./settings.ts";

/** Any Standard Schema, or plain JSON Schema. */
export type Schema = StandardSchemaV1 | JsonObject;

/** The type that a schema takes in, and the type that it gives once defaults and conversions are applied. */
type Given<Of, Otherwise> = Of extends StandardSchemaV1 ? StandardSchemaV1.InferInput<Of> : Otherwise;
type Parsed<Of, Otherwise> = Of extends StandardSchemaV1 ? StandardSchemaV1.InferOutput<Of> : Otherwise;

/** A result is inferred as a constant, so that it can fit an enum, and a constant's lists are read-only. */
type Frozen<Value> = Value extends object ? { readonly [Key in keyof Value]: Frozen<Value[Key]> } : Value;

export interface Definition<Name extends string = string, Input = unknown, Output = unknown>
  extends OperatorSettingsInput {
  readonly name: Name;
  readonly description: string;
  readonly input?: Schema;
  readonly output?: Schema;
  run(input: never, context: RunContext): unknown;
  /** Never set: it carries what a caller sends and gets. */
  readonly signature?: { input: Input; output: Output };
}

/** For each definition's name, its input and output types. */
export type SignaturesOf<Definitions extends readonly Definition[]> = {
  [Each in Definitions[number] as Each["name"]]: NonNullable<Each["signature"]>;
};

const DEFINITION = Symbol.for("toolkernel.definition");

/** Makes an operator of a function. It is a write unless `effect` says `read`. */
export function defineOperator<
  const Name extends string,
  Input extends Schema | undefined = undefined,
  Output extends Schema | undefined = undefined,
  const Returned extends Frozen<Given<Output, unknown>> = Frozen<Given<Output, unknown>>,
>(
  definition: OperatorSettingsInput & {
    name: Name;
    description: string;
    /** Left out, the operator takes no arguments. Unknown fields are refused unless the schema allows them. */
    input?: Input;
    output?: Output;
    /** Returns plain data. Throw a `Rejection` to say that nothing was done. */
    run(input: Parsed<Input, JsonObject>, context: RunContext): Returned | Promise<Returned>;
  },
): Definition<Name, Given<Input, JsonObject>, Parsed<Output, Returned>> {
  return Object.assign({ [DEFINITION]: true }, definition);
}

export const isDefinition = (value: unknown): value is Definition => isObject(value) && DEFINITION in value;

function refusingUnknownFields(schema: JsonObject, validate: Validator): Validator {
  return (value) => {
    const unknown = unknownFields(schema, value);
    if (unknown.length === 0) return validate(value);
    // A library reports the same fields again, on their parent, when its own schema is strict.
    const isNew = ({ path, message }: { path: string; message: string }) =>
      !message.startsWith("Unrecognized key") && !unknown.some((issue) => issue.path === path);
    const join = (checked: Checked): Checked => ({ issues: [...unknown, ...(checked.issues ?? []).filter(isNew)] });
    const checked = validate(value);
    return checked instanceof Promise ? checked.then(join) : join(checked);
  };
}

/** Rejects with a `ConfigError` that names the operator and what is wrong with its definition. */
export async function toOperator(definition: Definition): Promise<Operator> {
  const { name, description, input, output, run, signature, ...rest } = definition;
  const invalid = (...messages: string[]) =>
    new ConfigError(messages.map((message): Problem => ({ path: [], message: `operator ${name}: ${message}` })));
  if (typeof name !== "string" || !name) throw invalid("`name` must be text");
  if (typeof description !== "string") throw invalid("`description` must say what it does");
  if (typeof run !== "function") throw invalid("`run` must be a function");

  const settings = operatorSettings.safeParse(rest);
  if (!settings.success) {
    const known = ["input", "output", ...Object.keys(operatorSettings.shape)];
    throw invalid(
      ...settings.error.issues.flatMap((issue) =>
        issue.code === "unrecognized_keys" && issue.path.length === 0
          ? issue.keys.map((key) => `unknown setting ${key}.${didYouMean(key.replace(/Schema$/, ""), known)}`)
          : `${issue.path.join(".")}: ${issue.message}`,
      ),
    );
  }

  const describe = async (schema: Schema | undefined, side: "input" | "output") => {
    if (isStandard(schema)) {
      return jsonSchemaOf(schema, side).catch((error) => Promise.reject(invalid(`${side}: ${messageOf(error)}`)));
    }
    if (isObject(schema) && Object.values(schema).some(isStandard)) {
      throw invalid(`\`${side}\` is an object of schemas; make it one schema, as with z.object({ ... })`);
    }
    return schema;
  };
  const repaired = repairContract({
    description,
    input: (await describe(input, "input")) ?? { type: "object", properties: {} },
    output: await describe(output, "output"),
  });
  if ("reason" in repaired) throw invalid(repaired.reason);
  const contract = { ...repaired.contract, input: closeSchema(repaired.contract.input) };

  return {
    name,
    contract,
    settings: settings.data,
    validateInput: refusingUnknownFields(
      contract.input,
      isStandard(input) ? standardValidator(input) : validatorFor(contract.input),
    ),
    ...(isStandard(output) && { validateOutput: standardValidator(output) }),
    run: async (value, context) => ({ data: (await definition.run(value as never, context)) ?? null }),
  };
}
