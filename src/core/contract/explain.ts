// Words for what a validator found, written for a model that must mend its call: the field, and what was expected
// there. The value itself is never repeated, since it may be long or secret; only its type is named.

import type { ErrorObject } from "ajv";
import { isObject, type JsonObject } from "../json.ts";
import { didYouMean } from "../names.ts";
import type { Issue } from "../operator.ts";
import { cut, withArticle } from "../text/phrases.ts";
import type { Fault } from "./compile.ts";
import { FORMATS } from "./formats.ts";
import { fieldPath, listOf, propertiesOf, typesOf, unescapePointer } from "./schema.ts";

interface Found extends Issue {
  /** The types or constants that would have done, when that is all that is wrong. */
  choices?: string[];
  got?: string;
  /** It missed a constant, which in a union is how a branch is told from the others. */
  tag?: true;
}

export const MOST_ISSUES = 20;

const show = (value: unknown) => cut(JSON.stringify(value), 60);
const aType = (type: string) => (type === "null" ? type : withArticle(type));
const count = (amount: number, what: string) => `${amount} ${what}${amount === 1 ? "" : "s"}`;

function listed(items: string[], last: string): string {
  if (items.length > 12) return `${items.slice(0, 10).join(", ")} ${last} ${items.length - 10} more`;
  return items.length < 2 ? items.join("") : `${items.slice(0, -1).join(", ")} ${last} ${items.at(-1)}`;
}

function kindOf(value: unknown): string {
  if (value === undefined) return "nothing";
  if (typeof value === "number" && !Number.isFinite(value)) return String(value);
  return aType(value === null ? "null" : Array.isArray(value) ? "array" : typeof value);
}

function choice(path: string, choices: string[], got?: string): Found {
  return { path, choices, got, message: `expected ${listed(choices, "or")}${got ? `, got ${got}` : ""}` };
}

export function unknownField(parent: string, name: string, known: string[]): Issue {
  const names = known.map((field) => cut(field, 60));
  const others = names.length === 0 ? "" : ` The fields are ${listed(names, "and")}.`;
  return { path: fieldPath(parent, name), message: `unknown field.${didYouMean(name, names) || others}` };
}

function missing(parent: string, name: string, holder: JsonObject): Issue {
  const field = propertiesOf(holder)[name];
  const wanted = isObject(field) ? (field.enum ? listOf(field.enum).map(show) : typesOf(field).map(aType)) : [];
  return { path: fieldPath(parent, name), message: `required${wanted.length ? ` (${listed(wanted, "or")})` : ""}` };
}

const COMPARISONS: Record<string, string> = { ">=": "at least", "<=": "at most", ">": "more than", "<": "less than" };
const UNITS: Record<string, string> = { Length: "character", Items: "item", Properties: "field" };

function expectation({ keyword, params }: ErrorObject): string {
  if (params.comparison) return `expected ${COMPARISONS[params.comparison]} ${params.limit}`;
  if (params.limit !== undefined) {
    const unit = UNITS[keyword.slice(3)] ?? "item";
    return `expected at ${keyword.startsWith("min") ? "least" : "most"} ${count(params.limit, unit)}`;
  }
  switch (keyword) {
    case "pattern":
      return `expected text that matches ${cut(params.pattern, 120)}`;
    case "format":
      return `expected the ${params.format} format, such as ${FORMATS[params.format]?.example}`;
    case "contains": {
      const most = params.maxContains === undefined ? "" : ` and at most ${params.maxContains}`;
      return `expected at least ${count(params.minContains, "item")}${most} of the kind that \`contains\` describes`;
    }
    case "anyOf":
    case "oneOf":
      return params.passingSchemas ? AMBIGUOUS : "fits none of the allowed forms";
    default:
      return "not allowed here";
  }
}

const AMBIGUOUS = "fits more than one of the allowed forms, and must fit exactly one";

/** Explains a union by the branch that the caller most likely meant. */
function explainUnion(branches: Found[][], path: string): Found[] {
  const merge = (misses: Found[], at: string) =>
    choice(at, [...new Set(misses.flatMap((miss) => miss.choices ?? []))], misses.find((miss) => miss.got)?.got);
  const wrongKind = (branch: Found[]) => branch.find((found) => found.path === path && found.choices);
  const sameKind = branches.filter((branch) => !wrongKind(branch));
  if (sameKind.length === 0) {
    const misses = branches.flatMap((branch) => branch.findLast((found) => found.path === path && found.choices) ?? []);
    const merged = merge(misses, path);
    return [misses.every((miss) => miss.got) ? merged : choice(path, merged.choices ?? [])];
  }
  const tags = sameKind.map((branch) => branch.find((found) => found.tag));
  const [tag] = tags;
  if (tag && tags.length > 1 && tags.every((other) => other?.path === tag.path)) {
    return [merge(tags as Found[], tag.path)];
  }
  const tagged = sameKind.filter((_, index) => !tags[index]);
  const likely = (tagged.length > 0 ? tagged : sameKind).toSorted((a, b) => a.length - b.length);
  const best = likely.filter((branch) => branch.length === likely[0]?.length);
  const ways = [...new Set(best.map((branch) => cut(describeIssues(branch.slice(0, 2)), 160)))];
  if (ways.length === 1) return best[0] ?? [];
  return [{ path, message: `fits none of the allowed forms. Mend one of: (${ways.slice(0, 4).join(") or (")})` }];
}

function explainFault(fault: Fault, value: unknown, path: string, budget: Budget): Found[] {
  switch (fault.kind) {
    case "ref":
      return explainAll(fault.errors, value, path, budget);
    case "union":
      return explainUnion(
        fault.branches.map((errors) => explainAll(errors, value, path, budget)),
        path,
      );
    case "ambiguous":
      return [{ path, message: AMBIGUOUS }];
    case "repeat":
      return [{ path, message: `expected no repeats, but items ${fault.first} and ${fault.second} are equal` }];
    case "multiple":
      return [{ path, message: `expected a multiple of ${fault.of}` }];
  }
}

function explainOne(error: ErrorObject, path: string, budget: Budget): Found[] {
  const { keyword, params, data, parentSchema = {} } = error;
  if (params.fault) return explainFault(params.fault, data, path, budget);
  if (params.missingProperty !== undefined) return [missing(path, params.missingProperty, parentSchema)];
  const extra = params.additionalProperty ?? params.unevaluatedProperty;
  if (extra !== undefined) return [unknownField(path, extra, Object.keys(propertiesOf(parentSchema)))];
  if (keyword === "propertyNames")
    return [{ path: fieldPath(path, params.propertyName), message: "not an allowed name" }];
  if (keyword === "type") return [choice(path, typesOf(parentSchema).map(aType), kindOf(data))];
  if (keyword !== "enum" && keyword !== "const") return [{ path, message: expectation(error) }];
  const allowed: unknown[] = params.allowedValues ?? [params.allowedValue];
  const found = choice(path, allowed.map(show));
  if (allowed.length === 1) found.tag = true;
  if (allowed.length > 12 && typeof data === "string") {
    found.message += `.${didYouMean(data, allowed.map(String))}`;
  }
  return [found];
}

/** How many more errors may be looked into: unions inside unions can hold a great many. */
interface Budget {
  left: number;
}

function explainAll(errors: ErrorObject[], value: unknown, base: string, budget: Budget): Found[] {
  const found = new Map<string, Found>();
  for (const error of errors) {
    if (found.size >= MOST_ISSUES) break;
    // These only repeat, or are parts of, another error in the list.
    if (error.keyword === "if" || error.propertyName !== undefined) continue;
    if (/\/(anyOf|oneOf)\/\d+\/|\/contains\//.test(error.schemaPath) && errors.some((outer) => holds(outer, error))) {
      continue;
    }
    if (budget.left-- < 0) return [{ path: base, message: "fits none of the allowed forms" }];
    let path = base;
    let at = value;
    for (const key of error.instancePath.split("/").slice(1).map(unescapePointer)) {
      path = fieldPath(path, Array.isArray(at) ? Number(key) : key);
      at = (at as JsonObject)[key];
    }
    for (const issue of explainOne(error, path, budget)) found.set(`${issue.path} ${issue.message}`, issue);
  }
  return found.size > 0 ? [...found.values()] : [{ path: base, message: "does not fit the schema" }];
}

const holds = (outer: ErrorObject, inner: ErrorObject) => inner.schemaPath.startsWith(`${outer.schemaPath}/`);

export function explain(errors: ErrorObject[], value: unknown): Issue[] {
  return explainAll(errors, value, "", { left: 5000 })
    .slice(0, MOST_ISSUES)
    .map(({ path, message }) => ({ path, message }));
}

/** The first few issues on one line, with no full stop at its end. */
export function describeIssues(issues: Issue[]): string {
  const shown = issues.slice(0, 5).map(({ path, message }) => `${path && `${path}: `}${message.replace(/\.$/, "")}`);
  const more = issues.length - shown.length;
  return shown.join("; ") + (more > 0 ? `; and ${issues.length < MOST_ISSUES ? `${more} ` : ""}more` : "");
}
