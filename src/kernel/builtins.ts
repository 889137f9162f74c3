// The kernel's own tools. They show a caller only what it could see anyway.

import { Failure, messageOf } from "../core/failure.ts";
import type { JsonObject } from "../core/json.ts";
import type { Listing, Operator, RunContext } from "../core/operator.ts";
import { Context } from "./call/context.ts";
import { readPage } from "./call/pages.ts";
import type { Caller } from "./policy/caller.ts";
import type { Runtime } from "./runtime.ts";

export type Search = (caller: Caller, text: string, limit: number) => Promise<Listing[]>;

/** These two answer with another call's own outcome, so `Agent.call` reads their input and asks for that. */
export const STATUS = "toolkernel_status";
export const CALL = "toolkernel_call";
export const SEARCH = "toolkernel_search";
export const DESCRIBE = "toolkernel_describe";

const id = { type: "string", maxLength: 64, description: "The call's id, such as call_0mjx2k1f…" };
const name = { type: "string", maxLength: 128, description: "The tool's exact name, as toolkernel_search gives it." };

function builtin<Input>(
  name: string,
  description: string,
  properties: JsonObject,
  required: string[],
  run: (input: Input, caller: Caller) => unknown,
): Operator {
  const input = { type: "object", properties, required, additionalProperties: false };
  return {
    name,
    kind: "builtin",
    contract: { description, input, hints: { readOnlyHint: name !== "call" } },
    settings: { effect: "read" },
    run: async (value, context: RunContext) => {
      try {
        return { data: await run(value as Input, Context.callerOf(context)) };
      } catch (error) {
        throw error instanceof Failure
          ? error
          : new Failure(messageOf(error), { code: "not_found", delivery: "unsent" });
      }
    },
  };
}

const direct = () => {
  throw new Failure("This tool is called by an agent itself, and cannot be a step.", {
    code: "denied",
    delivery: "unsent",
  });
};

export function builtins(runtime: Runtime, search: Search): Operator[] {
  const summary = ({ name, effect, risk, contract }: Listing) => ({
    name,
    description: contract.description,
    effect,
    risk,
  });
  return [
    builtin(
      "status",
      "Gives the present outcome of one of your earlier calls, by its id. Use it after a call was pending, unknown or a duplicate, in place of calling again.",
      {
        id,
        waitSeconds: {
          type: "number",
          minimum: 0,
          maximum: 50,
          description: "How long to wait for a pending call to end.",
        },
      },
      ["id"],
      direct,
    ),
    builtin(
      "page",
      "Reads one page of a result of yours that was too large and was cut. The cut result gives the id and the number of pages.",
      { id, page: { type: "integer", minimum: 1, description: "Counted from 1." } },
      ["id", "page"],
      (input: { id: string; page: number }, caller) => readPage(runtime, caller, input.id, input.page),
    ),
    builtin(
      "search",
      "Finds the tools that you may use for a task, best first. Use it when you do not know which tool fits. No results means that none of your tools matches those words.",
      {
        query: { type: "string", minLength: 1, maxLength: 4000, description: "The task, in plain words." },
        limit: { type: "integer", minimum: 1, maximum: 50, description: "By default 5." },
      },
      ["query"],
      async ({ query, limit = 5 }: { query: string; limit?: number }, caller) => {
        const results = (await search(caller, query, limit)).map(summary);
        return { results, total: results.length };
      },
    ),
    builtin(
      "describe",
      "Gives one tool's description and its input and output schemas. Use it before calling a tool that toolkernel_search found.",
      { name },
      ["name"],
      (input: { name: string }, caller) => {
        const listing = caller.list(runtime.registry).find((each) => each.name === input.name);
        if (!listing) throw new Error(`You have no tool named ${input.name}. Find one with ${SEARCH}.`);
        return { ...summary(listing), input: listing.contract.input, output: listing.contract.output };
      },
    ),
    builtin(
      "call",
      "Calls a tool that toolkernel_search found, by its name, with input that fits the schema from toolkernel_describe.",
      { name, input: { type: "object", description: "The tool's own input." } },
      ["name"],
      direct,
    ),
  ];
}
