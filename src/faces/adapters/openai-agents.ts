// The OpenAI Agents SDK. Its `tool()` turns each - in a name into _, which can make two names one, so the tools are
// made here as the plain objects that it would give.

import type { FunctionTool } from "@openai/agents";
import type { Agent } from "../../kernel/api.ts";
import { definitionsOf } from "./definitions.ts";
import { callerFor, type ToolOptions } from "./toolbox.ts";

export type { ToolOptions };

/** An agent's operators as function tools. */
export function toOpenAiAgents(agent: Agent, options?: ToolOptions): FunctionTool[] {
  const call = callerFor(agent, options);
  return definitionsOf(agent).map(({ name, description, schema }) => ({
    type: "function",
    name,
    description,
    parameters: schema as FunctionTool["parameters"],
    strict: false,
    invoke: async (_, input, details) => (await call(name, input, details?.toolCall?.callId, details?.signal)).text,
    needsApproval: async () => false,
    isEnabled: async () => agent.describe(name) !== undefined,
  }));
}
