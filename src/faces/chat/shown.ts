// What a turn shows of its calls as a whole: one widget for each tool in a step, and its items when it pauses.

import type { Listing } from "../../core/operator.ts";
import type { Outcome } from "../../core/outcome.ts";
import { type Item, itemList, labelsOf } from "../../kernel/call/items.ts";
import { widgetText } from "../widgets/text.ts";
import { summaryOf, viewOf, widgetOf } from "../widgets/view.ts";
import type { ChatEnd, ChatEvent } from "./events.ts";

export interface Made extends Item {
  input: string;
  listing: Listing | undefined;
  outcome: Outcome;
}

export const isHeldBack = (outcome: Outcome) => outcome.status === "refused" && outcome.error.code === "turn_limit";

export function widgetEvents(step: readonly Made[]): ChatEvent[] {
  const bound = step.filter(({ listing, outcome }) => widgetOf(listing) && !isHeldBack(outcome));
  return [...new Set(bound.map(({ operator }) => operator))].flatMap((name) => {
    const calls = bound.filter(({ operator }) => operator === name);
    const [{ listing, outcome }] = calls as [Made];
    const kind = widgetOf(listing);
    const statuses = calls.map((call) => ({ ...call, status: call.outcome.status }));
    const single = kind && listing && outcome.status === "ok" && viewOf(kind, listing, outcome.data);
    const view = calls.length > 1 ? summaryOf(name, statuses) : single;
    const ids = calls.map((call) => call.outcome.id);
    return view ? { type: "widget" as const, name, calls: ids, view, text: widgetText(view) } : [];
  });
}

export function pauseOf(made: readonly Made[], left: readonly Item[]): Pick<ChatEnd, "reason" | "message" | "items"> {
  const tried = made.filter(({ outcome }) => !isHeldBack(outcome));
  const done = tried.filter(({ outcome }) => outcome.status === "ok");
  const failed = tried.filter(({ outcome }) => outcome.status !== "ok");
  const all = [...tried, ...left];
  const itemsOf = (items: readonly Item[]) => {
    const labels = labelsOf([...items, ...all]);
    return items.map(({ operator }, at) => ({ operator, label: labels[at] ?? "" }));
  };
  const groups = { Done: done, "Did not succeed": failed, "Left, of what the model has asked for": left };
  const lines = Object.entries(groups).flatMap(([heading, items]) =>
    items.length > 0 ? `${heading} (${items.length}): ${itemList(items, all)}` : [],
  );
  const message = ["Paused at this turn's limit of tool calls.", ...lines, 'Say "continue" to go on.'].join("\n");
  return { reason: "paused", message, items: { done: itemsOf(done), failed: itemsOf(failed), left: itemsOf(left) } };
}
