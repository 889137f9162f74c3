// The Vercel AI SDK, in both directions.

import { asSchema, jsonSchema, type Tool, type ToolSet, tool } from "ai";
import type { KernelConfig, KernelOptions } from "../../app/types.ts";
import { type Definition, defineOperator } from "../../core/define.ts";
import { ConfigError, Rejection } from "../../core/failure.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Agent } from "../../kernel/api.ts";
import { definitionsOf } from "./definitions.ts";
import { governed } from "./governed.ts";
import { type Answered, callerFor, type ToolOptions } from "./toolbox.ts";

export type { Answered, ToolOptions };

/** An agent's operators as a tool set. A tool's output has the whole outcome, and the model is given its text. */
export function toAiSdk(agent: Agent, options?: ToolOptions): Record<string, Tool<unknown, Answered>> {
  const call = callerFor(agent, options);
  const tools = definitionsOf(agent).map(({ name, description, schema }) => [
    name,
    tool<unknown, Answered>({
      description,
      inputSchema: jsonSchema(schema),
      strict: false,
      execute: (input, { toolCallId, abortSignal }) => call(name, input, toolCallId, abortSignal),
      toModelOutput: ({ output }) => ({ type: output.isError ? "error-text" : "text", value: output.text }),
    }),
  ]);
  return Object.fromEntries(tools);
}

/** A tool that streams gives its result last. */
async function resultOf(answer: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(answer))) return answer;
  let last: unknown;
  for await (const value of answer as AsyncIterable<unknown>) last = value;
  return last;
}

async function definitionOf(name: string, given: Tool, asksPerson: boolean): Promise<Definition> {
  const { description = name, inputSchema, execute } = given;
  if (!execute) {
    const message = `The tool ${name} has no \`execute\`, so there is nothing to govern. Give it to the SDK directly.`;
    throw new ConfigError([{ path: [], message }]);
  }
  const schema = asSchema(inputSchema);
  return defineOperator({
    name,
    description,
    input: (await schema.jsonSchema) as JsonObject,
    ...(asksPerson && { risk: "high" }),
    async run(input, { key, signal }) {
      // The tool's own schema may fill in defaults, convert, or check more than JSON Schema can say.
      const parsed = (await schema.validate?.(input)) ?? { success: true, value: input };
      if (!parsed.success) throw new Rejection(`The input is not valid: ${parsed.error.message}`);
      return resultOf(await execute(parsed.value, { toolCallId: key, messages: [], abortSignal: signal }));
    },
  });
}

/** AI SDK tools as operators. Each is a write until the config says otherwise, and one with `needsApproval` is high risk. */
export function fromAiSdk(tools: ToolSet): Promise<Definition[]> {
  return Promise.all(
    Object.entries(tools).map(([name, each]) => definitionOf(name, each, Boolean(each.needsApproval))),
  );
}

/** The same tools, with every call going through a kernel of their own. */
export async function govern(tools: ToolSet, config?: KernelConfig, options?: KernelOptions & { agent?: string }) {
  return governed(await fromAiSdk(tools), toAiSdk, config, options);
}
