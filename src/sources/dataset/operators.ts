// The four operators. Each reads its input against the caller's view of the present snapshot, asks the engine, and
// names the values that come back.

import { Failure } from "../../core/failure.ts";
import { type JsonObject, parseJson } from "../../core/json.ts";
import type { Checked, Contract, Operator, Result, RunContext } from "../../core/operator.ts";
import { type Column, placesOf, type Snapshot, type Value, type View } from "./columns.ts";
import { addedField, contractOf, type Subject } from "./contracts.ts";
import type { Found, Requests } from "./engine.ts";
import { InputError } from "./filter.ts";
import { Request, type Tool } from "./requests.ts";
import { viewFor } from "./views.ts";

/** What the operators need of their source. */
export interface Dataset {
  /** The snapshot to answer from; a promise while rows that this process has added are being loaded. */
  current(): Snapshot | Promise<Snapshot>;
  /** Whether the data has changed and could not be loaded. */
  readonly stale: boolean;
  find<Kind extends Tool>(kind: Kind, request: Requests[Kind], context: RunContext): Promise<Found>;
  /** The vector of `text`, once the snapshot's rows have theirs. */
  meaning(text: string, context: RunContext): Promise<{ vector: Float32Array; model: string }>;
}

type Answer = (dataset: Dataset, context: RunContext) => Promise<JsonObject>;

function shown(value: Value, { type, zoned }: Column): unknown {
  if (value === null) return null;
  if (type === "boolean") return value === 1;
  if (type === "json") return parseJson(String(value));
  return zoned && type === "datetime" ? `${value}Z` : value;
}

function named(rows: Value[][], columns: Column[], added?: string): JsonObject[] {
  return rows.map((values) => {
    const row: JsonObject = {};
    for (const [at, column] of columns.entries()) row[column.name] = shown(values[at] ?? null, column);
    if (added) row[added] = values[columns.length];
    return row;
  });
}

/** Each checks the rest of its input at once, and returns the work that is left. */
const PLANS: Record<Tool, (request: Request, view: View) => Answer> = {
  query(request) {
    const [columns, orderBy, offset] = [request.select(), request.orderBy(), request.offset()];
    return async (dataset, context) => {
      const asked = { ...request.scope, select: placesOf(columns), orderBy, offset };
      const { rows, total } = await dataset.find("query", asked, context);
      const end = offset + rows.length;
      return {
        results: named(rows, columns),
        total,
        ...(end < total && { truncated: true, nextCursor: request.cursor(end) }),
      };
    };
  },
  count(request, view) {
    const columns = request.groupBy();
    return async (dataset, context) => {
      const { rows, total, groups } = await dataset.find(
        "count",
        { ...request.scope, groupBy: placesOf(columns) },
        context,
      );
      if (groups === undefined) return { total };
      const results = named(rows, columns, addedField("count", view.columns));
      return { results, total, groups, ...(rows.length < groups && { truncated: true }) };
    };
  },
  search(request, view) {
    const [columns, text] = [request.select(), request.phrases()];
    return async (dataset, context) => {
      const { rows, total } = await dataset.find(
        "search",
        { ...request.scope, select: placesOf(columns), text },
        context,
      );
      const results = named(rows, columns, addedField("search", view.columns));
      return { results, total, ...(rows.length < total && { truncated: true }) };
    };
  },
  similar(request, view) {
    const [columns, text] = [request.select(), request.text()];
    return async (dataset, context) => {
      const meaning = await dataset.meaning(text, context);
      const { rows } = await dataset.find(
        "similar",
        { ...request.scope, select: placesOf(columns), ...meaning },
        context,
      );
      const note = "These are the nearest rows, relevant or not. Their number is not a count of matches.";
      return { results: named(rows, columns, addedField("similar", view.columns)), total: null, note };
    };
  },
};

const STALE = "The data has changed but could not be loaded, so this answer is from the version before.";

function toOperator(tool: Tool, subject: Subject, offered: Snapshot, dataset: Dataset): Operator {
  const contracts = new Map<View, Contract>();
  const contractFor = (view: View) => {
    if (!contracts.has(view)) contracts.set(view, contractOf(subject, tool, view));
    return contracts.get(view) as Contract;
  };
  function plan(input: unknown, snapshot: Snapshot, agent: string) {
    const view = viewFor(snapshot, agent);
    const request = new Request(tool, input, snapshot.key, view);
    return { answer: PLANS[tool](request, view), warnings: request.warnings };
  }
  function check(value: unknown, snapshot: Snapshot, agent: string): Checked {
    try {
      plan(value, snapshot, agent);
      return { value };
    } catch (error) {
      if (error instanceof InputError) return { issues: [{ path: error.path, message: error.message }] };
      throw error;
    }
  }
  return {
    name: tool,
    contract: contractFor(offered.views[0] as View),
    contractFor(agent) {
      const view = viewFor(offered, agent);
      return view.number === 0 ? undefined : contractFor(view);
    },
    settings: tool === "count" ? { empty: "result.total == 0" } : {},
    validateInput(value: unknown, agent?: string) {
      if (agent === undefined) return { value };
      const current = dataset.current();
      return current instanceof Promise
        ? current.then((ready) => check(value, ready, agent))
        : check(value, current, agent);
    },
    // The rows may be from a newer snapshot than this contract, and are typed by the same columns as its schema.
    validateOutput: (value) => ({ value }),
    async run(input, context): Promise<Result> {
      try {
        const { answer, warnings } = plan(input, await dataset.current(), context.agent);
        if (dataset.stale) warnings.push(STALE);
        return { data: await answer(dataset, context), ...(warnings.length > 0 && { warnings }) };
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        throw new Failure(`${error.path}: ${error.message}.`, { code: "invalid_input", delivery: "unsent" });
      }
    },
  };
}

export const operatorsFor = (subject: Subject, snapshot: Snapshot, dataset: Dataset) =>
  subject.tools.map((tool) => toOperator(tool, subject, snapshot, dataset));
