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
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return pattern === name;
  if (!name.startsWith(first)) return false;
  let from = first.length;
  for (const part of rest) {
    const at = name.indexOf(part, from);
    if (at < 0) return false;
    from = at + part.length;
  }
  return name.length - last.length >= from && name.endsWith(last);
}

/** Up to three of `known` that `name` may be a misspelling of: those that are nearest. */
export function nearest(name: string, known: Iterable<string>): string[] {
  const wanted = name.slice(0, 128).toLowerCase();
  const reach = Math.max(2, Math.floor(wanted.length / 4));
  const gapTo = (other: string) => (other.endsWith(`_${wanted}`) ? 1 : distance(wanted, other));
  return Array.from(known, (other) => ({ other, gap: gapTo(other.toLowerCase()) }))
    .filter(({ gap }) => gap <= reach && gap < wanted.length)
    .sort((a, b) => a.gap - b.gap)
    .filter(({ gap }, index, [best]) => index < 3 && gap === best?.gap)
    .map(({ other }) => other);
}

/** A sentence to add to a message, with its leading space; empty when nothing is near. */
export function didYouMean(name: string, known: Iterable<string>): string {
  const near = nearest(name, known);
  return near.length === 0 ? "" : ` Did you mean ${near.join(" or ")}?`;
}
