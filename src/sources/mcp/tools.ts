// A server's tools as operators. Each is judged alone, so that one bad definition never spoils the list.

import { repairContract } from "../../core/contract/repair.ts";
import { messageOf } from "../../core/failure.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { argumentHeaders, markedArguments } from "../../core/mcp-headers.ts";
import type { Contract, Operator, RunContext } from "../../core/operator.ts";
import { pacer } from "../../core/pace.ts";
import type { Withheld } from "../../core/source.ts";
import type { Link } from "./link.ts";
import { toResult } from "./result.ts";
import { afterProgress, type Session } from "./session.ts";

/** The link that a caller's requests go by. */
export type LinkFor = (caller: RunContext) => Link;

function contractOf(tool: JsonObject): Contract {
  const { name: _, execution: __, description, inputSchema, outputSchema, annotations, ...rest } = tool;
  const extras = Object.entries(rest).filter(([, value]) => value !== null);
  const repaired = repairContract({
    description,
    input: inputSchema,
    output: outputSchema,
    hints: annotations,
    extras: extras.length > 0 ? Object.fromEntries(extras) : undefined,
  } as Contract);
  if ("reason" in repaired) throw new Error(repaired.reason);
  return repaired.contract;
}

/** Runs a tool that answers only as a task: the result of a task is given when it has ended. */
async function runAsTask(session: Session, params: JsonObject, caller: RunContext, headers?: Record<string, string>) {
  const answer = await session.call("tools/call", { ...params, task: {} }, caller, headers);
  if (!isObject(answer.task)) return answer;
  const { taskId } = answer.task;
  try {
    return await session.call("tasks/result", { taskId }, caller);
  } catch (thrown) {
    session.own("tasks/cancel", { taskId }).catch(() => {});
    throw afterProgress(thrown, "lost");
  }
}

function operatorOf(name: string, tool: JsonObject, mirrors: boolean, linkFor: LinkFor): Operator {
  const contract = contractOf(tool);
  const marked = mirrors ? markedArguments(contract.input) : undefined;
  const isTask = isObject(tool.execution) && tool.execution.taskSupport === "required";
  return {
    name,
    contract,
    async run(input, caller) {
      const params: JsonObject = { name, arguments: input };
      let headers = marked?.size ? argumentHeaders(marked, input) : undefined;
      const { idempotency } = caller.settings;
      if (typeof idempotency === "object" && idempotency.header) {
        params._meta = { [idempotency.header]: caller.key };
        headers = { ...headers, [idempotency.header.toLowerCase()]: caller.key };
      }
      const answer = await linkFor(caller).use(caller, (session) =>
        isTask && !session.modern
          ? runAsTask(session, params, caller, headers)
          : session.call("tools/call", params, caller, headers),
      );
      return toResult(answer);
    },
  };
}

/** With `mirrors`, the arguments that a schema marks are repeated in headers. */
export async function toolOperators(tools: readonly JsonObject[], mirrors: boolean, linkFor: LinkFor) {
  const operators: Operator[] = [];
  const withheld: Withheld[] = [];
  const pace = pacer();
  for (const [index, tool] of tools.entries()) {
    await pace();
    const name = typeof tool.name === "string" ? tool.name : "";
    try {
      if (name === "") throw new Error("it has no name");
      operators.push(operatorOf(name, tool, mirrors, linkFor));
    } catch (thrown) {
      withheld.push({ name: name || `#${index + 1}`, reason: messageOf(thrown) });
    }
  }
  return { operators, withheld };
}
