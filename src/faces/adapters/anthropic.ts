// Anthropic's own tool definitions, for the Messages API. It needs no package of theirs.

import type { Agent } from "../../kernel/api.ts";
import { definitionsOf } from "./definitions.ts";
import { callerFor, inOrder, type ToolOptions } from "./toolbox.ts";

export type { ToolOptions };

interface ToolUse {
  type: "tool_use";
  id: string;
  name: string;
  input: unknown;
}

/** `run` makes a message's calls, and gives the content of the user message to send after it. */
export function toAnthropic(agent: Agent, options?: ToolOptions) {
  const call = callerFor(agent, options);
  return {
    tools: definitionsOf(agent).map(({ name, description, schema }) => ({ name, description, input_schema: schema })),
    run({ content }: { content: readonly { type: string }[] }, signal?: AbortSignal) {
      const calls = content.filter((block): block is ToolUse => block.type === "tool_use");
      return inOrder(agent, calls, async ({ id, name, input }) => {
        const { text, isError } = await call(name, input, id, signal);
        return { type: "tool_result" as const, tool_use_id: id, content: text, is_error: isError };
      });
    },
  };
}
