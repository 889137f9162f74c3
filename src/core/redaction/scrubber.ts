// Secrets are hidden by value, wherever they turn up: nobody can list the fields in which a tool may echo one.

import { spellingsOf } from "./encodings.ts";
import { Needles, REDACTED } from "./needles.ts";
import { isBinary, rewrite } from "./rewrite.ts";

/** A shorter value, such as `true` or `8080`, cannot be told from ordinary text, and is left alone. */
export const SHORTEST_SECRET = 6;
const KEPT_IN_SERIES = 8;
const MOST_RETIRED = 64;

export class Scrubber {
  readonly #lasting = new Set<string>();
  readonly #series = new Map<string, string[]>();
  readonly #numbers = new Set<number>();
  readonly #known = new Set<string>();
  /** Indexed when they are first needed, so that a command which scrubs nothing pays nothing. */
  #waiting: string[] = [];
  #needles: Needles | undefined;
  #retired = 0;

  /** A secret that rotates names its `series`, of which only the latest few values are sure to be remembered. */
  add(secret: string, series?: string): void {
    const value = secret.trim();
    if (value.length < SHORTEST_SECRET) return;
    if (series === undefined) this.#lasting.add(value);
    else {
      const values = [...(this.#series.get(series) ?? []).filter((other) => other !== value), value];
      if (values.length > KEPT_IN_SERIES) this.#retired++;
      this.#series.set(series, values.slice(-KEPT_IN_SERIES));
    }
    if (this.#retired > MOST_RETIRED + this.#known.size / 2) this.#forgetRetired();
    else this.#learn(value);
  }

  text(text: string): string {
    return this.#known.size === 0 ? text : this.#index.replace(text);
  }

  /** Scrubs strings and keys at any depth. The value is never changed, and is returned itself when nothing matched. */
  value<T>(value: T): T {
    return this.#known.size === 0 ? value : (this.#item(value, undefined, this) as T);
  }

  #learn(value: string): void {
    if (this.#known.has(value)) return;
    this.#known.add(value);
    this.#waiting.push(value);
    if (String(Number(value)) === value) this.#numbers.add(Number(value));
  }

  #forgetRetired(): void {
    this.#known.clear();
    this.#numbers.clear();
    this.#waiting = [];
    this.#needles = undefined;
    this.#retired = 0;
    for (const values of [this.#lasting, ...this.#series.values()]) for (const value of values) this.#learn(value);
  }

  get #index(): Needles {
    this.#needles ??= new Needles();
    if (this.#waiting.length > 0) this.#needles.add(this.#waiting.splice(0).flatMap(spellingsOf));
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
