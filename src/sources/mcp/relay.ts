// Passes a server's questions and log messages to the caller whose call they belong to, and to nobody else.
//
// Before 2026, a message outside a request's own stream does not say which call it belongs to. But a call that asks
// cannot end until it is answered, so a question is held while the other calls that were running end, and is put
// once only one caller is left. If that does not happen, the question is refused: it is never put on a guess.

import { Failure, messageOf } from "../../core/failure.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { INTERNAL_ERROR, METHOD_NOT_FOUND } from "../../core/mcp-words.ts";
import type { RunContext } from "../../core/operator.ts";
import type { McpSettings } from "./settings.ts";

export type Relayed = McpSettings["relay"];

const CAPABILITY_FOR: Record<string, Relayed[number] | undefined> = {
  "elicitation/create": "elicitation",
  "sampling/createMessage": "sampling",
  "roots/list": "roots",
};
const HOLD_MS = 5000;
/** How long a call that was given up may still be running, and asking, in the server. */
const LINGER_MS = 30_000;
const MOST_QUESTIONS = 1000;

/** Those of a client's capabilities that a server may use. */
export function relayedCapabilities(capabilities: JsonObject, relayed: Relayed): JsonObject {
  return Object.fromEntries(relayed.flatMap((name) => (capabilities[name] ? [[name, capabilities[name]]] : [])));
}

/** Puts a server's request to the caller's client. `key` is a 2026 server's name for it. */
export async function ask(
  caller: RunContext,
  request: JsonObject,
  relayed: Relayed,
  signal: AbortSignal,
  key?: string,
) {
  const method = String(request.method);
  const capability = CAPABILITY_FOR[method];
  if (!capability || !relayed.includes(capability)) {
    throw new Failure(`The tool asked for ${method}, which this source's relay setting does not pass on.`);
  }
  if (!caller.client?.capabilities[capability]) {
    throw new Failure(`The tool needs ${capability}, which the caller's client does not offer.`);
  }
  return caller.client.request(method, isObject(request.params) ? request.params : {}, signal, key);
}

type Caller = Pick<RunContext, "agent" | "client" | "conversation">;

const isSameCaller = (a: Caller, b: Caller) =>
  a.agent === b.agent &&
  ((a.client !== undefined && a.client === b.client) ||
    (a.conversation !== undefined && a.conversation === b.conversation));

interface Question {
  request: JsonObject;
  /** The running calls that it may belong to. Once it has been put, the one that it was put to. */
  suspects: Set<RunContext>;
  /** The callers of calls that were given up, to which it may belong too. */
  absent: Caller[];
  /** Set while it is held. */
  hold: NodeJS.Timeout | undefined;
  withdrawn: AbortController;
}

export class Relay {
  readonly #relayed: Relayed;
  readonly #respond: (id: unknown, response: JsonObject) => void;
  readonly #questions = new Map<unknown, Question>();
  readonly #lingering = new Map<number, Caller>();

  constructor(relayed: Relayed, respond: (id: unknown, response: JsonObject) => void) {
    this.#relayed = relayed;
    this.#respond = respond;
  }

  /** Takes a request from the server. With `certain`, it came on the stream of the one call in `running`. */
  question(request: JsonObject, running: RunContext[], certain: boolean): void {
    const capability = CAPABILITY_FOR[String(request.method)];
    if (!capability || !this.#relayed.includes(capability) || this.#questions.size >= MOST_QUESTIONS) {
      this.#respond(request.id, { error: { code: METHOD_NOT_FOUND, message: `${request.method} is not available.` } });
      return;
    }
    this.withdraw(request.id);
    const question: Question = {
      request,
      suspects: new Set(running),
      absent: certain ? [] : [...this.#lingering.values()],
      hold: setTimeout(() => this.#breakTie(question), HOLD_MS).unref(),
      withdrawn: new AbortController(),
    };
    this.#questions.set(request.id, question);
    this.#place(question);
  }

  /** Passes on a notification if it can be only one caller's, and says whether it did. */
  tell(method: string, params: JsonObject, running: RunContext[], certain: boolean): boolean {
    const [caller] = running;
    const needs = method === "notifications/message" ? "logging" : "elicitation";
    if (!caller?.client?.notify || !this.#relayed.includes(needs)) return false;
    const others = certain ? [] : [...running.slice(1), ...this.#lingering.values()];
    if (!others.every((other) => isSameCaller(caller, other))) return false;
    caller.client.notify(method, params);
    return true;
  }

  /** The server no longer wants an answer. */
  withdraw(id: unknown): void {
    const question = this.#questions.get(id);
    this.#questions.delete(id);
    clearTimeout(question?.hold);
    question?.withdrawn.abort();
  }

  /** Request `id` is over: the server has answered it, or else it was given up and may still be running there. */
  ended(id: number, caller: RunContext, answered: boolean): void {
    if (!answered) {
      this.#lingering.set(id, { agent: caller.agent, client: caller.client, conversation: caller.conversation });
      setTimeout(() => this.forget(id), LINGER_MS).unref();
    }
    if (this.#questions.size === 0) return;
    for (const question of [...this.#questions.values()]) {
      if (!question.suspects.delete(caller)) continue;
      if (!answered) question.absent.push(caller);
      this.#place(question);
    }
  }

  /** A request that was given up has ended in the server too. */
  forget(id: number): void {
    this.#lingering.delete(id);
  }

  #place(question: Question): void {
    const [caller, ...others] = question.suspects;
    if (!caller) this.#refuse(question, "No call is waiting for this request.");
    else if (!question.hold || !others.every((other) => isSameCaller(caller, other))) return;
    else if (question.absent.every((other) => isSameCaller(caller, other))) this.#put(question, caller);
    else this.#refuse(question);
  }

  /** Two calls whose questions are both held wait for each other, until one is refused. */
  #breakTie(question: Question): void {
    if ([...this.#questions.values()].some((other) => other !== question && other.hold)) this.#refuse(question);
    else question.hold?.refresh();
  }

  #put(question: Question, caller: RunContext): void {
    clearTimeout(question.hold);
    question.hold = undefined;
    ask(caller, question.request, this.#relayed, question.withdrawn.signal).then(
      (result) => this.#answer(question, { result }),
      (thrown) => this.#refuse(question, messageOf(thrown)),
    );
  }

  #refuse(question: Question, message = "Several callers are using this server, and this request could be for any.") {
    this.#answer(question, { error: { code: INTERNAL_ERROR, message } });
    question.withdrawn.abort();
  }

  #answer(question: Question, response: JsonObject): void {
    const { id } = question.request;
    if (this.#questions.get(id) !== question) return;
    this.#questions.delete(id);
    clearTimeout(question.hold);
    this.#respond(id, response);
  }
}
