// Checks a config's shape, and says each mistake as its author would want to hear it.

import type * as z from "zod";
import { propertiesOf } from "../../core/contract/schema.ts";
import type { Problem } from "../../core/failure.ts";
import { isObject } from "../../core/json.ts";
import { didYouMean } from "../../core/names.ts";
import { configJsonSchema } from "./schema.ts";
import { KIND_KEYS } from "./source-kinds.ts";

type Issue = z.core.$ZodIssue;
type Path = Problem["path"];

const KINDS: Record<string, string> = {
  string: "text",
  array: "a list",
  object: "a map of settings",
  record: "a map",
  boolean: "true or false",
  int: "a whole number",
  number: "a number",
};
const kindOf = (value: unknown) =>
  value === null ? "empty" : (KINDS[Array.isArray(value) ? "array" : typeof value] ?? typeof value);

const valueAt = (root: unknown, path: Path) =>
  path.reduce<unknown>((value, key) => (value as Record<string, unknown> | undefined)?.[key], root);

/** The keys that are allowed at `path`, by any branch of a union. */
function keysAt(schema: unknown, path: Path): string[] {
  if (!isObject(schema)) return [];
  const branches = schema.anyOf ?? schema.oneOf ?? schema.allOf;
  if (Array.isArray(branches)) return [...new Set(branches.flatMap((branch) => keysAt(branch, path)))];
  const [key, ...rest] = path;
  const properties = propertiesOf(schema);
  if (key === undefined) return Object.keys(properties);
  return keysAt(typeof key === "number" ? schema.items : (properties[key] ?? schema.additionalProperties), rest);
}

/** How far a value is from a branch of a union: one of another type altogether is not what was meant. */
function distance(issues: readonly Issue[]): number {
  return issues.reduce((sum, issue) => {
    if (issue.code === "unrecognized_keys") return sum + issue.keys.length;
    return (
      sum + (issue.path.length === 0 && (issue.code === "invalid_type" || issue.code === "invalid_value") ? 1000 : 1)
    );
  }, 0);
}

function expectation(issue: Issue): string[] {
  if (issue.code === "invalid_value") return issue.values.map(String);
  if (issue.code === "invalid_union") return issue.errors.flatMap((branch) => branch.flatMap(expectation));
  return issue.code === "invalid_type" ? [KINDS[issue.expected] ?? issue.expected] : [];
}

function explain(issue: Issue, base: Path, raw: unknown, known: (path: Path) => string[]): Problem[] {
  const path = [...base, ...(issue.path as Path)];
  const value = valueAt(raw, path);
  const own = !issue.message.startsWith("Invalid");
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key) => {
      const keys = known(path).filter((other) => !issue.keys.includes(other));
      const move = key === "mcpServers" ? " Run `toolkernel init --from` on this file to convert it." : "";
      return {
        path: [...path, key],
        message: `unknown setting.${move || didYouMean(key, keys) || ` The settings here are ${keys.join(", ")}.`}`,
      };
    });
  }
  if (issue.code === "invalid_key") return issue.issues.map(({ message }) => ({ path, message }));
  if (issue.code === "invalid_union") {
    if (path.length === 2 && path[0] === "sources" && !(isObject(value) && KIND_KEYS.some((key) => key in value))) {
      const near = isObject(value)
        ? Object.keys(value)
            .map((key) => didYouMean(key, KIND_KEYS))
            .find(Boolean)
        : "";
      return [{ path, message: `a source needs one of ${KIND_KEYS.join(", ")}.${near ?? ""}` }];
    }
    const [nearest] = issue.errors.toSorted((a, b) => distance(a) - distance(b));
    if (nearest && distance(nearest) < 1000) return nearest.flatMap((inner) => explain(inner, path, raw, known));
  }
  const expected = [...new Set(expectation(issue))];
  if (own || expected.length === 0) return [{ path, message: issue.message }];
  if (value === undefined) return [{ path, message: `this is required: give ${expected.join(" or ")}.` }];
  const hint =
    typeof value === "string"
      ? expected.includes("a list")
        ? " Put it in [brackets]."
        : didYouMean(value, expected)
      : "";
  return [
    {
      path,
      message: `expected ${expected.join(" or ")}${issue.code === "invalid_value" ? "" : `, but it is ${kindOf(value)}`}.${hint}`,
    },
  ];
}

export function parseConfig<Config>(
  schema: z.ZodType<Config>,
  raw: unknown,
): { config: Config } | { problems: Problem[] } {
  const parsed = schema.safeParse(raw);
  if (parsed.success) return { config: parsed.data };
  const described = configJsonSchema(schema);
  return {
    problems: parsed.error.issues.flatMap((issue) => explain(issue, [], raw, (path) => keysAt(described, path))),
  };
}
