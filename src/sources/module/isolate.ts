// One worker or process, as the gateway sees it. It does one thing at a time, so ending it costs only that.

import { Failure } from "../../core/failure.ts";
import type { RunContext } from "../../core/operator.ts";
import { formatSize } from "../../core/units.ts";
import { Channel } from "./channel.ts";
import { type Launched, OUT_OF_MEMORY } from "./launch.ts";
import type { GatewayMethods, IsolateMethods, Run } from "./protocol.ts";

/** How long code has to heed a cancellation before its isolate is ended. */
const GRACE_MS = 1000;

export class Isolate {
  readonly channel: Channel<IsolateMethods, GatewayMethods>;
  /** Resolves once it has ended, and nothing of it is left. */
  readonly ended: Promise<void>;
  alive = true;
  /** How many of its run's own calls are under way. */
  calling = 0;
  readonly #launched: Launched;
  readonly #memory: number;
  readonly #onCalling: () => void;
  #onEnd = () => {};
  #turn = 0;
  #running: RunContext | undefined;

  constructor(launch: (receive: (message: unknown) => void) => Launched, memory: number, onCalling: () => void) {
    this.#memory = memory;
    this.#onCalling = onCalling;
    this.channel = new Channel((text) => this.#launched.post(text), this.#methods());
    this.#launched = launch((message) => this.channel.receive(message));
    this.ended = new Promise<void>((resolve) => {
      this.#onEnd = resolve;
    }).then(() => this.#launched.kill());
    void this.#launched.ended.then((how) => this.end(how));
  }

  /** Resolves or rejects when the isolate is free again, which after a cancellation is within the grace period. */
  async run(run: Pick<Run, "operator" | "input" | "convert">, context: RunContext) {
    const { id, agent, deadline, key, settings, conversation, trace, wantsProgress, client } = context;
    const { answer, cancel } = this.channel.request("run", {
      ...run,
      turn: ++this.#turn,
      facts: { id, agent, deadline, key, settings, conversation, trace, wantsProgress },
      client: client && { capabilities: client.capabilities, notifies: client.notify !== undefined },
    });
    this.#running = context;
    let grace: NodeJS.Timeout | undefined;
    context.onAbort((reason) => {
      if (this.#running !== context) return;
      cancel(reason);
      grace = setTimeout(() => this.end("did not stop when it was told to"), GRACE_MS);
    });
    try {
      return await answer;
    } finally {
      this.#running = undefined;
      clearTimeout(grace);
    }
  }

  /** `how` ends the sentence that whatever it was doing fails with. */
  end(how: string): void {
    if (!this.alive) return;
    this.alive = false;
    const cap = how === OUT_OF_MEMORY ? ` (its cap is ${formatSize(this.#memory)})` : "";
    this.channel.end(new Failure(`The module ${how}${cap}.`, { code: "crashed", delivery: "lost" }));
    this.#onEnd();
  }

  #during(turn: number): RunContext {
    if (turn === this.#turn && this.#running && this.alive) return this.#running;
    throw new Failure("The call that this context belongs to has ended.");
  }

  #methods(): GatewayMethods {
    return {
      call: async ({ turn, name, input, options }, signal) => {
        const context = this.#during(turn);
        this.calling++;
        this.#onCalling();
        return context.call(name, input, { ...options, signal: signal() }).finally(() => this.calling--);
      },
      progress: ({ turn, update }) => this.#during(turn).progress(update),
      detach: async ({ turn, timeoutMs }) => {
        const context = this.#during(turn);
        await context.detach(timeoutMs);
        return context.deadline;
      },
      ask: async ({ turn, method, params }, signal) => {
        const { client } = this.#during(turn);
        if (!client) throw new Failure("The caller's client can no longer be asked.");
        return client.request(method, params, signal());
      },
      tell: ({ turn, method, params }) => this.#during(turn).client?.notify?.(method, params),
      outOfMemory: () => this.end(OUT_OF_MEMORY),
    };
  }
}
