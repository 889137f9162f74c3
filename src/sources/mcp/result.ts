// What a tool's answer means as an operator's result.

import { Failure } from "../../core/failure.ts";
import { documentIn, isObject, type JsonObject, keepExact } from "../../core/json.ts";
import { SERVER_INFO_KEY } from "../../core/mcp-words.ts";
import type { Result } from "../../core/operator.ts";
import type { ContentBlock } from "../../core/outcome.ts";

const isBlock = (block: unknown): block is ContentBlock => isObject(block) && typeof block.type === "string";

/** A result's `_meta`, less what describes the connection and not the result. */
export function metaOf({ _meta }: JsonObject): JsonObject | undefined {
  if (!isObject(_meta)) return undefined;
  const { [SERVER_INFO_KEY]: _, ...rest } = _meta;
  return Object.keys(rest).length > 0 ? keepExact(_meta, rest) : undefined;
}

function textOf(content: ContentBlock[]): string | undefined {
  let text: string | undefined;
  for (const block of content) {
    if (block.type !== "text" || typeof block.text !== "string") continue;
    text = text === undefined ? block.text : `${text}\n${block.text}`;
  }
  return text;
}

/** Throws the tool's own error, with its content. */
export function toResult(answer: JsonObject): Result {
  const content = Array.isArray(answer.content) ? answer.content.filter(isBlock) : [];
  const structured = answer.structuredContent ?? undefined;
  if (answer.isError) {
    const details = structured === undefined ? undefined : { data: structured };
    throw new Failure(textOf(content) || "The tool reported an error, and gave no reason.", { content, details });
  }
  const result: Result = { data: structured, content };
  if (structured !== undefined) result.structured = true;
  else {
    const text = textOf(content);
    result.data = text === undefined ? null : (documentIn(text) ?? text);
  }
  const meta = metaOf(answer);
  if (meta) result.meta = meta;
  return result;
}
