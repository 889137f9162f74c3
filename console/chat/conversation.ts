// The conversation with the built-in agent. It is kept outside the page, so that a turn goes on while the person looks
// at the timeline.

import { EventSourceParserStream } from "eventsource-parser/stream";
import { messageOf } from "../../src/core/failure.ts";
import { parseJson } from "../../src/core/json.ts";
import type { ChatEvent } from "../../src/faces/chat/events.ts";
import { answerOf, request } from "../data/api.ts";
import { cell } from "../data/cell.ts";
import { withQuery } from "../data/location.ts";
import { session } from "../data/session.ts";
import type { Approval, Outcome } from "../data/types.ts";

export interface CallLine {
  type: "call";
  ref: number;
  name: string;
  input: unknown;
  approvals?: Approval[];
  outcome?: Outcome;
}

export type Line =
  { type: "said"; text: string } | CallLine | Extract<ChatEvent, { type: "text" | "plan" | "widget" | "end" }>;

interface Conversation {
  id?: string;
  /** Once it has begun, it stays with one agent. */
  agent?: string;
  lines: Line[];
  /** Present during a turn. */
  turn?: AbortController | undefined;
}

export const conversation = cell<Conversation>({ lines: [] });
export const draft = cell("");

export function startOver(): void {
  conversation.get().turn?.abort();
  conversation.set({ lines: [] });
}
session.listen(startOver);

function withEvent(lines: Line[], event: Exclude<ChatEvent, { type: "start" }>): Line[] {
  const last = lines.at(-1);
  if (event.type === "text" && last?.type === "text") return lines.with(-1, { ...last, text: last.text + event.text });
  if (event.type === "plan") {
    const at = lines.findIndex((line) => line.type === "plan" && line.run.run === event.run.run);
    return at < 0 ? [...lines, event] : lines.with(at, event);
  }
  if (event.type !== "approval" && event.type !== "result") return [...lines, event];
  const at = lines.findLastIndex((line) => line.type === "call" && line.ref === event.ref);
  const call = lines[at];
  if (call?.type !== "call") return lines;
  const more =
    event.type === "result" ? { outcome: event.outcome } : { approvals: [...(call.approvals ?? []), event.approval] };
  return lines.with(at, { ...call, ...more });
}

export async function say(agent: string, message: string): Promise<void> {
  const { id, lines } = conversation.get();
  const turn = new AbortController();
  const change = (how: (now: Conversation) => Partial<Conversation>) => {
    const now = conversation.get();
    if (now.turn === turn) conversation.set({ ...now, ...how(now) });
  };
  const hear = (event: ChatEvent) =>
    change(({ lines }) => (event.type === "start" ? { id: event.conversation } : { lines: withEvent(lines, event) }));

  conversation.set({ id, agent, turn, lines: [...lines, { type: "said", text: message }] });
  try {
    const response = await request("POST", withQuery("v1/chat", { agent }), { message, conversation: id }, turn.signal);
    if (!response.ok || !response.body) return await answerOf(response);
    const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
    await events.pipeTo(new WritableStream({ write: ({ data }) => hear(parseJson(data) as ChatEvent) }));
  } catch (thrown) {
    const ending = turn.signal.aborted
      ? (["cancelled", "You stopped this turn."] as const)
      : (["error", messageOf(thrown)] as const);
    hear({ type: "end", reason: ending[0], message: ending[1], tokens: 0 });
  } finally {
    change(() => ({ turn: undefined }));
  }
}
