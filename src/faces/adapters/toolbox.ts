// What every adapter does with a model's tool call: make it under the call's own id, and answer in words.

import { hash, randomUUID } from "node:crypto";
import { messageOf } from "../../core/failure.ts";
import { canonicalJson, parseJson } from "../../core/json.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { Agent, CallOptions } from "../../kernel/api.ts";
import { asksForAll } from "../../plans/intent.ts";
import { outcomeNotes, outcomeText } from "../outcome-text.ts";
import { inputOf } from "./definitions.ts";

export interface ToolOptions extends Pick<CallOptions, "conversation" | "waitMs" | "timeoutMs"> {
  /** Marks the turn that the calls count toward. With none, and no `request`, there is no limit. */
  turn?: string;
  /** The person's message. It marks a turn, which is bulk work if the message plainly asks for every item. */
  request?: string;
  bulk?: boolean;
  /** Hears each call's whole outcome. */
  onOutcome?(outcome: Outcome, name: string): void;
}

export interface Answered {
  text: string;
  /** False for a success, and for a call that is pending or was held back by a pause. */
  isError: boolean;
  outcome?: Outcome;
}

interface Unsettled {
  call: string;
  key: string;
  until: number;
}

const MOST_UNSETTLED = 1000;
const REMEMBERED_MS = { unknown: 600_000, pending: 86_400_000 };

/** By agent and exact call, the keys of writes that were pending or unknown when the model last heard of them. */
const unsettled = new WeakMap<Agent, Map<string, Unsettled>>();

export function readArguments(json: string): { value: unknown } | { problem: string } {
  try {
    return { value: parseJson(json.trim() || "{}") };
  } catch (error) {
    return { problem: `The arguments are not JSON, so nothing was sent: ${messageOf(error)}. Call it again.` };
  }
}

/** A tool's own words where it has them, since they are what it wrote for a model. */
export function textForModel(outcome: Outcome): string {
  if (outcome.status !== "ok" || !outcome.content?.length) return outcomeText(outcome);
  const blocks = outcome.content.map(({ type, text, mimeType, uri, resource }) => {
    const embedded = (resource as { text?: string } | undefined)?.text;
    return text ?? embedded ?? `(${type} ${uri ?? mimeType ?? ""}, which is not shown here)`;
  });
  return [...blocks, outcomeNotes(outcome)].filter(Boolean).join("\n");
}

/** Makes a reply's calls together, except that plan control waits for those before it, which its step is judged by. */
export async function inOrder<Call extends { name: string }, Result>(
  agent: Agent,
  calls: readonly Call[],
  make: (call: Call) => Promise<Result>,
): Promise<Result[]> {
  const results: Promise<Result>[] = [];
  for (const call of calls) {
    const isControl = agent.describe(call.name)?.source === "plans";
    if (isControl) await Promise.all(results);
    results.push(make(call));
    if (isControl) await Promise.all(results);
  }
  return Promise.all(results);
}

/** Gives the function that makes a model's calls. `given` is the arguments, or their JSON text. */
export function callerFor(agent: Agent, options: ToolOptions = {}) {
  const { conversation, waitMs, timeoutMs, request, bulk = asksForAll(request ?? ""), onOutcome } = options;
  const turnId = options.turn ?? (request === undefined ? undefined : randomUUID());
  const turn = turnId === undefined ? undefined : { id: turnId, bulk };
  const open = unsettled.get(agent) ?? new Map<string, Unsettled>();
  unsettled.set(agent, open);

  return async (name: string, given: unknown, id: string | undefined, signal?: AbortSignal): Promise<Answered> => {
    const read = typeof given === "string" ? readArguments(given) : { value: given ?? {} };
    if ("problem" in read) return { text: read.problem, isError: true };
    const listing = agent.describe(name);
    const input = inputOf(listing, read.value);

    // A model that repeats a call gives it a new id. Under the first one's key, the repeat cannot be a second write.
    const twinOf = () => hash("sha256", canonicalJson([conversation ?? "", name, input]));
    const earlier = listing?.effect !== "read" && open.size > 0 ? open.get(twinOf()) : undefined;
    const own = id && (conversation ? `${conversation} ${id}` : id);
    const key = earlier && earlier.until > Date.now() ? earlier.key : own || undefined;
    const outcome = await agent.call(name, input, { key, signal, conversation, turn, waitMs, timeoutMs, cut: true });
    if (outcome.status !== "unknown" && outcome.status !== "pending") {
      // The model has now heard how it ended, by a repeat or from toolkernel_status.
      for (const [twin, { call }] of open) if (call === outcome.id) open.delete(twin);
    } else if (key) {
      if (open.size >= MOST_UNSETTLED) open.delete(open.keys().next().value ?? "");
      open.set(twinOf(), { call: outcome.id, key, until: Date.now() + REMEMBERED_MS[outcome.status] });
    }

    onOutcome?.(outcome, name);
    const isError = "error" in outcome && outcome.error.code !== "turn_limit";
    return { text: textForModel(outcome), isError, outcome };
  };
}
