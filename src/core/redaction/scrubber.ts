// Secrets are hidden by value, wherever they turn up: nobody can list the fields in which a tool may echo one.

import { spellingsOf } from "./encodings.ts";
import { Needles, REDACTED } from "./needles.ts";
import { isBinary, rewrite } from "./rewrite.ts";

/** A shorter value, such as `true` or `8080`, cannot be told from ordinary text, and is left alone. */
export const SHORTEST_SECRET = 6;
const KEPT_IN_SERIES = 8;

export class Scrubber {
  readonly #lasting = new Set<string>();
  readonly #series = new Map<string, string[]>();
  readonly #numbers = new Set<number>();
  #needles: Needles | undefined;

  /** A secret that rotates names its `series`, of which only the latest few values are remembered. */
  add(secret: string, series?: string): void {
    const value = secret.trim();
    if (value.length < SHORTEST_SECRET || this.#lasting.has(value)) return;
    if (series === undefined) this.#lasting.add(value);
    else {
      const values = this.#series.get(series) ?? [];
      const known = values.includes(value);
      this.#series.set(series, [...values.filter((other) => other !== value), value].slice(-KEPT_IN_SERIES));
      if (known) return;
    }
    if (String(Number(value)) === value) this.#numbers.add(Number(value));
    this.#needles = undefined;
  }

  text(text: string): string {
    return this.#isEmpty ? text : this.#index.replace(text);
  }

  /** Scrubs strings and keys at any depth. The value is never changed, and is returned itself when nothing matched. */
  value<T>(value: T): T {
    return this.#isEmpty ? value : (this.#item(value, undefined, this) as T);
  }

  get #isEmpty(): boolean {
    return this.#lasting.size === 0 && this.#series.size === 0;
  }

  get #index(): Needles {
    this.#needles ??= new Needles([...this.#lasting, ...[...this.#series.values()].flat()].flatMap(spellingsOf));
    return this.#needles;
  }

  readonly #key = (key: string) => this.#index.replace(key);

  readonly #item = (value: unknown, key: string | undefined, holder: object): unknown => {
    if (typeof value === "string") return this.#index.replace(value, isBinary(holder, key) ? "A" : undefined);
    if (typeof value === "number") return this.#numbers.size > 0 && this.#numbers.has(value) ? REDACTED : value;
    if (typeof value !== "object" || value === null) return value;
    if (!ArrayBuffer.isView(value)) return rewrite(value, this.#item, this.#key);
    const bytes = Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("latin1");
    const scrubbed = this.#index.replace(bytes, "*");
    return scrubbed === bytes ? value : Buffer.from(scrubbed, "latin1");
  };
}
