import { hash } from "node:crypto";
import { distance } from "fastest-levenshtein";

export const NAME = /^[A-Za-z0-9_-]{1,64}$/;

/** The start of `plain`, ended by a hash of the name that it was made from. */
export const hashedName = (plain: string, whole: string) =>
  `${plain.slice(0, 55)}_${hash("sha256", whole).slice(0, 8)}`;

/** A name that every model API takes. One that is too long keeps its start, and ends in a hash of the whole. */
export function portableName(name: string): string {
  const plain = name.replace(/[^A-Za-z0-9_-]/gu, "_");
  return plain.length <= 64 ? plain : hashedName(plain, name);
}

export const isPattern = (pattern: string) => pattern.includes("*");

/** Whether `name` fits `pattern`, in which `*` stands for any run of characters. */
export function matches(pattern: string, name: string): boolean {
  if (!isPattern(pattern)) return pattern === name;
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop() ?? "";
  if (!name.startsWith(first)) return false;
  let from = first.length;
  for (const part of rest) {
    const at = name.indexOf(part, from);
    if (at < 0) return false;
    from = at + part.length;
  }
  return name.length - last.length >= from && name.endsWith(last);
}

/** Many names and patterns, filed so that a name is tried only against those that begin as it does. */
export class Patterns {
  readonly #patterns: readonly string[];
  /** Places, by the text before the first `*`. */
  readonly #beginnings = new Map<string, number[]>();
  readonly #exact = new Map<string, number[]>();
  readonly #lengths = new Set<number>();

  constructor(patterns: readonly string[]) {
    this.#patterns = patterns;
    for (const [place, pattern] of patterns.entries()) {
      const star = pattern.indexOf("*");
      const [filed, key] = star < 0 ? [this.#exact, pattern] : [this.#beginnings, pattern.slice(0, star)];
      if (star >= 0) this.#lengths.add(star);
      filed.get(key)?.push(place) ?? filed.set(key, [place]);
    }
  }

  /** The places of those that `name` fits, in order. */
  fitting(name: string): readonly number[] {
    let places = this.#exact.get(name) ?? [];
    for (const length of this.#lengths) {
      const begun = length <= name.length && this.#beginnings.get(name.slice(0, length));
      if (begun) places = places.concat(begun.filter((place) => matches(this.#patterns[place] as string, name)));
    }
    return places.length > 1 ? places.sort((a, b) => a - b) : places;
  }
}

/** Up to three of `known` that `name` may be a misspelling of: those that are nearest. */
export function nearest(name: string, known: Iterable<string>): string[] {
  const wanted = name.slice(0, 128).toLowerCase();
  const ending = `_${wanted}`;
  let reach = Math.min(Math.max(2, Math.floor(wanted.length / 4)), wanted.length - 1);
  let near: string[] = [];
  for (const other of known) {
    const lower = other.toLowerCase();
    const isEnding = lower.endsWith(ending);
    if (!isEnding && Math.abs(lower.length - wanted.length) > reach) continue;
    const gap = isEnding ? 1 : distance(wanted, lower);
    if (gap < reach) [near, reach] = [[], gap];
    if (gap === reach && near.length < 3) near.push(other);
  }
  return near;
}

/** A sentence to add to a message, with its leading space; empty when nothing is near. */
export function didYouMean(name: string, known: Iterable<string>): string {
  const near = nearest(name, known);
  return near.length === 0 ? "" : ` Did you mean ${near.join(" or ")}?`;
}
