// Decides who may use a connection. Each claimant can have a few, but the last ones are only for those that have
// none, so that sources with slow queries leave room for the others.

const MOST_EACH = 4;
const MOST_SHARED = 8;
const MOST = 16;

interface Claims {
  running: number;
  waiting: Set<() => void>;
}

export class Turns {
  readonly #claims = new Map<object, Claims>();
  #running = 0;

  /** Calls `begin` when the turn comes, which may be at once. Returns a function that ends the turn, or the wait. */
  take(claimant: object, begin: () => void): () => void {
    const claims = this.#claims.get(claimant) ?? { running: 0, waiting: new Set() };
    this.#claims.set(claimant, claims);
    claims.waiting.add(begin);
    this.#admit();
    let over = false;
    return () => {
      if (over) return;
      over = true;
      if (!claims.waiting.delete(begin)) {
        claims.running--;
        this.#running--;
      }
      // It goes to the back of the line.
      this.#claims.delete(claimant);
      if (claims.running + claims.waiting.size > 0) this.#claims.set(claimant, claims);
      this.#admit();
    };
  }

  #admit(): void {
    for (const claims of this.#claims.values()) {
      for (const begin of claims.waiting) {
        if (claims.running === MOST_EACH || this.#running >= (claims.running > 0 ? MOST_SHARED : MOST)) break;
        claims.waiting.delete(begin);
        claims.running++;
        this.#running++;
        begin();
      }
    }
  }
}
