// Schemas from zod, valibot, arktype and any other Standard Schema library. The library validates, so its defaults,
// conversions and refinements hold; its JSON Schema is what agents are shown.

import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import type { JsonObject } from "../json.ts";
import type { Checked, Issue, Validator } from "../operator.ts";
import { MOST_ISSUES } from "./explain.ts";
import { fieldPath } from "./schema.ts";

export const isStandard = (schema: unknown): schema is StandardSchemaV1 =>
  typeof (schema as Partial<StandardSchemaV1> | undefined)?.["~standard"]?.validate === "function";

const target = "draft-2020-12";

/** A refinement or a conversion that JSON Schema cannot express is left out of it, and still enforced. */
const LENIENT: Record<string, JsonObject> = {
  zod: { unrepresentable: "any" },
  arktype: { fallback: ({ base }: { base: unknown }) => base },
};

async function fromValibot(schema: StandardSchemaV1, side: "input" | "output"): Promise<object> {
  const { toJsonSchema } = await import("@valibot/to-json-schema").catch(() => {
    throw new Error("a valibot schema needs its converter: npm install @valibot/to-json-schema");
  });
  return toJsonSchema(schema as Parameters<typeof toJsonSchema>[0], {
    target,
    typeMode: side,
    errorMode: "ignore",
    overrideSchema: ({ valibotSchema, jsonSchema }) =>
      valibotSchema.type === "loose_object" ? { ...jsonSchema, additionalProperties: true } : undefined,
  });
}

export async function jsonSchemaOf(schema: StandardSchemaV1, side: "input" | "output"): Promise<JsonObject> {
  const { vendor, jsonSchema } = schema["~standard"] as StandardSchemaV1.Props & Partial<StandardJSONSchemaV1.Props>;
  let converted: object;
  if (vendor === "valibot" && "kind" in schema) converted = await fromValibot(schema, side);
  else if (jsonSchema) converted = jsonSchema[side]({ target, libraryOptions: LENIENT[vendor] });
  else if ("_zod" in schema) {
    const { toJSONSchema } = await import("zod");
    converted = toJSONSchema(schema as never, { target, io: side, ...LENIENT.zod });
  } else {
    const fix = vendor === "zod" ? "Use zod 4" : "Use one that implements Standard JSON Schema";
    throw new Error(`this ${vendor} schema cannot describe itself as JSON Schema. ${fix}, or plain JSON Schema`);
  }
  const { $schema, ...rest } = converted as JsonObject;
  return rest;
}

/** Valibot and arktype end their messages with the value, which may be long or secret. */
const ECHO = /(?: but received |: Received | \(was ).*$/s;

function toIssue(issue: StandardSchemaV1.Issue & { problem?: string }): Issue {
  let path = "";
  for (const part of issue.path ?? []) {
    const key = typeof part === "object" ? part.key : part;
    path = fieldPath(path, typeof key === "number" ? key : String(key));
  }
  const message = (issue.problem ?? issue.message)
    .replace(/^Invalid input: (expected \w+), received undefined$/, "required ($1)")
    .replace(/^Invalid key: Expected ".*" but received undefined$/, "required")
    .replace(ECHO, "")
    .replace(/^Invalid \w+: [eE]xpected/, "expected");
  return { path, message: message.slice(0, 300) };
}

function toChecked(result: StandardSchemaV1.Result<unknown>): Checked {
  return result.issues ? { issues: Array.from(result.issues).slice(0, MOST_ISSUES).map(toIssue) } : result;
}

export function standardValidator(schema: StandardSchemaV1): Validator {
  const standard = schema["~standard"];
  return (value) => {
    const result = standard.validate(value);
    return result instanceof Promise ? result.then(toChecked) : toChecked(result);
  };
}
