// Any model of the Vercel AI SDK. The SDK makes one request at a time here, and runs no tool: the loop is ours.

import { jsonSchema, type LanguageModel, type ModelMessage, streamText, tool } from "ai";
import type { Message, Model, ToolCall } from "./model.ts";

function toSdk(message: Message): ModelMessage {
  if (message.role === "user") return { role: "user", content: message.text };
  if (message.role === "tool") {
    const output = { type: "text" as const, value: message.text };
    return {
      role: "tool",
      content: [{ type: "tool-result", toolCallId: message.call, toolName: message.name, output }],
    };
  }
  const calls = message.calls.map(({ id, name, arguments: json }) => ({
    type: "tool-call" as const,
    toolCallId: id,
    toolName: name,
    input: JSON.parse(json),
  }));
  const words = message.text ? [{ type: "text" as const, text: message.text }] : [];
  return (message.native as ModelMessage | undefined) ?? { role: "assistant", content: [...words, ...calls] };
}

export function sdkModel(model: object): Model {
  return async ({ system, messages, tools, wordsOnly, signal, onPiece }) => {
    const result = streamText({
      model: model as LanguageModel,
      system,
      messages: messages.map(toSdk),
      tools: Object.fromEntries(
        tools.map(({ name, description, schema }) => [name, tool({ description, inputSchema: jsonSchema(schema) })]),
      ),
      toolChoice: wordsOnly ? "none" : "auto",
      abortSignal: signal,
      onError: () => {},
    });
    const calls: ToolCall[] = [];
    for await (const part of result.fullStream) {
      if (part.type === "error") throw part.error;
      if (part.type === "text-delta") onPiece(part.text);
      if (part.type === "tool-input-delta") onPiece(part.delta, true);
      if (part.type === "tool-call") {
        // Input that the SDK could not read is left as text.
        const json = typeof part.input === "string" ? part.input : JSON.stringify(part.input);
        calls.push({ id: part.toolCallId, name: part.toolName, arguments: json });
      }
    }
    signal.throwIfAborted();
    const native = (await result.response).messages.find(({ role }) => role === "assistant");
    const reply = { role: "assistant" as const, text: await result.text, calls, native };
    return { reply, tokens: (await result.usage).totalTokens };
  };
}
