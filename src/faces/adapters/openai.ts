// OpenAI's own tool definitions, for Chat Completions and for Responses. It needs no package of theirs.

import type { Agent } from "../../kernel/api.ts";
import { definitionsOf, openAiTool } from "./definitions.ts";
import { callerFor, inOrder, type ToolOptions } from "./toolbox.ts";

export type { ToolOptions };

interface AssistantMessage {
  tool_calls?: readonly { id: string; function?: { name: string; arguments: string } }[] | null | undefined;
}

interface FunctionCall {
  type: "function_call";
  call_id: string;
  name: string;
  arguments: string;
}

/** For Chat Completions. `run` makes a message's calls, and gives the messages to send after it. */
export function toOpenAi(agent: Agent, options?: ToolOptions) {
  const call = callerFor(agent, options);
  return {
    tools: definitionsOf(agent).map(openAiTool),
    run(message: AssistantMessage, signal?: AbortSignal) {
      const calls = (message.tool_calls ?? []).flatMap(({ id, function: called }) => (called ? { id, ...called } : []));
      return inOrder(agent, calls, async ({ id, name, arguments: json }) => ({
        role: "tool" as const,
        tool_call_id: id,
        content: (await call(name, json, id, signal)).text,
      }));
    },
  };
}

/** For Responses. `run` makes the calls in a response's output, and gives the items to send after it. */
export function toOpenAiResponses(agent: Agent, options?: ToolOptions) {
  const call = callerFor(agent, options);
  return {
    tools: definitionsOf(agent).map((each) => ({
      type: "function" as const,
      ...openAiTool(each).function,
      strict: false,
    })),
    run({ output }: { output: readonly { type: string }[] }, signal?: AbortSignal) {
      const calls = output.filter((item): item is FunctionCall => item.type === "function_call");
      return inOrder(agent, calls, async ({ call_id, name, arguments: json }) => ({
        type: "function_call_output" as const,
        call_id,
        output: (await call(name, json, call_id, signal)).text,
      }));
    },
  };
}
