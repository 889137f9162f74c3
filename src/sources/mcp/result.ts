// What a tool's answer means as an operator's result.

import { Failure } from "../../core/failure.ts";
import { isObject, type JsonObject, keepExact, parseJson } from "../../core/json.ts";
import type { Result } from "../../core/operator.ts";
import type { ContentBlock } from "../../core/outcome.ts";

const SERVER_INFO = "io.modelcontextprotocol/serverInfo";

const isBlock = (block: unknown): block is ContentBlock => isObject(block) && typeof block.type === "string";

/** A result's `_meta`, less what describes the connection and not the result. */
export function metaOf({ _meta }: JsonObject): JsonObject | undefined {
  if (!isObject(_meta)) return undefined;
  const { [SERVER_INFO]: _, ...rest } = _meta;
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

function dataIn(text: string): unknown {
  if (!/^\s*[[{]/.test(text)) return text;
  try {
    return parseJson(text);
  } catch {
    return text;
  }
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
    result.data = text === undefined ? null : dataIn(text);
  }
  const meta = metaOf(answer);
  if (meta) result.meta = meta;
  return result;
}
