// An OpenAI-compatible /chat/completions endpoint: OpenAI, Azure, OpenRouter, Ollama, vLLM, llama.cpp and the like.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import type { ModelSettings } from "../../app/config/model.ts";
import { retryAfterMs } from "../../core/clock.ts";
import type { Credentials } from "../../core/connection.ts";
import { messageOf, toFailure } from "../../core/failure.ts";
import { stringifyJson } from "../../core/json.ts";
import { cut } from "../../core/text/phrases.ts";
import { apiRoute } from "../../network/openai-api.ts";
import { openAiTool } from "../adapters/definitions.ts";
import type { Message, Model, ModelRequest, ToolCall } from "./model.ts";

interface Piece {
  content?: string | null;
  refusal?: string | null;
  tool_calls?: { index?: number; id?: string; function?: { name?: string; arguments?: unknown } }[] | null;
}

/** A streamed chunk has `delta`, and a whole answer `message`. */
interface Chunk {
  choices?: { delta?: Piece; message?: Piece; finish_reason?: string | null }[];
  usage?: { total_tokens?: number } | null;
  error?: unknown;
}

const ATTEMPTS = 3;
const LARGEST_ANSWER = 64e6;

function onWire(message: Message): object {
  if (message.role === "user") return { role: "user", content: message.text };
  if (message.role === "tool") return { role: "tool", tool_call_id: message.call, content: message.text };
  const calls = message.calls.map(({ id, ...called }) => ({ id, type: "function", function: called }));
  return { role: "assistant", content: message.text, ...(calls.length > 0 && { tool_calls: calls }) };
}

async function readAnswer(response: Response, onPiece: ModelRequest["onPiece"]): ReturnType<Model> {
  const calls: ToolCall[] = [];
  const byIndex = new Map<number | undefined, ToolCall>();
  let text = "";
  let tokens: number | undefined;
  let finished = false;
  const take = (json: string) => {
    if (json === "[DONE]") {
      finished = true;
      return;
    }
    const { choices, usage, error } = JSON.parse(json) as Chunk;
    if (error) throw new Error(messageOf(error));
    tokens = usage?.total_tokens ?? tokens;
    const { message, delta = message, finish_reason: finish } = choices?.[0] ?? {};
    finished ||= Boolean(finish || message);
    const words = delta?.content || delta?.refusal;
    if (words) onPiece(words);
    text += words ?? "";
    for (const { index, id, function: called } of delta?.tool_calls ?? []) {
      let call = byIndex.get(index);
      // Some servers give every call of a batch the same index, or none.
      if (!call || message || (id && called?.name && id !== call.id)) {
        call = { id: id || `call_${randomUUID().slice(0, 8)}`, name: "", arguments: "" };
        calls.push(call);
        byIndex.set(index, call);
      }
      const given = called?.arguments ?? "";
      const piece = typeof given === "string" ? given : JSON.stringify(given);
      call.name ||= called?.name ?? "";
      call.arguments += piece;
      onPiece(piece, true);
    }
  };

  const streamed = response.headers.get("content-type")?.includes("text/event-stream");
  const parser = createParser({ onEvent: ({ data }) => take(data) });
  let whole = "";
  let length = 0;
  for await (const piece of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
    length += piece.length;
    if (length > LARGEST_ANSWER) throw new Error("it is too long");
    if (streamed) parser.feed(piece);
    else whole += piece;
  }
  if (!streamed) take(whole);
  // Half of a batch of calls must not be run as if it were all.
  if (!finished) throw new Error("it ended before it was complete");
  return { reply: { role: "assistant", text, calls }, tokens };
}

export function endpointModel(settings: ModelSettings, credentials: Credentials): Model {
  const { url, post } = apiRoute(settings, "/chat/completions", credentials);
  const failure = (what: string, thrown: unknown) =>
    new Error(`The model at ${url.origin} ${what}: ${messageOf((thrown as Error).cause ?? thrown)}`);

  return async ({ system, messages, tools, wordsOnly, signal, onPiece }) => {
    const body = stringifyJson({
      stream: true,
      ...(settings.params.stream !== false && { stream_options: { include_usage: true } }),
      ...settings.params,
      model: settings.name,
      messages: [{ role: "system", content: system }, ...messages.map(onWire)],
      ...(tools.length > 0 && { tools: tools.map(openAiTool), ...(wordsOnly && { tool_choice: "none" }) }),
    });
    for (let attempt = 1; ; attempt++) {
      const response = await post(body, signal).catch((thrown) => {
        // llama.cpp, for one, closes a kept connection just as it is used again.
        if (attempt < ATTEMPTS && toFailure(thrown).code === "unavailable") return undefined;
        throw failure("did not answer", thrown);
      });
      if (!response) continue;
      if (response.ok) {
        return readAnswer(response, onPiece).catch((thrown) =>
          Promise.reject(failure("gave an answer that cannot be read", thrown)),
        );
      }
      // Scrubbed before it is cut: half of an echoed key would not be known as a secret.
      const said = credentials.scrub(await response.text().catch(() => ""));
      const waitMs = retryAfterMs(response.headers.get("retry-after")) ?? 500 * attempt;
      if (attempt === ATTEMPTS || waitMs > 30_000 || (response.status !== 429 && response.status < 500)) {
        throw failure(`answered ${response.status}`, cut(said, 400));
      }
      await sleep(waitMs, undefined, { signal });
    }
  };
}
