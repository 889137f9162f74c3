// Requests and notes between the gateway and an isolate, the same in both directions. They cross as JSON text, so a
// value arrives just as it would from any other source, with its long numbers exact.

import { ChurnMap } from "../../core/churn-map.ts";
import { Failure, type FailureOptions, toFailure } from "../../core/failure.ts";
import { parseJson, stringifyJson } from "../../core/json.ts";
import { formatSize } from "../../core/units.ts";

/** For each method, a function of its params and of the request's cancellation. */
export type Methods<Self> = { [Method in keyof Self]: (params: never, signal: () => AbortSignal) => unknown };
type Params<Handler> = Handler extends (params: infer Given, ...rest: never[]) => unknown ? Given : never;
type Answer<Handler> = Handler extends (...given: never[]) => infer Value ? Awaited<Value> : never;

type Message =
  | { method: string; params: unknown; id?: number }
  | { cancel: number; reason: string; name: string }
  | { answers: number; value?: unknown; failure?: FailureOptions & { message: string } };

/** Marks our messages: a module in a process can use the same channel. */
const MARK = "toolkernel:";

export class Channel<Theirs extends Methods<Theirs>, Ours extends Methods<Ours>> {
  readonly #post: (text: string) => void;
  readonly #ours: Ours;
  readonly #limit: number;
  readonly #asked = new ChurnMap<number, { resolve(value: never): void; reject(failure: Failure): void }>();
  /** A controller is made only when it is wanted or used. */
  readonly #serving = new ChurnMap<number, () => AbortController>();
  #lastId = 0;

  /** `limit` is the size of the largest answer that this side may give. */
  constructor(post: (text: string) => void, ours: Ours, limit = Number.POSITIVE_INFINITY) {
    this.#post = (text) => post(MARK + text);
    this.#ours = ours;
    this.#limit = limit;
  }

  /** Throws when `params` cannot be written as JSON. `cancel` only tells the other side, which still answers. */
  request<Method extends keyof Theirs & string>(method: Method, params: Params<Theirs[Method]>) {
    const id = ++this.#lastId;
    this.#post(stringifyJson({ id, method, params }));
    const answer = new Promise<Answer<Theirs[Method]>>((resolve, reject) => this.#asked.set(id, { resolve, reject }));
    const cancel = (reason: unknown) => {
      const { message = "It was cancelled.", name = "AbortError" } = (reason ?? {}) as Partial<Error>;
      if (this.#asked.has(id)) this.#post(stringifyJson({ cancel: id, reason: message, name }));
    };
    return { answer, cancel };
  }

  note<Method extends keyof Theirs & string>(method: Method, params: Params<Theirs[Method]>): void {
    this.#post(stringifyJson({ method, params }));
  }

  receive(text: unknown): void {
    if (typeof text !== "string" || !text.startsWith(MARK)) return;
    const message = parseJson(text.slice(MARK.length)) as Message;
    if ("method" in message) void this.#serve(message.method as keyof Ours, message.params, message.id);
    else if ("cancel" in message) {
      this.#serving
        .get(message.cancel)?.()
        .abort(Object.assign(new Error(message.reason), { name: message.name }));
    } else {
      const asked = this.#asked.get(message.answers);
      this.#asked.delete(message.answers);
      if (message.failure) asked?.reject(new Failure(message.failure.message, message.failure));
      else asked?.resolve(message.value as never);
    }
  }

  /** The other side is gone. */
  end(failure: Failure): void {
    for (const { reject } of this.#asked.values()) reject(failure);
    for (const controller of this.#serving.values()) controller().abort(failure);
  }

  async #serve(method: keyof Ours, params: unknown, id: number | undefined): Promise<void> {
    let made: AbortController | undefined;
    const controller = () => {
      made ??= new AbortController();
      return made;
    };
    if (id !== undefined) this.#serving.set(id, controller);
    let answer: Omit<Message & { answers: number }, "answers">;
    try {
      answer = { value: await this.#ours[method](params as never, () => controller().signal) };
    } catch (thrown) {
      const failure = toFailure(thrown);
      answer = { failure: { ...failure, message: failure.message } };
    }
    if (id === undefined) return;
    this.#serving.delete(id);
    this.#post(this.#write({ answers: id, ...answer }));
  }

  #write(message: Message & { answers: number }): string {
    const instead = (code: "too_large" | "invalid_output", why: string) =>
      stringifyJson({ answers: message.answers, failure: { message: why, code, delivery: "lost" } });
    try {
      const text = stringifyJson(message);
      if (text.length <= this.#limit) return text;
      return instead("too_large", `The result is larger than ${formatSize(this.#limit)} (limits.reply).`);
    } catch (thrown) {
      return instead("invalid_output", `The result is not plain data: ${toFailure(thrown).message}`);
    }
  }
}
