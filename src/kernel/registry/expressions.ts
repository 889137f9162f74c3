// The expressions in an operator's settings, compiled once. One that does not compile is a load problem; should
// the operator be called all the same, evaluating it throws, and the call is refused.

import { compileExpression, compileTemplate, type Expression } from "../../core/expression/compile.ts";
import { messageOf } from "../../core/failure.ts";
import type { OperatorSettings } from "../../core/settings.ts";
import { keyingOf } from "../../core/settings.ts";
import { toAmount } from "../state/amounts.ts";

export interface Written {
  path: [keyof OperatorSettings, ...string[]];
  source: unknown;
  variables: readonly string[];
  /** Why it does not compile. */
  fault?: string;
}

export interface Cost {
  unit: string;
  estimate: Expression;
  actual: Expression | undefined;
}

/** What a call really cost in one unit. Undefined where nothing says, or its result does not. */
export function actualOf({ actual }: Cost, input: unknown, result: unknown): bigint | undefined {
  try {
    return toAmount(actual?.evaluate({ input, result }));
  } catch {
    return undefined;
  }
}

/** Text is an expression; anything else is JSON whose strings may hold `${{ }}`. */
export function compileSetting(source: unknown, variables: readonly string[]): Expression & { fault?: string } {
  try {
    return typeof source === "string" ? compileExpression(source, variables) : compileTemplate(source, variables);
  } catch (error) {
    return {
      source: String(source),
      fault: messageOf(error),
      evaluate() {
        throw error;
      },
    };
  }
}

export function compileExpressions(settings: OperatorSettings) {
  const written: Written[] = [];
  const compile = (path: Written["path"], source: unknown, ...variables: string[]): Expression => {
    const expression = compileSetting(source, variables);
    written.push({ path, source, variables, fault: expression.fault });
    return expression;
  };
  const optional = (path: Written["path"], source: unknown, ...variables: string[]) =>
    source === undefined ? undefined : compile(path, source, ...variables);
  const { reconcile, batch } = settings;
  const { key, resource } = keyingOf(settings);

  return {
    written,
    key: optional(["idempotency", "key"], key, "input"),
    resource: optional(["idempotency", "resource"], resource, "input", "result"),
    empty: optional(["empty"], settings.empty, "input", "result"),
    rejectedWhen: optional(["rejectedWhen"], settings.rejectedWhen, "input", "error"),
    cost: Object.entries(settings.cost ?? {}).map(([unit, cost]): Cost => {
      const { estimate, actual } = typeof cost === "object" ? cost : { estimate: cost, actual: undefined };
      return {
        unit,
        estimate: compile(["cost", unit], estimate, "input"),
        actual: optional(["cost", unit, "actual"], actual, "input", "result"),
      };
    }),
    reconcile: reconcile && {
      call: reconcile.call,
      with: compile(["reconcile", "with"], reconcile.with, "input", "key"),
      found: compile(["reconcile", "found"], reconcile.found, "input", "result"),
      absent: optional(["reconcile", "absent"], reconcile.absent, "input", "result"),
      result: optional(["reconcile", "result"], reconcile.result, "input", "result"),
    },
    batch: batch && {
      ...batch,
      with: compile(["batch", "with"], batch.with, "inputs"),
      results: compile(["batch", "results"], batch.results, "inputs", "result"),
    },
  };
}

export type Expressions = ReturnType<typeof compileExpressions>;
