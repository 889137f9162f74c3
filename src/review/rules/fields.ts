// A schema as the flat list of fields that rules look through, each with whatever its author wrote about it, which
// in tools made from docstrings stands in the tool's description.

import { fieldPath, listOf, propertiesOf, resolvePointer, typesOf } from "../../core/contract/schema.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import type { Contract } from "../../core/operator.ts";
import { snakeCase } from "./vocabulary.ts";

export interface Field {
  /** From the schema's root, as `body.items[].sku`. */
  path: string;
  /** In snake case. */
  name: string;
  /** As it is written. */
  key: string;
  top: boolean;
  required: boolean;
  /** The schemas that it may take, with references followed and unions taken apart. */
  forms: JsonObject[];
  types: string[];
  /** What is said of it. */
  text: string;
}

const DEEPEST = 4;
/** More of a description than this is not searched for what it says of a field. */
export const LONGEST_READ = 10_000;

const known = new WeakMap<JsonObject, Map<JsonObject, JsonObject[]>>();

export function formsOf(root: JsonObject, schema: unknown, depth = 0): JsonObject[] {
  if (!isObject(schema)) return schema === true ? [{}] : [];
  const ofRoot = known.get(root) ?? new Map<JsonObject, JsonObject[]>();
  const forms = ofRoot.get(schema) ?? expand(root, schema, depth);
  known.set(root, ofRoot.set(schema, forms));
  return forms;
}

function expand(root: JsonObject, schema: JsonObject, depth: number): JsonObject[] {
  const { $ref, anyOf, oneOf, allOf, ...own } = schema;
  if (depth > DEEPEST) return [schema];
  const parts = [...(typeof $ref === "string" ? [resolvePointer(root, $ref)] : []), ...listOf(allOf)];
  const join = (base: JsonObject, more: JsonObject) => {
    const both = base.properties && more.properties && { properties: { ...propertiesOf(more), ...propertiesOf(base) } };
    return { ...more, ...base, ...(both as object) };
  };
  const branches = [...listOf(anyOf), ...listOf(oneOf)].flatMap((branch) => formsOf(root, branch, depth + 1));
  return [...parts.map((part) => formsOf(root, part, depth + 1)), branches]
    .filter((choices) => choices.length > 0)
    .reduce((bases, choices) => bases.flatMap((base) => choices.map((form) => join(base, form))).slice(0, 32), [own]);
}

/** The entry for a field in a docstring: its line, and the lines under it that are indented further. */
function entryFor(description: string, key: string): string {
  if (!description.includes(key)) return "";
  const lines = description.split("\n");
  const opens = (line: string) => {
    const text = line.replace(/^[\s*`'"•-]*(?::param\s+)?/, "");
    return text.startsWith(key) && /^[*`'"]*\s*[:：(（–-]/.test(text.slice(key.length));
  };
  const start = lines.findIndex(opens);
  if (start < 0) return "";
  const indent = (line = "") => line.search(/\S/);
  const end = lines.findIndex((line, at) => at > start && indent(line) <= indent(lines[start]));
  const entry = lines.slice(start, end < 0 ? undefined : end).join("\n");
  return entry.slice(entry.indexOf(key) + key.length).replace(/^[*`'"]*\s*(?:\([^)]*\))?\s*[:：–-]?\s*/, "");
}

function collect(root: JsonObject, description: string, deepest = DEEPEST): Field[] {
  const fields = new Map<string, Field>();
  const visited = new Set<unknown>();
  const visit = (form: JsonObject, parent: string, depth: number) => {
    if (depth > deepest) return;
    for (const item of formsOf(root, form.items)) visit(item, `${parent}[]`, depth + 1);
    if (!form.properties || visited.has(form.properties)) return;
    visited.add(form.properties);
    for (const [key, schema] of Object.entries(propertiesOf(form))) {
      const path = fieldPath(parent, key);
      const forms = formsOf(root, schema).filter((each) => each.type !== "null");
      if (fields.has(path) || forms.length === 0) continue;
      const written = new Set([...forms.map((each) => each.description), entryFor(description, key)]);
      fields.set(path, {
        path,
        key,
        name: snakeCase(key),
        top: depth === 0,
        required: listOf(form.required).includes(key),
        forms,
        types: forms.flatMap(typesOf),
        text: [...written].filter(Boolean).join("\n").slice(0, 2000),
      });
      for (const each of forms) visit(each, path, depth + 1);
    }
  };
  for (const form of formsOf(root, root)) visit(form, "", 0);
  return [...fields.values()];
}

const inputs = new WeakMap<Contract, Field[]>();

export function inputFields(contract: Contract): Field[] {
  const fields = inputs.get(contract) ?? collect(contract.input, contract.description.slice(0, LONGEST_READ));
  inputs.set(contract, fields);
  return fields;
}

/** The fields at the top of its result. */
export function outputFields({ output }: Contract): Field[] {
  return output ? collect(output, "", 0) : [];
}

export const hasKeyword = (field: Field, ...keywords: string[]) =>
  field.forms.some((form) => keywords.some((keyword) => form[keyword] !== undefined));
