// CEL's syntax comes from cel-js, and becomes the small tree that the evaluator and the checker share. The library's
// own evaluator is not used: it keeps int and double apart, which JSON does not, and its `matches` can backtrack.

import { createRequire } from "node:module";
import type { ASTNode, Environment } from "@marcbachmann/cel-js";
import { messageOf } from "../failure.ts";
import { didYouMean } from "../names.ts";
import { FUNCTIONS, patternFor, TYPE_NAMES } from "./functions.ts";
import { fromInteger } from "./numbers.ts";

const LOOPS = ["map", "filter", "all", "exists", "exists_one"] as const;

/** `text` is the node as it was written, for messages. */
export type Node = { text: string } & (
  | { op: "literal"; value: unknown }
  | { op: "variable"; name: string }
  | { op: "local"; slot: number }
  | { op: "field"; of: Node; key: Node; optional: boolean }
  | { op: "has"; value: Node; orNull: boolean }
  | { op: "else"; value: Node; otherwise: Node }
  | { op: "list"; items: Node[] }
  | { op: "map"; entries: [Node, Node][] }
  | { op: "text"; parts: Node[] }
  | { op: "if"; test: Node; yes: Node; no: Node }
  | { op: "&&" | "||"; left: Node; right: Node }
  | { op: "call"; name: string; args: Node[] }
  | { op: "loop"; kind: (typeof LOOPS)[number]; over: Node; slot: number; only?: Node; body: Node }
  | { op: "bind"; slot: number; value: Node; body: Node }
);

export const literal = (value: unknown, text = String(value)): Node => ({ op: "literal", value, text });

export function childrenOf(node: Node): Node[] {
  if (node.op === "literal") return [];
  return Object.values(node)
    .flat(2)
    .filter((part): part is Node => typeof part === "object");
}

const CONSTANTS = [...Object.values(TYPE_NAMES), "int", "double"];
const MACROS = [...LOOPS, "has", "orValue", "hasValue"];
const PLAIN_PATH = /^\s*[A-Za-z_]\w*(\.[A-Za-z_]\w*)*\s*$/;

let cel: Environment | undefined;

function parseCel(source: string): ASTNode {
  cel ??= new (
    createRequire(import.meta.url)("@marcbachmann/cel-js") as typeof import("@marcbachmann/cel-js")
  ).Environment({ enableOptionalTypes: true, limits: { maxAstNodes: 2000 } });
  try {
    return cel.parse(source).ast;
  } catch (error) {
    const { range } = error as { range?: { start: number } };
    const [reason] = messageOf(error).split("\n");
    const hint = source.includes("${{")
      ? " Write this expression without ${{ }}."
      : /[^=!<>]=[^=]/.test(source)
        ? " To compare, write ==."
        : /\s(and|or|not)\s/i.test(` ${source}`)
          ? " For and, or and not, write &&, || and !."
          : "";
    throw new Error(`Cannot read \`${source}\`: ${reason}${range ? ` at character ${range.start + 1}` : ""}.${hint}`);
  }
}

/** Every link of a path, made optional. */
const lenient = (node: Node): Node => (node.op === "field" ? { ...node, of: lenient(node.of), optional: true } : node);

/** Throws for bad syntax, and for a variable or function that does not exist. */
export function parseExpression(source: string, variables: readonly string[]): Node {
  const [root = "", ...names] = source.trim().split(".");
  // Most expressions only name a field, and those need not wait for the library to load.
  if (PLAIN_PATH.test(source) && variables.includes(root)) {
    return names.reduce<Node>(
      (of, name) => ({ op: "field", of, key: literal(name), optional: false, text: `${of.text}.${name}` }),
      { op: "variable", name: root, text: root },
    );
  }

  function refuse(message: string): never {
    throw new Error(`Cannot use \`${source.trim()}\`: ${message}`);
  }

  function call(name: string, args: ASTNode[], text: string, locals: readonly string[]): Node {
    const sub = (ast: ASTNode) => convert(ast, locals);
    const [first, second, third, fourth] = args;
    if (name === "none" && first?.args === "optional" && !second) return literal(undefined, text);
    const loop = LOOPS.find((kind) => kind === name);
    const binds = name === "bind" && first?.args === "cel" && fourth;
    if (first && second?.op === "id" && third && (loop || binds)) {
      const inner = (ast: ASTNode) => convert(ast, [...locals, second.args]);
      const slot = locals.length;
      if (binds) return { op: "bind", slot, value: sub(third), body: inner(binds), text };
      if (loop && args.length <= (loop === "map" ? 4 : 3)) {
        const only = fourth && inner(third);
        return { op: "loop", kind: loop, over: sub(first), slot, only, body: inner(fourth ?? third), text };
      }
    }
    if (first && !second && (name === "has" || name === "hasValue")) {
      const value = lenient(sub(first));
      if (name === "has" && value.op !== "field") refuse("has() takes a field, as in has(input.note).");
      return { op: "has", value, orNull: name === "has", text };
    }
    if (first && second && !third && (name === "orValue" || name === "or")) {
      return { op: "else", value: lenient(sub(first)), otherwise: sub(second), text };
    }
    if (loop) refuse(`write ${name} as in list.${name}(x, ...).`);
    const overloads = FUNCTIONS.get(name);
    if (!overloads && !MACROS.includes(name)) {
      refuse(`there is no function ${name}.${didYouMean(name, [...FUNCTIONS.keys(), ...MACROS])}`);
    }
    if (!overloads?.some(({ takes }) => takes.length === args.length)) {
      refuse(`${name} has the wrong number of arguments.`);
    }
    if (name === "matches" && second?.op === "value" && typeof second.args === "string") {
      try {
        patternFor(second.args);
      } catch (error) {
        refuse(`${messageOf(error)}. Patterns are RE2, which has no lookaround or back references.`);
      }
    }
    return { op: "call", name, args: args.map(sub), text };
  }

  function convert(ast: ASTNode, locals: readonly string[]): Node {
    const text = source.slice(ast.start, ast.end);
    const sub = (child: ASTNode) => convert(child, locals);
    switch (ast.op) {
      case "value": {
        if (ast.args instanceof Uint8Array) refuse("JSON has no bytes.");
        const value = ast.args?.valueOf() ?? null;
        return typeof value === "string"
          ? literal(value, JSON.stringify(value))
          : literal(typeof value === "bigint" ? fromInteger(value) : value);
      }
      case "id": {
        const name = ast.args;
        if (locals.includes(name)) return { op: "local", slot: locals.lastIndexOf(name), text };
        if (variables.includes(name)) return { op: "variable", name, text };
        if (CONSTANTS.includes(name)) return literal(name);
        const known = [...variables, ...locals];
        return refuse(
          `${name} is not known here.${didYouMean(name, known) || ` Use ${known.join(", ")}, or quote text.`}`,
        );
      }
      case ".":
      case ".?":
      case "[]":
      case "[?]": {
        const [holder, key] = ast.args;
        const of = sub(holder);
        const optional = ast.op.includes("?") || (of.op === "field" && of.optional);
        return { op: "field", of, key: typeof key === "string" ? literal(key) : sub(key), optional, text };
      }
      case "list":
        return { op: "list", items: ast.args.map(sub), text };
      case "map":
        return { op: "map", entries: ast.args.map(([key, value]) => [sub(key), sub(value)]), text };
      case "?:":
        return { op: "if", test: sub(ast.args[0]), yes: sub(ast.args[1]), no: sub(ast.args[2]), text };
      case "&&":
      case "||":
        return { op: ast.op, left: sub(ast.args[0]), right: sub(ast.args[1]), text };
      case "!_":
      case "-_":
        if (ast.op === "-_" && ast.args.op === "value" && Number.isSafeInteger(Number(text)))
          return literal(Number(text) + 0);
        return call(ast.op.charAt(0), [ast.args], text, locals);
      case "call":
        return call(ast.args[0], ast.args[1], text, locals);
      case "rcall":
        return call(ast.args[0], [ast.args[1], ...ast.args[2]], text, locals);
      default:
        return call(ast.op, ast.args, text, locals);
    }
  }

  return convert(parseCel(source), []);
}
