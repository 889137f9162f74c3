// Lends isolates, one to each call. An isolate costs tens of milliseconds and megabytes to start, and most calls take
// less than that to finish, so the pool grows only when a call has had to wait, and shrinks again when it is quiet.

import { type Failure, toFailure, unavailable } from "../../core/failure.ts";
import type { Isolate } from "./isolate.ts";

const GROW_AFTER_MS = 10;
const IDLE_MS = 60_000;

interface Waiter {
  since: number;
  resolve(isolate: Isolate): void;
  reject(failure: Failure): void;
}

export interface Maker {
  /** `onCalling` hears that the isolate has begun to wait for a call of its own. May throw. */
  make(onCalling: () => void): Isolate;
  /** Resolves when it can take calls. */
  prepare(isolate: Isolate): Promise<void>;
}

export class Pool {
  readonly #maker: Maker;
  readonly #size: number;
  readonly #all = new Set<Isolate>();
  /** Those that are to be ended, and not lent again. */
  readonly #stale = new WeakSet<Isolate>();
  readonly #waiting = new Set<Waiter>();
  readonly #trimming = setInterval(() => this.#trim(), IDLE_MS).unref();
  #idle: Isolate[] = [];
  /** The fewest that were idle at any time since the last trim. */
  #unneeded = 0;
  #starting = 0;
  #growth: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(maker: Maker, size: number) {
    this.#maker = maker;
    this.#size = size;
  }

  /** Starts one more. Rejects with the reason when it cannot. */
  async add(): Promise<void> {
    if (this.#closed) throw unavailable("The source was closed.");
    const isolate = this.#maker.make(() => this.#plan());
    this.#all.add(isolate);
    void isolate.ended.then(() => {
      this.#all.delete(isolate);
      this.#plan();
    });
    this.#starting++;
    try {
      await this.#maker.prepare(isolate);
    } catch (thrown) {
      isolate.end("could not be loaded");
      throw thrown;
    } finally {
      this.#starting--;
    }
    this.give(isolate);
  }

  /** `onWait` is given a function that gives the wait up. What is taken must be given back. */
  take(onWait: (giveUp: (failure: Failure) => void) => void): Isolate | Promise<Isolate> {
    if (this.#closed) throw unavailable("The source was closed.");
    for (let isolate = this.#idle.pop(); isolate; isolate = this.#idle.pop()) {
      this.#unneeded = Math.min(this.#unneeded, this.#idle.length);
      if (isolate.alive) return isolate;
    }
    return new Promise((resolve, reject) => {
      const waiter = { since: performance.now(), resolve, reject };
      this.#waiting.add(waiter);
      onWait((failure) => this.#waiting.delete(waiter) && reject(failure));
      this.#plan();
    });
  }

  give(isolate: Isolate): void {
    if (this.#stale.has(isolate)) isolate.end("was replaced");
    const [waiter] = this.#waiting;
    if (isolate.alive && waiter) {
      this.#waiting.delete(waiter);
      waiter.resolve(isolate);
    } else if (isolate.alive) this.#idle.push(isolate);
    this.#plan();
  }

  /** Replaces every isolate but `kept`, each once its call has finished. */
  renew(kept?: Isolate): void {
    for (const isolate of this.#all) if (isolate !== kept) this.#stale.add(isolate);
    for (const isolate of this.#idle.splice(0)) isolate.end("was replaced");
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#trimming);
    clearTimeout(this.#growth);
    this.#refuse(unavailable("The source was closed."));
    for (const isolate of this.#all) isolate.end("was closed");
    await Promise.all([...this.#all].map(({ ended }) => ended));
  }

  #plan(): void {
    if (this.#waiting.size > 0) this.#growth ??= setTimeout(() => this.#grow(), GROW_AFTER_MS);
  }

  #grow(): void {
    this.#growth = undefined;
    const [oldest] = this.#waiting;
    if (!oldest) return;
    if (performance.now() - oldest.since < GROW_AFTER_MS && this.#all.size > 0) {
      this.#plan();
      return;
    }
    // One that waits for a call of its own does not count, or calls into the same module could wait for each other.
    const working = [...this.#all].filter(({ alive, calling }) => alive && calling === 0).length;
    const wanted = Math.min(this.#waiting.size - this.#starting, this.#size - working);
    for (let count = 0; count < wanted; count++) {
      this.add().catch((thrown) => {
        const isAlone = ![...this.#all].some(({ alive, calling }) => alive && calling === 0);
        if (isAlone) this.#refuse(unavailable(toFailure(thrown).message));
      });
    }
  }

  #refuse(failure: Failure): void {
    for (const { reject } of this.#waiting) reject(failure);
    this.#waiting.clear();
  }

  #trim(): void {
    const spare = Math.min(this.#unneeded, this.#idle.length - 1);
    for (const isolate of this.#idle.splice(0, spare)) isolate.end("was not needed");
    this.#unneeded = this.#idle.length;
  }
}
