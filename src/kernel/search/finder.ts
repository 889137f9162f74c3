// Search as callers use it: over their own tools, with health, error rate and cost breaking ties.

import type { Listing } from "../../core/operator.ts";
import type { Embedder } from "../../core/source.ts";
import { isTool } from "../agent.ts";
import type { Search } from "../builtins.ts";
import type { Runtime } from "../runtime.ts";
import type { Ranker } from "./ranker.ts";

export class Finder {
  readonly #runtime: Runtime;
  readonly #tools = new WeakMap<readonly Listing[], Listing[]>();
  #embedder: Embedder | undefined;
  #ranker: Promise<Ranker> | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  use(embedder: Embedder | undefined): void {
    if (embedder !== this.#embedder) this.#ranker = undefined;
    this.#embedder = embedder;
  }

  readonly forCaller: Search = (caller, text, limit) => this.among(caller.list(this.#runtime.registry), text, limit);

  async among(listings: readonly Listing[], text: string, limit: number): Promise<Listing[]> {
    const { store: records, log } = this.#runtime;
    const tools = this.#tools.get(listings) ?? listings.filter(isTool);
    this.#tools.set(listings, tools);
    this.#ranker ??= import("./ranker.ts").then(({ Ranker }) => new Ranker({ embedder: this.#embedder, records, log }));
    return (await this.#ranker).search(tools, text, { limit, penalty: this.#penalty });
  }

  readonly #penalty = ({ name, status, settings }: Listing): number => {
    const { registry, breakers, usage } = this.#runtime;
    const unwell = !this.#runtime.isUp(name) || breakers.isOpen(registry.find(name)?.faultDomain ?? "");
    const cost = Object.values(settings.cost ?? {}).reduce<number>(
      (sum, each) => sum + (typeof each === "number" ? each : 1),
      0,
    );
    return (unwell ? 8 : 0) + (status === "active" ? 0 : 4) + 2 * usage.errorRate(name) + cost / (cost + 1) / 10;
  };
}
