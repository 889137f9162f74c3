// This process's calls that wait for a concurrency slot, in order. Only the first in each line asks the store: at
// once when a call here leaves, and otherwise every few milliseconds, since another process's may have.

const POLL_MS = 20;

export class Lines {
  readonly #lines = new Map<string, Set<() => void>>();

  isBusy(gate: string): boolean {
    return this.#lines.has(gate);
  }

  /** `wake` is called whenever it is first in line and should try, until it leaves. Returns the way to leave. */
  join(gate: string, wake: () => void): () => void {
    let line = this.#lines.get(gate);
    if (!line) {
      const opened = new Set<() => void>();
      const poll = setInterval(() => (opened.size > 0 ? this.nudge(gate) : clearInterval(poll)), POLL_MS);
      this.#lines.set(gate, opened);
      line = opened;
    }
    line.add(wake);
    return () => {
      line.delete(wake);
      if (line.size === 0) this.#lines.delete(gate);
      else this.nudge(gate);
    };
  }

  nudge(gate: string): void {
    this.#lines.get(gate)?.values().next().value?.();
  }
}
