// What the built-in agent needs of a model, whichever API it is behind.

import type { ToolDefinition } from "../adapters/definitions.ts";

export interface ToolCall {
  id: string;
  name: string;
  /** JSON text, as the model wrote it. */
  arguments: string;
}

export interface Reply {
  role: "assistant";
  text: string;
  calls: ToolCall[];
  /** What the provider needs to be sent again with it, such as signed reasoning. */
  native?: unknown;
}

export type Message =
  { role: "user"; text: string } | Reply | { role: "tool"; call: string; name: string; text: string };

export interface ModelRequest {
  system: string;
  messages: readonly Message[];
  tools: readonly ToolDefinition[];
  /** The model is to answer in words alone. */
  wordsOnly: boolean;
  signal: AbortSignal;
  /** Hears the answer as it is written: its words, and with `isCall` the arguments of its calls. */
  onPiece(piece: string, isCall?: boolean): void;
}

/** Rejects with an Error that a person can read. `tokens` is undefined where the API does not say. */
export type Model = (request: ModelRequest) => Promise<{ reply: Reply; tokens: number | undefined }>;
