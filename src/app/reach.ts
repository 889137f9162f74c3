// Whether the sources that a call needs are there: its own, and those of the operators that it may call.

import type { Registry } from "../kernel/registry/registry.ts";
import type { HostedSource } from "./hosted-source.ts";

export class Reach {
  sources: ReadonlyMap<string, HostedSource> = new Map();
  readonly #startsNothing: boolean;
  #registry: Registry | undefined;
  #allTried = false;

  constructor(startsNothing: boolean) {
    this.#startsNothing = startsNothing;
  }

  use(sources: ReadonlyMap<string, HostedSource>, registry: Registry): void {
    this.sources = sources;
    this.#registry = registry;
    this.#allTried = false;
  }

  /** Starts those that were left until they were needed. */
  readonly starting = (name: string): Promise<unknown> | undefined => {
    if (this.#allTried || this.#startsNothing) return undefined;
    this.#allTried = [...this.sources.values()].every(({ tried }) => tried);
    const untried = this.#needed(name).filter(({ tried }) => !tried);
    return untried.length === 0 ? undefined : Promise.all(untried.map((source) => source.start()));
  };

  readonly isUp = (name: string): boolean => {
    void this.starting(name);
    return this.#needed(name).every(({ health, tried }) => tried && health.state === "up");
  };

  readonly whyDown = (name: string): string | undefined =>
    this.#needed(name).find(({ health }) => health.state === "degraded")?.whyDown;

  #needed(name: string): HostedSource[] {
    const names = new Set([name]);
    const needed = new Set<string>();
    for (const each of names) {
      const listing = this.#registry?.get(each);
      for (const source of listing ? [listing.source] : (this.#registry?.sourcesOf(each) ?? [])) needed.add(source);
      for (const used of listing?.uses ?? []) names.add(used);
    }
    return [...needed].flatMap((source) => this.sources.get(source) ?? []);
  }
}
