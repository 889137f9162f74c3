// A misspelt path in `mask` or `omit` hides nothing, and nothing else would show it. Results may hold more than their
// schema says, so a field that is not declared is a mistake only when one that is declared is spelt almost the same.

import { isObject } from "../../core/json.ts";
import { didYouMean } from "../../core/names.ts";
import type { Contract } from "../../core/operator.ts";

/** Shorter names are near one another by chance. */
const SHORTEST_JUDGED = 5;

function fieldNames(schema: unknown, names = new Set<string>()): Set<string> {
  if (typeof schema !== "object" || schema === null) return names;
  if (isObject(schema) && isObject(schema.properties))
    for (const name of Object.keys(schema.properties)) names.add(name);
  for (const part of Object.values(schema)) fieldNames(part, names);
  return names;
}

export function misspeltFields(paths: readonly string[], { input, output }: Contract): string[] {
  const declared = fieldNames([input, output]);
  return paths.flatMap((path) => {
    const field = path.split(".").at(-1)?.replace(/\[.*/, "") ?? "";
    const sameLength = [...declared].filter((name) => Math.abs(name.length - field.length) <= 1);
    const hint = field.length >= SHORTEST_JUDGED && !declared.has(field) && didYouMean(field, sameLength);
    return hint ? `there is no field named ${field}, so nothing would be hidden.${hint}` : [];
  });
}
