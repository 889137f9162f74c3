// LangChain and LangGraph, in both directions.

import { ToolMessage } from "@langchain/core/messages";
import { DynamicStructuredTool, type StructuredToolInterface, ToolInputParsingException } from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import type { KernelConfig, KernelOptions } from "../../app/types.ts";
import { isStandard, jsonSchemaOf } from "../../core/contract/standard.ts";
import { type Definition, defineOperator } from "../../core/define.ts";
import { Failure, Rejection } from "../../core/failure.ts";
import { documentIn, type JsonObject } from "../../core/json.ts";
import type { Agent } from "../../kernel/api.ts";
import { definitionsOf } from "./definitions.ts";
import { governed } from "./governed.ts";
import { callerFor, type ToolOptions } from "./toolbox.ts";

export type { ToolOptions };

/** An agent's operators as tools. A tool's message has the whole outcome as its `artifact`. */
export function toLangChain(agent: Agent, options?: ToolOptions): DynamicStructuredTool[] {
  const call = callerFor(agent, options);
  return definitionsOf(agent).map(({ name, description, schema }) => {
    const func: DynamicStructuredTool["func"] = async (input, _, config) => {
      const id = (config as { toolCall?: { id?: string } } | undefined)?.toolCall?.id;
      const { text, isError, outcome } = await call(name, input, id, config?.signal);
      const status = isError ? "error" : "success";
      return id ? new ToolMessage({ name, tool_call_id: id, content: text, status, artifact: outcome }) : text;
    };
    // LangChain would refuse bad input itself, off the journal and without saying what is wrong with it.
    const unchecked = new DynamicStructuredTool({ name, description, func, schema: { type: "object" } });
    const shown = new DynamicStructuredTool({ name, description, func, schema });
    return Object.assign(shown, { call: unchecked.call.bind(unchecked) });
  });
}

async function definitionOf(tool: StructuredToolInterface): Promise<Definition> {
  const { name, description, schema } = tool;
  // What a caller sends, which is not what the tool is given where the schema has defaults or conversions.
  const sent = isStandard(schema) ? await jsonSchemaOf(schema, "input").catch(() => undefined) : undefined;
  return defineOperator({
    name,
    description,
    input: sent ?? (toJsonSchema(schema) as JsonObject),
    async run(args, { key, signal }) {
      const answer = await tool.invoke({ type: "tool_call", id: key, name, args }, { signal }).catch((thrown) => {
        throw thrown instanceof ToolInputParsingException ? new Rejection(thrown.message) : thrown;
      });
      if (!ToolMessage.isInstance(answer)) return answer;
      if (answer.status === "error") throw new Failure(answer.text);
      // LangChain turns a result into JSON text. As data again, its fields can be masked, omitted and costed.
      return typeof answer.content === "string" ? (documentIn(answer.content) ?? answer.content) : answer.content;
    },
  });
}

/** LangChain tools as operators. Each is a write until the config says otherwise. */
export function fromLangChain(tools: readonly StructuredToolInterface[]): Promise<Definition[]> {
  return Promise.all(tools.map(definitionOf));
}

/** The same tools, with every call going through a kernel of their own. */
export async function govern(
  tools: readonly StructuredToolInterface[],
  config?: KernelConfig,
  options?: KernelOptions & { agent?: string },
) {
  return governed(await fromLangChain(tools), toLangChain, config, options);
}
