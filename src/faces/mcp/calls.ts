// `tools/call`.

import type { JsonObject } from "../../core/json.ts";
import type { Outcome } from "../../core/outcome.ts";
import { askPerson, isApprovalState, resumeApproval } from "./approvals.ts";
import type { Exchange, Line } from "./exchange.ts";
import { callOptions } from "./options.ts";
import { objectParam, textParam } from "./protocol.ts";
import { raiseForClient, toolResult } from "./results.ts";
import { converse } from "./rounds.ts";
import { createTask, isLongWork, takesTasks } from "./tasks.ts";
import { isWrapped } from "./tool-list.ts";
import { withWidget } from "./widgets.ts";

function conclude(exchange: Exchange, name: string, outcome: Outcome): JsonObject | Promise<JsonObject> {
  if (outcome.status === "pending" && exchange.stateless && takesTasks(exchange)) return createTask(exchange, outcome);
  raiseForClient(outcome, exchange.stateless);
  const listing = exchange.caller.agent.describe(name);
  const result = toolResult(outcome, listing, exchange.version);
  return listing?.settings.widget ? withWidget(result, exchange.caller, listing, outcome) : result;
}

export function callTool(exchange: Exchange): Promise<JsonObject> {
  const { params, caller } = exchange;
  const name = textParam(params, "name");
  const finish = (outcome: Outcome) => conclude(exchange, name, outcome);
  if (isApprovalState(exchange)) return resumeApproval(exchange, finish);

  const given = objectParam(params, "arguments");
  const schema = "input" in given && caller.agent.describe(name)?.contract.input;
  const input = schema && isWrapped(schema) ? given.input : given;
  if (params.task !== undefined && !exchange.stateless && takesTasks(exchange)) {
    const options = { ...callOptions(exchange, exchange), background: true, client: undefined };
    return caller.agent.call(name, input, options).then((outcome) => createTask(exchange, outcome));
  }

  const call = (line: Line) => {
    const options = callOptions(exchange, line);
    if (isLongWork(exchange, name)) options.background ??= true;
    return caller.agent.call(name, input, options);
  };
  return converse(exchange, call, (outcome) =>
    outcome.status === "pending" ? askPerson(exchange, outcome, finish) : finish(outcome),
  );
}
