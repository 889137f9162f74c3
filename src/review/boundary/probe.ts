// How a case makes its calls. Each goes down the whole call path. One that reaches the real tool is in the real journal,
// and one to a stand-in is made in a Space that is then thrown away.

import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../../core/failure.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Listing, Operator, RunContext } from "../../core/operator.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { OperatorSettings } from "../../core/settings.ts";
import { keyingOf } from "../../core/settings.ts";
import type { Rate } from "../../core/units.ts";
import type { Agent } from "../../kernel/api.ts";
import type { Reviewable, Sandbox } from "../reviewable.ts";

const RESTART_WAIT_MS = 15_000;
const SLOWEST_PACE_MS = 5000;
const anything = (value: unknown) => ({ value });

const withKey = (context: RunContext, key: string): RunContext =>
  new Proxy(context, {
    get(real, name: keyof RunContext) {
      const value = name === "key" ? key : real[name];
      return typeof value === "function" ? value.bind(real) : value;
    },
  });

export interface StandIn {
  /** Calls as an agent that is granted the operator. */
  call(input: unknown, options?: Parameters<Agent["call"]>[2]): Promise<Outcome>;
  /** Calls as one that is granted everything else. */
  callUngranted(input: unknown): Promise<Outcome>;
  /** How many times it has been reached. */
  readonly runs: number;
}

export interface SendOptions {
  /** Sends the input even if it does not fit the contract. */
  unchecked?: boolean;
  /** Cancels the call as soon as it has been handed to the source. */
  cancel?: boolean;
  /** Does not wait for a source that is down to start again. */
  atOnce?: boolean;
  /** It goes upstream, but the kernel is not given it, so a repeat is sent and not replayed. */
  key?: string;
}

export class Probe {
  readonly listing: Listing;
  /** Whether the tool is a program of its own that is sent arguments as they are, and so must check them itself. */
  readonly checksItself: boolean;
  /** Why nothing may be sent to the real tool. */
  readonly offline: string | undefined;
  readonly #space: Reviewable;
  readonly #operator: Operator;
  readonly #paceMs: number;
  #sentAt = 0;

  constructor(space: Reviewable, listing: Listing, operator: Operator, writes: boolean) {
    const source = (space.config.sources[listing.source] ?? {}) as JsonObject;
    const rates = [listing.settings.rateLimit, source.rateLimit as Rate | undefined];
    this.listing = listing;
    this.checksItself = "command" in source || "url" in source;
    this.#space = space;
    this.#operator = operator;
    this.#paceMs = Math.max(...rates.map((rate) => (rate ? rate.windowMs / rate.calls : 0)));
    this.offline = this.#whyOffline(writes);
  }

  #whyOffline(writes: boolean): string | undefined {
    const { name, effect, settings, held } = this.listing;
    const stops = this.#space.stops().map(({ target }) => target as string);
    if (!this.#isUp()) return "Its source is down.";
    if (held) return `It is held: ${held}.`;
    if (stops.includes(`operator:${name}`) || (effect === "write" && stops.includes("writes"))) return "It is stopped.";
    if (effect === "write" && !writes) return "It is a write, and live writes were not asked for.";
    if (settings.cost && !writes) return "It has a cost, so it is sent only when live writes are asked for.";
    return this.#paceMs > SLOWEST_PACE_MS ? "Its rate limit is too low to spend on tests." : undefined;
  }

  /** One attempt at the real tool, with its result held strictly to the contract. */
  async send(input: unknown, { unchecked, cancel, atOnce, key }: SendOptions = {}): Promise<Outcome> {
    await this.#ready(atOnce ? 0 : RESTART_WAIT_MS);
    const { timeout, empty, mask, omit, cost } = this.listing.settings;
    const { header } = keyingOf(this.listing.settings);
    const controller = new AbortController();
    const run: Operator["run"] = (value, context) => {
      // A source would hold the call until it had started again, and so hide that it went down.
      if (atOnce && !this.#isUp()) throw new Failure("Its source went down.", { code: "crashed", delivery: "unsent" });
      const running = this.#operator.run(value, key === undefined ? context : withKey(context, key));
      if (cancel) setImmediate(() => controller.abort());
      return running;
    };
    const settings: OperatorSettings = { timeout, empty, mask, omit, cost, strict: true, retry: "off" };
    if (header) settings.idempotency = { header };
    return this.#inSandbox(
      true,
      { run, ...(unchecked && { validateInput: anything }) },
      settings,
      async ({ granted }) => {
        const outcome = await granted.call(this.listing.name, input, { signal: controller.signal });
        // It has become a job, which a case does not wait for.
        if (outcome.status === "pending") await granted.cancel(outcome.id);
        return outcome;
      },
    );
  }

  /** Runs `use` against a stand-in that does what `behave` says on its first run, its second and so on. */
  withStandIn<Value>(
    behave: (run: number, context: RunContext) => unknown,
    use: (standIn: StandIn) => Promise<Value>,
    overrides: OperatorSettings = {},
  ): Promise<Value> {
    const { name, settings } = this.listing;
    const { retry, idempotent, idempotency, rejectedWhen } = settings;
    const attempts = typeof retry === "object" ? retry.attempts : typeof retry === "number" ? retry + 1 : undefined;
    const quick =
      retry === "off" || retry === false ? retry : { ...(attempts && { attempts }), backoff: 1, maxBackoff: 1 };
    // The stand-in has no result to read a resource from.
    const keyed = typeof idempotency === "object" ? { ...idempotency, resource: undefined } : idempotency;
    let runs = 0;
    return this.#inSandbox(
      false,
      { run: async (_, context) => ({ data: (await behave(++runs, context)) ?? null }), validateOutput: anything },
      { idempotent, idempotency: keyed, rejectedWhen, retry: quick, ...overrides },
      ({ granted, ungranted }) =>
        use({
          call: (input, options) => granted.call(name, input, options),
          callUngranted: (input) => ungranted.call(name, input),
          get runs() {
            return runs;
          },
        }),
    );
  }

  async #inSandbox<Value>(
    live: boolean,
    parts: Pick<Operator, "run" | "validateInput" | "validateOutput">,
    settings: OperatorSettings,
    use: (sandbox: Sandbox) => Promise<Value>,
  ): Promise<Value> {
    const { name, effect, risk } = this.listing;
    const { contract, validateInput, validateOutput } = this.#operator;
    const operator = {
      name,
      contract,
      validateInput,
      validateOutput,
      settings: { ...settings, effect, risk },
      ...parts,
    };
    const sandbox = await this.#space.sandbox(operator, live);
    return use(sandbox).finally(sandbox.close);
  }

  #isUp(): boolean {
    return this.#space.sources().every(({ name, health }) => name !== this.listing.source || health.state === "up");
  }

  /** Keeps within the rate limit, and gives a source that an earlier case crashed the time to start again. */
  async #ready(waitMs: number): Promise<void> {
    const early = this.#sentAt + this.#paceMs - Date.now();
    if (early > 0) await sleep(early);
    const giveUp = Date.now() + waitMs;
    while (!this.#isUp() && Date.now() < giveUp) await sleep(25);
    this.#sentAt = Date.now();
  }
}
