// The built-in agent. It calls through a worker that has `confirm: writes`, so it can do no more than its agent, and
// every write goes to a person whatever the agent's own `confirm` says. The loop is loaded on first use.

import { randomUUID } from "node:crypto";
import { EventEmitter, on } from "node:events";
import { modelSettings } from "../../app/config/model.ts";
import type { Tenant } from "../../app/types.ts";
import { RequestError } from "../../core/failure.ts";
import type { Agent, Approval, Worker } from "../../kernel/api.ts";
import { asksForAll, saysToGoOn } from "../../plans/intent.ts";
import { type Answer, holderMayDecide } from "./approvals.ts";
import { Conversation, trimmed } from "./conversation.ts";
import type { ChatEnd, ChatEvent } from "./events.ts";
import type { Model } from "./model.ts";

export interface ChatOptions {
  /** It can be left out where there is only one. */
  agent?: string | Agent | undefined;
  /** A model of the Vercel AI SDK. By default, the config's `model`. */
  model?: { readonly specificationVersion: string; readonly modelId: string };
  /** An earlier conversation to go on with, or a name for a new one. */
  conversation?: string | undefined;
  /** Added to the system message, in place of `model.instructions`. */
  instructions?: string | undefined;
  /** Puts a call to the person, one at a time. With none, calls are left to `approve` and `reject`. */
  confirm?: ((approval: Approval) => Answer | Promise<Answer>) | undefined;
  /** Whether the person is an admin, and so may also decide what the agent's own rules send to one (false). */
  admin?: boolean;
  /** How long to wait for a decision from elsewhere before telling the model that the call is pending (0). */
  waitMs?: number | undefined;
}

export interface SendOptions {
  signal?: AbortSignal;
  /** Whether this is bulk work. By default, whether the message plainly asks for every item. */
  bulk?: boolean | undefined;
}

export interface Chat {
  readonly conversation: string;
  /** One turn, from `start` to `end`. Leaving early cancels it. Throws a `RequestError` if it cannot begin. */
  stream(message: string, options?: SendOptions): AsyncGenerator<ChatEvent, void>;
  /** One turn, to its end, with all that the model said. */
  send(message: string, options?: SendOptions): Promise<ChatEnd & { text: string; events: ChatEvent[] }>;
}

const WORKER_LIFE = "7d";
/** A worker with less than this left is replaced, so that it cannot end in the middle of a turn. */
const LEAST_LIFE_MS = 86_400_000;
const limitsOf = modelSettings.pick({ timeout: true, history: true });

async function modelOf(space: Tenant, { model }: ChatOptions): Promise<Model> {
  if (model) return (await import("./sdk-model.ts")).sdkModel(model);
  const settings = space.config.model;
  if (settings) return (await import("./endpoint.ts")).endpointModel(settings, space.credentials("model"));
  throw new RequestError("conflict", "There is no model. Add `model: { url: ..., name: ... }` to the config.");
}

export function openChat(space: Tenant, options: ChatOptions = {}): Chat {
  const agent = typeof options.agent === "object" ? options.agent : space.agent(options.agent);
  const { conversation: id = `chat_${randomUUID()}`, confirm, admin = false, waitMs = 0 } = options;
  if (id.length === 0 || id.length > 128)
    throw new RequestError("invalid_input", "A conversation's name is 1 to 128 characters.");
  const conversation = new Conversation(space, agent, id);

  async function* stream(message: string, { signal: outer, bulk }: SendOptions = {}): AsyncGenerator<ChatEvent, void> {
    if (message.trim() === "") throw new RequestError("invalid_input", "The message is empty.");
    const [model, { Turn }] = await Promise.all([modelOf(space, options), import("./turn.ts")]);
    const turn = randomUUID();
    const held = await conversation.hold(turn);
    const left = new AbortController();
    const signal = AbortSignal.any([left.signal, ...(outer ? [outer] : [])]);

    let ended: Promise<unknown> | undefined;
    try {
      const { timeout, history } = space.config.model ?? limitsOf.parse({});
      const transcript = await conversation.read();
      let caller = (await conversation.worker(transcript)) as Worker | undefined;
      if (!caller || (caller.expiresAt < Date.now() + LEAST_LIFE_MS && !agent.worker))
        caller = await agent.spawn({ confirm: "writes", ttl: WORKER_LIFE });
      transcript.worker = caller.token;
      transcript.messages = trimmed([...transcript.messages, { role: "user", text: message }], history);

      const events = new EventEmitter();
      const heard = on(events, "event") as AsyncIterable<[ChatEvent]>;
      const emit = (event: ChatEvent) => void events.emit("event", event);
      // Node never frees a signal from `AbortSignal.any` while it has a listener, and this one holds the transcript.
      const cancelled = new Promise<undefined>((resolve) =>
        signal.addEventListener("abort", () => resolve(undefined), { once: true }),
      );
      let asking: Promise<Answer | undefined> = Promise.resolve(undefined);
      const ask = async (approval: Approval, ref: number) => {
        const confirmable = admin || holderMayDecide(agent, approval);
        emit({ type: "approval", ref, approval, confirmable });
        if (!confirm || !confirmable) return undefined;
        asking = asking
          .then(() => (signal.aborted ? undefined : confirm(approval)))
          .catch(() => ({ approve: false, reason: "The person could not be asked." }));
        return Promise.race([asking, cancelled]);
      };

      emit({ type: "start", conversation: id, turn });
      ended = new Turn({
        space,
        caller,
        model,
        instructions: options.instructions ?? space.config.model?.instructions,
        timeoutMs: timeout,
        waitMs,
        marks: { conversation: id, turn: { id: turn, bulk: bulk ?? asksForAll(message) } },
        transcript,
        continues: saysToGoOn(message),
        signal,
        save: () => held.save(transcript),
        emit,
        ask,
      })
        .run()
        // Whoever hears the end may send the next message at once.
        .then((end) => held.release().then(() => emit(end)));
      for await (const [event] of heard) {
        yield event;
        if (event.type === "end") return;
      }
    } finally {
      left.abort();
      await (ended ?? held.release());
    }
  }

  return {
    conversation: id,
    stream,
    async send(message, sendOptions) {
      const events: ChatEvent[] = [];
      for await (const event of stream(message, sendOptions)) events.push(event);
      const text = events.map((event) => (event.type === "text" ? event.text : event.type === "call" ? "\0" : ""));
      const said = text.join("").split("\0").filter(Boolean).join("\n\n");
      return { ...(events.at(-1) as ChatEnd), text: said, events };
    },
  };
}
