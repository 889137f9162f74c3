// A 2026 client cannot be sent a request. When a running call has a question, the client's request is answered
// `input_required`, the call waits here, and the client's next request picks it up. So the call is admitted and sent
// once, however many rounds it takes, and an upstream of either era can ask a client of either era.

import { hash, randomUUID } from "node:crypto";
import { canonicalJson, isObject, type JsonObject } from "../../core/json.ts";
import type { Outcome, Progress } from "../../core/outcome.ts";
import type { Space } from "../../kernel/api.ts";
import { Cancellation } from "../../kernel/cancellation.ts";
import { ownerOf } from "./caller.ts";
import type { Exchange, Line } from "./exchange.ts";
import { capabilityLacking, invalidParams, missingCapability, objectParam } from "./protocol.ts";

/** How long a client has to come back with its answers. */
export const STATE_LIFE_MS = 15 * 60_000;
const MOST_WAITING = 1000;

interface Question {
  request: { method: string; params: JsonObject };
  answer(response: JsonObject): void;
}

/** By Space, agent and `requestState`. The state is a random handle, so there is nothing in it to forge. */
const waiting = new WeakMap<Space, Map<string, Map<unknown, Rounds>>>();

/** Ties a `requestState` to one caller and one request. */
export function bindingOf({ caller, method, params }: Exchange): string {
  return hash("sha256", canonicalJson([ownerOf(caller), method, params.name ?? params.uri, params.arguments ?? {}]));
}

export const staleState = () =>
  invalidParams("This requestState has expired, has been used, or belongs to another request.");

export function inputResponses({ params }: Exchange): Map<string, JsonObject> {
  const entries = Object.entries(objectParam(params, "inputResponses"));
  if (!entries.every(([, response]) => isObject(response)))
    throw invalidParams("Each input response must be an object.");
  return new Map(entries as [string, JsonObject][]);
}

function waitingFor({ caller }: Exchange): Map<unknown, Rounds> {
  const byAgent = waiting.get(caller.space) ?? new Map<string, Map<unknown, Rounds>>();
  const rounds = byAgent.get(caller.agent.name) ?? new Map<unknown, Rounds>();
  waiting.set(caller.space, byAgent.set(caller.agent.name, rounds));
  return rounds;
}

class Rounds implements Line {
  readonly signal = new Cancellation();
  /** Also true between rounds, when nobody would hear how the call ended. */
  readonly gone = { aborted: false };
  readonly capabilities: JsonObject;
  readonly onProgress: Line["onProgress"];
  readonly notify: Line["notify"];
  binding: string | undefined;
  #exchange: Exchange;
  #responses: Map<string, JsonObject>;
  readonly #questions = new Map<string, Question>();
  #asked = 0;
  #outcome: Outcome | undefined;
  #wake: (() => void) | undefined;
  #expiry: NodeJS.Timeout | undefined;

  constructor(exchange: Exchange, call: (line: Line) => Promise<Outcome>) {
    this.#exchange = exchange;
    this.#responses = inputResponses(exchange);
    this.capabilities = exchange.capabilities;
    this.onProgress = exchange.onProgress && ((update: Progress) => this.#exchange.onProgress?.(update));
    this.notify = exchange.notify && ((method, params) => this.#exchange.notify?.(method, params));
    void call(this).then((outcome) => {
      this.#outcome = outcome;
      this.#wake?.();
    });
  }

  async request(method: string, params: JsonObject, signal?: AbortSignal, name?: string): Promise<JsonObject> {
    const lacking = capabilityLacking(this.capabilities, method, params);
    if (lacking) throw missingCapability(lacking);
    if (this.#outcome) throw new Error("The caller is no longer there to be asked.");
    signal?.throwIfAborted();
    const key = name === undefined || this.#questions.has(name) ? `question_${++this.#asked}` : name;
    return new Promise((answer, reject) => {
      const question = { request: { method, params }, answer };
      this.#questions.set(key, question);
      const withdraw = () => {
        if (this.#questions.get(key) === question) this.#questions.delete(key);
        reject(new Error("The call ended before the client answered."));
      };
      signal?.addEventListener("abort", withdraw, { once: true });
      this.signal.addEventListener("abort", withdraw);
      // Questions that are asked together go out together.
      setImmediate(() => this.#wake?.());
    });
  }

  resume(exchange: Exchange, responses: Map<string, JsonObject>): void {
    clearTimeout(this.#expiry);
    this.#exchange = exchange;
    this.#responses = responses;
    this.gone.aborted = false;
  }

  /** Waits for the call to end, or to have questions that the present request has not answered. */
  async next(finish: (outcome: Outcome) => JsonObject | Promise<JsonObject>): Promise<JsonObject> {
    this.#exchange.signal.addEventListener("abort", () => this.#abandon());
    while (!this.#outcome) {
      for (const [key, question] of this.#questions) {
        const response = this.#responses.get(key);
        if (!response) continue;
        this.#responses.delete(key);
        this.#questions.delete(key);
        question.answer(response);
      }
      if (this.#questions.size > 0) return this.#park();
      await new Promise<void>((wake) => {
        this.#wake = wake;
      });
    }
    return finish(this.#outcome);
  }

  #abandon(): void {
    clearTimeout(this.#expiry);
    this.gone.aborted = true;
    this.signal.abort();
  }

  #park(): JsonObject {
    const all = waitingFor(this.#exchange);
    const drop = (state: unknown) => {
      const rounds = all.get(state);
      if (rounds) rounds.#abandon();
      all.delete(state);
    };
    if (all.size >= MOST_WAITING) drop(all.keys().next().value);
    const requestState = randomUUID();
    all.set(requestState, this);
    this.binding ??= bindingOf(this.#exchange);
    this.gone.aborted = true;
    this.#expiry = setTimeout(drop, STATE_LIFE_MS, requestState).unref();
    const requests = Array.from(this.#questions, ([key, { request }]) => [key, request]);
    return { resultType: "input_required", inputRequests: Object.fromEntries(requests), requestState };
  }
}

/** Makes a call that may ask the client things, or picks up the one that is waiting for this request's answers. */
export function converse(
  exchange: Exchange,
  call: (line: Line) => Promise<Outcome>,
  finish: (outcome: Outcome) => JsonObject | Promise<JsonObject>,
): Promise<JsonObject> {
  const { stateless, capabilities, params } = exchange;
  if (stateless && params.requestState !== undefined) {
    const all = waitingFor(exchange);
    const rounds = all.get(params.requestState);
    if (rounds?.binding !== bindingOf(exchange)) throw staleState();
    rounds.resume(exchange, inputResponses(exchange));
    all.delete(params.requestState);
    return rounds.next(finish);
  }
  const askable = stateless && (capabilities.elicitation || capabilities.sampling || capabilities.roots);
  return askable ? new Rounds(exchange, call).next(finish) : call(exchange).then(finish);
}
