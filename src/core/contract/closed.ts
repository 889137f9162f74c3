// A code operator refuses fields that its schema does not name. Schema libraries drop or pass such fields by
// default, and then a misspelt `dry_run` is a real run.

import { isObject, type JsonObject } from "../json.ts";
import type { Issue } from "../operator.ts";
import { MOST_ISSUES, unknownField } from "./explain.ts";
import { fieldPath, listOf, mapSubschemas, propertiesOf, resolvePointer, someSchema, typesOf } from "./schema.ts";

/** What a node says of the fields that it does not name. */
const othersOf = (node: JsonObject) => node.additionalProperties ?? node.unevaluatedProperties;

/** The schema saying so itself, for callers to read; unchanged when its objects are put together from parts. */
export function closeSchema(schema: JsonObject): JsonObject {
  const joinsParts = (node: JsonObject) =>
    Boolean(node.allOf ?? node.if ?? node.not ?? node.contains ?? node.dependentSchemas ?? node.dependencies) ||
    Boolean(node.properties && (node.anyOf ?? node.oneOf ?? node.$ref));
  const close = (original: JsonObject): JsonObject => {
    const node = mapSubschemas(original, close);
    return node.properties && othersOf(node) === undefined ? { ...node, additionalProperties: false } : node;
  };
  return someSchema(schema, joinsParts) ? schema : close(schema);
}

/** Whether a branch of a union is plainly not the one that `value` takes. */
function rulesOut(node: JsonObject, value: object): boolean {
  const types = typesOf(node);
  if (types.length > 0 && !types.includes(Array.isArray(value) ? "array" : "object")) return true;
  if (node.const !== undefined ? typeof node.const !== "object" : node.enum && !listOf(node.enum).some(isObject)) {
    return true;
  }
  if (!isObject(value)) return false;
  if (listOf(node.required).some((name) => value[name as string] === undefined)) return true;
  return Object.entries(propertiesOf(node)).some(([name, field]) => {
    const allowed = isObject(field) && ("const" in field ? [field.const] : field.enum);
    const given = value[name];
    return Array.isArray(allowed) && given !== undefined && typeof given !== "object" && !allowed.includes(given);
  });
}

/** Finds the fields, at any depth, that no part of `root` that applies to them names or allows. */
export function unknownFields(root: JsonObject, input: unknown): Issue[] {
  const issues: Issue[] = [];

  function gather(schema: unknown, value: object, parts: JsonObject[]): JsonObject[] {
    if (!isObject(schema) || parts.includes(schema)) return parts;
    parts.push(schema);
    if (typeof schema.$ref === "string") gather(resolvePointer(root, schema.$ref), value, parts);
    if (!(schema.allOf ?? schema.anyOf ?? schema.oneOf ?? schema.if ?? schema.dependentSchemas)) return parts;
    const conditional = [schema.then, schema.else, ...Object.values(schema.dependentSchemas ?? {})];
    for (const part of [...listOf(schema.allOf), ...conditional]) gather(part, value, parts);
    const branches = [...listOf(schema.anyOf), ...listOf(schema.oneOf)].filter(isObject);
    const possible = branches.filter((branch) => {
      const target = typeof branch.$ref === "string" ? resolvePointer(root, branch.$ref) : branch;
      return !isObject(target) || !rulesOut(target, value);
    });
    for (const branch of possible.length > 0 ? possible : branches) {
      // A branch that names no fields, such as a free-form object, takes any.
      const free =
        possible.length > 0 && !branch.properties && (branch.type === "object" || !Object.keys(branch).length);
      gather(free && !schema.properties ? { additionalProperties: true, ...branch } : branch, value, parts);
    }
    return parts;
  }

  function visit(schemas: unknown[], value: object, path: () => string): void {
    const parts: JsonObject[] = [];
    for (const schema of schemas) gather(schema, value, parts);
    if (parts.length === 0) return;
    if (Array.isArray(value)) {
      for (const [index, item] of value.entries()) {
        if (typeof item !== "object" || item === null) continue;
        const forItem = (part: JsonObject) => listOf(part.prefixItems ?? part.items)[index] ?? part.items;
        visit(parts.map(forItem), item, () => fieldPath(path(), index));
      }
      return;
    }
    const closed = parts.some((part) => part.properties) && !parts.some((part) => othersOf(part));
    for (const name of Object.keys(value)) {
      const item = (value as JsonObject)[name];
      if (item === undefined) continue;
      const fields: unknown[] = [];
      for (const part of parts) {
        if (part.properties && Object.hasOwn(part.properties, name)) fields.push(propertiesOf(part)[name]);
        else if (part.patternProperties) {
          const patterns = Object.entries(part.patternProperties);
          fields.push(...patterns.filter(([pattern]) => new RegExp(pattern).test(name)).map(([, field]) => field));
        }
      }
      if (fields.length === 0 && closed) {
        if (issues.length >= MOST_ISSUES) return;
        issues.push(unknownField(path(), name, [...new Set(parts.flatMap((part) => Object.keys(propertiesOf(part))))]));
      } else if (typeof item === "object" && item !== null) {
        visit(fields.length > 0 ? fields : parts.map(othersOf), item, () => fieldPath(path(), name));
      }
    }
  }

  if (typeof input === "object" && input !== null) visit([root], input, () => "");
  return issues;
}
