// Turns a parsed expression into closures, once, so that evaluating it costs little more than the same JavaScript.
// Errors name the expression and the kinds of its values, never the values, which may be masked or secret.

import { messageOf } from "../failure.ts";
import { type JsonObject, stringifyJson } from "../json.ts";
import { FUNCTIONS } from "./functions.ts";
import type { Node } from "./parse.ts";
import { parseSource, parseTemplate } from "./template.ts";
import { aKind, forgetLists, itemsOf, keysOf, kindOf, listOf, read, toJson, toText, write } from "./values.ts";

export interface Expression {
  source: string;
  /** Gives plain JSON, which may share parts with `scope`. Throws when it cannot be evaluated. */
  evaluate(scope: Record<string, unknown>): unknown;
}

type Run = (scope: JsonObject, locals: unknown[]) => unknown;

function wrong(node: Node, value: unknown, wanted: string): never {
  throw new Error(
    value === undefined ? `${node.text} is missing` : `${node.text} is ${aKind(kindOf(value))}, not ${wanted}`,
  );
}

function compile(root: Node, optional: ReadonlySet<Node> | undefined): Run {
  const present = (node: Node): Run => {
    const run = build(node);
    return (scope, locals) => {
      const value = run(scope, locals);
      return value === undefined ? wrong(node, value, "") : value;
    };
  };

  const test = (node: Node) => {
    const run = build(node);
    return (scope: JsonObject, locals: unknown[]): boolean => {
      const value = run(scope, locals);
      return typeof value === "boolean" ? value : wrong(node, value, "true or false");
    };
  };

  function field(node: Node & { op: "field" }): Run {
    const [of, keyOf] = [build(node.of), present(node.key)];
    const lenient = node.optional || optional?.has(node);
    return (scope, locals) => {
      const holder = of(scope, locals);
      if (holder === undefined || (holder === null && lenient)) return undefined;
      const key = keyOf(scope, locals);
      const kind = kindOf(key);
      if (kind !== "string" && kind !== "number") wrong(node.key, key, "a name or an index");
      const wanted = kind === "string" ? "object" : "array";
      const held = kindOf(holder);
      if (held !== wanted && held !== "object") wrong(node.of, holder, aKind(wanted));
      const value = read(holder as object, typeof key === "number" ? key : String(key));
      if (value !== undefined || lenient) return value;
      const length = Array.isArray(holder) ? `: the list has ${holder.length} items` : "";
      throw new Error(`${node.text} is missing${length}`);
    };
  }

  function call(node: Node & { op: "call" }): Run {
    const args = node.args.map(present);
    const overloads = FUNCTIONS.get(node.name)?.filter(({ takes }) => takes.length === args.length) ?? [];
    return (scope, locals) => {
      const values = args.map((arg) => arg(scope, locals));
      const overload = overloads.find(({ takes }) =>
        takes.every((kind, index) => kind === "any" || kind === kindOf(values[index])),
      );
      if (!overload) {
        throw new Error(`${node.text}: ${node.name} cannot take ${values.map(kindOf).map(aKind).join(" and ")}`);
      }
      try {
        return overload.run(...(values as never[]));
      } catch (error) {
        throw new Error(`${node.text}: ${error instanceof SyntaxError ? "the text is not JSON" : messageOf(error)}`);
      }
    };
  }

  function loop(node: Node & { op: "loop" }): Run {
    const over = build(node.over);
    const only = node.only && test(node.only);
    const body = node.kind === "map" ? present(node.body) : test(node.body);
    return (scope, locals) => {
      const source = over(scope, locals);
      const items = Array.isArray(source)
        ? itemsOf(source)
        : kindOf(source) === "object"
          ? keysOf(source as JsonObject)
          : wrong(node.over, source, "a list");
      const each = (run: Run) => (item: unknown) => {
        locals[node.slot] = item;
        return run(scope, locals);
      };
      switch (node.kind) {
        case "map":
          return listOf((only ? items.filter(each(only)) : items).map(each(body)));
        case "filter":
          return listOf(items.filter(each(body)));
        case "exists_one":
          return items.filter(each(body)).length === 1;
        default:
          return decide(items, each(body), node.kind === "exists");
      }
    };
  }

  function build(node: Node): Run {
    switch (node.op) {
      case "literal":
        return () => node.value;
      case "variable":
        return (scope) => {
          const value = read(scope, node.name);
          return value === undefined ? null : value;
        };
      case "local":
        return (_, locals) => locals[node.slot];
      case "field":
        return field(node);
      case "call":
        return call(node);
      case "loop":
        return loop(node);
      case "has": {
        const run = build(node.value);
        return (scope, locals) => {
          const value = run(scope, locals);
          return value !== undefined && (node.orNull || value !== null);
        };
      }
      case "else": {
        const [value, otherwise] = [build(node.value), build(node.otherwise)];
        return (scope, locals) => value(scope, locals) ?? otherwise(scope, locals);
      }
      case "list": {
        const items = node.items.map(present);
        return (scope, locals) => listOf(items.map((item) => item(scope, locals)));
      }
      case "map": {
        const entries = node.entries.map(([key, value]) => [present(key), build(value)] as const);
        return (scope, locals) => {
          const object = {};
          for (const [key, run] of entries) {
            const value = run(scope, locals);
            if (value !== undefined) write(object, toText(key(scope, locals)), value);
          }
          return object;
        };
      }
      case "text": {
        const parts = node.parts.map((part) => [part, present(part)] as const);
        return (scope, locals) => {
          let text = "";
          for (const [part, run] of parts) text += toText(run(scope, locals) ?? wrong(part, null, "text"));
          return text;
        };
      }
      case "if": {
        const [holds, yes, no] = [test(node.test), build(node.yes), build(node.no)];
        return (scope, locals) => (holds(scope, locals) ? yes : no)(scope, locals);
      }
      case "&&":
      case "||": {
        const sides = [test(node.left), test(node.right)];
        return (scope, locals) => decide(sides, (side) => side(scope, locals), node.op === "||");
      }
      case "bind": {
        const [value, body] = [present(node.value), build(node.body)];
        return (scope, locals) => {
          locals[node.slot] = value(scope, locals);
          return body(scope, locals);
        };
      }
    }
  }

  return build(root);
}

/** CEL's logic: one `decisive` answer settles it, even where another part cannot be evaluated. */
function decide<Part>(parts: readonly Part[], answer: (part: Part) => unknown, decisive: boolean): boolean {
  let failure: unknown;
  for (const part of parts) {
    try {
      if (answer(part) === decisive) return decisive;
    } catch (error) {
      failure ??= error;
    }
  }
  if (failure) throw failure;
  return !decisive;
}

/** The fields in `optional` read as if written with `.?`. The result is undefined when it is absent. */
export function compileNode(node: Node, optional?: ReadonlySet<Node>): Expression["evaluate"] {
  const run = compile(node, optional);
  return (scope) => {
    try {
      return toJson(run(scope, []));
    } finally {
      forgetLists();
    }
  };
}

function expressionOf(source: string, node: Node): Expression {
  const evaluate = compileNode(node);
  return {
    source,
    evaluate(scope) {
      const value = evaluate(scope);
      return value === undefined ? wrong(node, value, "") : value;
    },
  };
}

/** Throws when `source` is not CEL or uses a name outside `variables`. It may be wrapped in `${{ }}`. */
export function compileExpression(source: string, variables: readonly string[]): Expression {
  return expressionOf(source, parseSource(source, variables));
}

/** Any JSON, with `${{ }}` in its strings. Throws as `compileExpression` does. */
export function compileTemplate(value: unknown, variables: readonly string[]): Expression {
  return expressionOf(typeof value === "string" ? value : stringifyJson(value), parseTemplate(value, variables));
}
