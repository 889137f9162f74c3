// Stops sending to what keeps failing. Each process judges for itself, since it has connections of its own.

import type { Clock } from "../../core/clock.ts";
import type { SourceSettings } from "../../core/settings.ts";

const DEFAULTS = { failures: 5, cooldown: 5000 };

type State = { open: false; failures: number } | { open: true; until: number };

export class Breakers {
  readonly #states = new Map<string, State>();
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** How long to wait, or 0 to go ahead. After each cooldown one call goes ahead as a probe. */
  enter(domain: string, settings: SourceSettings["breaker"]): number {
    const state = this.#states.get(domain);
    if (!state?.open) return 0;
    const now = this.#clock();
    if (now < state.until) return state.until - now;
    state.until = now + (typeof settings === "object" ? settings : DEFAULTS).cooldown;
    return 0;
  }

  isOpen(domain: string): boolean {
    return this.#states.get(domain)?.open ?? false;
  }

  succeeded(domain: string): void {
    this.#states.delete(domain);
  }

  /** Says whether this failure opened it. */
  failed(domain: string, settings: SourceSettings["breaker"] = DEFAULTS): boolean {
    if (typeof settings !== "object") return false;
    const state = this.#states.get(domain);
    const failures = state?.open ? settings.failures : (state?.failures ?? 0) + 1;
    const open = failures >= settings.failures;
    this.#states.set(domain, open ? { open, until: this.#clock() + settings.cooldown } : { open, failures });
    return open && !state?.open;
  }
}
