// A JSON Schema as a flat list of fields, for the contract's table and for the form. What a form cannot take apart,
// such as a list or a choice of shapes, is one field that holds JSON.

import { listOf, propertiesOf, resolvePointer, typesOf } from "../../src/core/contract/schema.ts";
import { isObject, type JsonObject, markExact, parseJson, stringifyJson } from "../../src/core/json.ts";

export interface Field {
  path: string[];
  /** For a person, such as `string or null`. */
  type: string;
  required: boolean;
  description: string | undefined;
  /** Whether what is typed is the value itself. Otherwise it is JSON. */
  isText: boolean;
  /** The JSON of each value that it may have, where there are few. */
  choices: string[] | undefined;
  fallback: string | undefined;
}

const DEEPEST = 3;
const MOST_FIELDS = 200;

export function fieldsOf(root: JsonObject): Field[] {
  const fields: Field[] = [];
  const resolved = (schema: unknown): JsonObject => {
    if (!isObject(schema)) return {};
    const target = typeof schema.$ref === "string" ? resolvePointer(root, schema.$ref) : undefined;
    return isObject(target) ? { ...target, ...schema } : schema;
  };
  const walk = (parent: JsonObject, above: string[], needed: boolean) => {
    for (const [name, schema] of Object.entries(propertiesOf(parent))) {
      if (fields.length >= MOST_FIELDS) return;
      const node = resolved(schema);
      const path = [...above, name];
      const required = needed && listOf(parent.required).includes(name);
      if (path.length < DEEPEST && Object.keys(propertiesOf(node)).length > 0) {
        walk(node, path, required);
        continue;
      }
      const shapes = [node, ...listOf(node.anyOf ?? node.oneOf).map(resolved)];
      const types = [...new Set(shapes.flatMap(typesOf))];
      const only = types.filter((type) => type !== "null").join();
      const values = Array.isArray(node.enum) ? node.enum : only === "boolean" ? [true, false] : undefined;
      fields.push({
        path,
        required,
        type: types.join(" or ") || "any",
        description: typeof node.description === "string" ? node.description : undefined,
        isText: only === "string" && !values,
        choices: values?.map((value) => stringifyJson(value)),
        fallback: node.default === undefined ? undefined : stringifyJson(node.default),
      });
    }
  };
  walk(resolved(root), [], true);
  return fields;
}

/** The input that a filled form stands for. Empty fields are left out. */
export function inputOf(fields: Field[], typed: Record<number, string>): JsonObject {
  const input: JsonObject = Object.create(null);
  for (const [at, { path, isText }] of fields.entries()) {
    const text = typed[at];
    if (!text || (!isText && !text.trim())) continue;
    let holder = input;
    for (const name of path.slice(0, -1)) {
      holder[name] ??= Object.create(null);
      holder = holder[name] as JsonObject;
    }
    const name = path.at(-1) ?? "";
    try {
      holder[name] = isText ? text : parseJson(text);
    } catch {
      throw new Error(`${path.join(".")} takes JSON, such as 12.5, "text" or [1, 2], and ${text} is not that.`);
    }
    if (!isText && typeof holder[name] === "string" && !text.includes('"')) markExact(holder, name);
  }
  return input;
}
