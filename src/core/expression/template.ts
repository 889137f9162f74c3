// A template is JSON with `${{ }}` in its strings. A string that is one expression keeps that expression's type, and
// any other is text. It becomes the same tree as an expression, so one evaluator and one checker serve both.

import { isObject } from "../json.ts";
import { literal, type Node, parseExpression } from "./parse.ts";
import { keysOf, read } from "./values.ts";

/** Where the expression that starts at `from` ends. Braces of its own maps and strings do not end it. */
function closing(text: string, from: number): number {
  const token = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[{}]/g;
  token.lastIndex = from;
  let depth = 0;
  for (let found = token.exec(text); found; found = token.exec(text)) {
    if (depth === 0 && text.startsWith("}}", found.index)) return found.index;
    if (found[0] === "{") depth++;
    else if (found[0] === "}") depth--;
  }
  throw new Error(`Cannot read \`${text}\`: a \${{ has no closing }}.`);
}

function parseText(text: string, variables: readonly string[]): Node {
  const parts: Node[] = [];
  let copied = 0;
  for (let open = text.indexOf("${{"); open >= 0; open = text.indexOf("${{", copied)) {
    const close = closing(text, open + 3);
    const expression = parseExpression(text.slice(open + 3, close).trim(), variables);
    // YAML's block styles end a value with a newline, which should not turn a number into text.
    if (open === 0 && /^\n*$/.test(text.slice(close + 2))) return expression;
    parts.push(literal(text.slice(copied, open)), expression);
    copied = close + 2;
  }
  if (copied === 0) return literal(text, JSON.stringify(text));
  return { op: "text", parts: [...parts, literal(text.slice(copied))], text };
}

export function parseTemplate(value: unknown, variables: readonly string[]): Node {
  const part = (holder: object, key: string | number): Node => {
    const item = read(holder, key);
    const isExactNumber = typeof item === "object" && typeof Reflect.get(holder, key) === "string";
    return isExactNumber ? literal(item) : parseTemplate(item, variables);
  };
  if (typeof value === "string") return parseText(value, variables);
  if (Array.isArray(value)) return { op: "list", items: value.map((_, index) => part(value, index)), text: "the list" };
  if (!isObject(value)) return literal(value ?? null);
  return { op: "map", entries: keysOf(value).map((key) => [literal(key), part(value, key)]), text: "the object" };
}

/** A setting that is an expression. People who are used to templates wrap it in `${{ }}`, which means the same. */
export function parseSource(source: string, variables: readonly string[]): Node {
  return source.trimStart().startsWith("${{")
    ? parseText(source.trim(), variables)
    : parseExpression(source, variables);
}
