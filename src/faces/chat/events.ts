// What a turn of the built-in agent tells whoever shows it. These are also the lines of the REST route's stream.

import type { Outcome } from "../../core/outcome.ts";
import type { Approval } from "../../kernel/api.ts";
import type { RunView } from "../../plans/run.ts";
import type { WidgetView } from "../widgets/view.ts";

/** One call, as a person would count it. */
export interface ChatItem {
  operator: string;
  /** What sets it apart from the tool's other calls. */
  label: string;
}

export interface ChatEnd {
  type: "end";
  /** `paused` is the turn's limit, and no error. `budget` is a spent budget of tokens. */
  reason: "done" | "paused" | "budget" | "cancelled" | "error";
  /** For the person, with every reason but `done`. */
  message?: string;
  /** With `paused`: the calls that succeeded, those that did not, and those that were held back. */
  items?: { done: ChatItem[]; failed: ChatItem[]; left: ChatItem[] };
  /** The model tokens that this turn was charged. */
  tokens: number;
}

export type ChatEvent =
  | { type: "start"; conversation: string; turn: string }
  /** The next piece of the model's words. */
  | { type: "text"; text: string }
  /** `ref` ties a call to its approvals and its result, within the turn. */
  | { type: "call"; ref: number; name: string; input: unknown }
  /** `confirmable`: the person in the chat may decide it. Otherwise it is for an admin. */
  | { type: "approval"; ref: number; approval: Approval; confirmable: boolean }
  | { type: "result"; ref: number; name: string; outcome: Outcome }
  /** A plan has begun or moved on. */
  | { type: "plan"; run: RunView }
  /** One for each tool in a step. With several `calls` it is their summary. `text` is its form for terminals. */
  | { type: "widget"; name: string; calls: string[]; view: WidgetView; text: string }
  | ChatEnd;
