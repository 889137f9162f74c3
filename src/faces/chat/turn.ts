// One turn of the built-in agent: ask the model, make its calls, and again, until it answers in words. Every limit
// is the kernel's, and this only stops asking when one has been met.

import type { Tenant } from "../../app/types.ts";
import { messageOf } from "../../core/failure.ts";
import { canonicalJson, isObject } from "../../core/json.ts";
import type { Agent, Approval, CallOptions } from "../../kernel/api.ts";
import { CALL } from "../../kernel/builtins.ts";
import { itemList } from "../../kernel/call/items.ts";
import { describeUse } from "../../kernel/state/ledger.ts";
import type { RunView } from "../../plans/run.ts";
import { definitionsOf, inputOf } from "../adapters/definitions.ts";
import { inOrder, readArguments } from "../adapters/toolbox.ts";
import { type Answer, seeThrough } from "./approvals.ts";
import type { Transcript } from "./conversation.ts";
import type { ChatEnd, ChatEvent } from "./events.ts";
import type { Message, Model, Reply, ToolCall } from "./model.ts";
import { resultMessage, systemMessage } from "./prompt.ts";
import { isHeldBack, type Made, pauseOf, widgetEvents } from "./shown.ts";

export interface Setting {
  space: Tenant;
  /** The conversation's worker, every write of which goes to a person. */
  caller: Agent;
  model: Model;
  instructions: string | undefined;
  timeoutMs: number;
  waitMs: number;
  marks: Pick<CallOptions, "conversation" | "turn">;
  transcript: Transcript;
  /** The person's message says only to go on. */
  continues: boolean;
  signal: AbortSignal;
  save(): Promise<void>;
  emit(event: ChatEvent): void;
  ask(approval: Approval, ref: number): Promise<Answer | undefined>;
}

type Ending = Omit<ChatEnd, "type" | "tokens">;

/** Answers in a row that get nowhere. Plan control is not counted toward a turn, so this is what ends a circle of it. */
const MOST_IDLE = 8;
/** Where an API reports no usage. It errs high for prose. */
const CHARACTERS_PER_TOKEN = 3;

export class Turn {
  readonly #is: Setting;
  readonly #made: Made[] = [];
  /** Calls whose widgets have not been shown yet. */
  #inStep: Made[] = [];
  #places = new Map<string, number | undefined>();
  #refs = 0;
  #tokens = 0;
  #idle = 0;
  /** Calls that the kernel does not count toward the turn. */
  #uncounted = 0;
  #paused = false;

  constructor(setting: Setting) {
    this.#is = setting;
  }

  /** Never rejects. */
  async run(): Promise<ChatEnd> {
    const { signal, space } = this.#is;
    const ending = await this.#loop().catch((thrown): Ending => {
      if (signal.aborted) return { reason: "cancelled", message: "The turn was cancelled." };
      return { reason: "error", message: space.scrubber.text(messageOf(thrown)) };
    });
    this.#endStep();
    return { type: "end", ...ending, tokens: this.#tokens };
  }

  async #loop(): Promise<Ending> {
    const { caller, transcript, continues, signal, save } = this.#is;
    const { messages } = transcript;
    const owed = transcript.left;
    let reminded = false;
    for (;;) {
      signal.throwIfAborted();
      const bar = await this.#barred();
      if (bar) return bar;
      const wasPaused = this.#paused;
      const reply = await this.#askModel();
      const calls = wasPaused ? [] : reply.calls;
      if (reply.text || calls.length > 0) messages.push(recorded(reply, calls));
      await save();
      if (wasPaused) return pauseOf(this.#made, transcript.left);

      if (calls.length > 0) {
        this.#idle++;
        messages.push(...(await inOrder(caller, calls, (call) => this.#call(call))));
      } else {
        const resumed = continues || this.#made.some((made) => owed.some((item) => item.operator === made.operator));
        const skipped = resumed ? transcript.left : [];
        if (skipped.length === 0) return { reason: "done" };
        // Any other message may have asked for less, so what was held back is then only named, and not pressed for.
        if (reminded || !continues) {
          transcript.left = [];
          await save();
          return { reason: "done", message: `Held back by the pause, and not made since: ${itemList(skipped, owed)}` };
        }
        reminded = true;
        const text = `(From toolkernel, not the person.) These calls were held back by the pause and are still not made: ${itemList(skipped, owed)}. Make those that are still wanted.`;
        messages.push({ role: "user", text });
      }
      await save();
    }
  }

  /** Why the model is not to be asked again. */
  async #barred(): Promise<Ending | undefined> {
    const { space, caller } = this.#is;
    const budgets = await caller.budgets();
    const spent = budgets.find(({ unit, used, limit }) => unit === "tokens" && Number(used) >= Number(limit));
    if (spent) return { reason: "budget", message: `The model was not asked: ${describeUse(spent)}.` };
    if (space.stops().some(({ target }) => target === `agent:${caller.name}`))
      return { reason: "error", message: `An admin has stopped agent ${caller.name}.` };
    if (this.#idle < MOST_IDLE) return undefined;
    return { reason: "error", message: `The model got no further in ${MOST_IDLE} tries, so the turn was ended.` };
  }

  async #askModel(): Promise<Reply> {
    const { caller, model, transcript, instructions, emit, timeoutMs } = this.#is;
    const tools = definitionsOf(caller);
    const asked = { system: systemMessage(tools, instructions), messages: transcript.messages, tools };
    const timeout = AbortSignal.timeout(timeoutMs);
    let written = 0;
    const onPiece = (text: string, isCall = false) => {
      written += text.length;
      if (!isCall) emit({ type: "text", text });
    };
    let answer: Awaited<ReturnType<Model>> | undefined;
    try {
      const signal = AbortSignal.any([this.#is.signal, timeout]);
      answer = await model({ ...asked, wordsOnly: this.#paused, signal, onPiece });
      return answer.reply;
    } catch (thrown) {
      throw timeout.aborted ? new Error("The model did not finish its answer within model.timeout.") : thrown;
    } finally {
      // An answer that was cut short has been paid for too, or hanging up would be a way round the budget.
      if (answer || written > 0 || this.#is.signal.aborted || timeout.aborted) {
        const tokens = answer?.tokens || Math.ceil((JSON.stringify(asked).length + written) / CHARACTERS_PER_TOKEN);
        this.#tokens += tokens;
        await caller.charge({ tokens });
      }
    }
  }

  async #call({ id, name, arguments: json }: ToolCall): Promise<Message> {
    const { space, caller, marks, signal, emit, waitMs, transcript } = this.#is;
    const message = (text: string): Message => ({ role: "tool", call: id, name, text });
    const read = readArguments(json);
    if ("problem" in read) return message(read.problem);
    const ref = ++this.#refs;
    const input = inputOf(caller.describe(name), read.value);
    // An agent with `catalog: search` makes its calls through one tool.
    const meant =
      name === CALL && isObject(input) ? { name: String(input.name), input: input.input ?? {} } : { name, input };
    const listing = caller.describe(meant.name);
    emit({ type: "call", ref, name, input });

    // With no key, the kernel refuses a model's repeat of a write whose fate is unknown. A write that has been sent is
    // left to end, since cancelling it would only make its fate unknown.
    const cancels = listing?.effect !== "write" || signal.aborted;
    const first = await caller.call(name, input, { ...marks, cut: true, signal: cancels ? signal : undefined });
    const ask = (approval: Approval) => this.#is.ask(approval, ref);
    const outcome = await seeThrough(first, { space, caller, signal, waitMs, ask });
    emit({ type: "result", ref, name, outcome });

    const made = { operator: meant.name, input: canonicalJson(meant.input), listing, outcome };
    this.#paused ||= isHeldBack(outcome);
    if (listing?.source === "plans") {
      if (outcome.status === "ok") this.#moved(outcome.data as RunView);
    } else {
      const builtIn = listing?.kind === "builtin";
      const isFree = builtIn || (outcome.status === "refused" && outcome.error.code === "duplicate");
      if (!isFree || ++this.#uncounted <= 2 * space.config.turns.limit) this.#idle = 0;
      if (!isFree) this.#made.push(made);
      const item = { operator: made.operator, input: made.input };
      const others = transcript.left.filter(
        ({ operator, input }) => operator !== item.operator || input !== item.input,
      );
      transcript.left = isHeldBack(outcome) ? [...others, item] : others;
    }
    this.#inStep.push(made);
    return message(resultMessage(outcome, listing));
  }

  #moved({ run, plan, version, status, reason, step, steps }: RunView): void {
    const reached = step?.number ?? steps.length + 1;
    // Starting a plan over is no headway.
    if (reached > (this.#places.get(plan) ?? 0)) {
      this.#idle = 0;
      this.#places.set(plan, reached);
    }
    this.#endStep();
    this.#is.emit({ type: "plan", run: { run, plan, version, status, reason, step, steps } });
  }

  #endStep(): void {
    for (const event of widgetEvents(this.#inStep)) this.#is.emit(event);
    this.#inStep = [];
  }
}

/** The reply as history keeps it. APIs refuse a history that has arguments which are not JSON. */
function recorded(reply: Reply, calls: readonly ToolCall[]): Reply {
  const sound = calls.map((call) =>
    "problem" in readArguments(call.arguments) || call.arguments.trim() === "" ? { ...call, arguments: "{}" } : call,
  );
  return { ...reply, calls: sound, native: calls.length === reply.calls.length ? reply.native : undefined };
}
