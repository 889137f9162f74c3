// Finds the rules that are about an operator. A list may name thousands, as `init` grants each tool by its name.

import { Patterns } from "../../core/names.ts";
import type { Rule } from "../settings.ts";

const indexes = new WeakMap<readonly Rule[], Patterns>();

/** The places of the rules whose `match` fits `name`, in order. The list must never change. */
export function rulesFor(rules: readonly Rule[], name: string): readonly number[] {
  if (rules.length === 0) return [];
  let index = indexes.get(rules);
  if (!index) {
    index = new Patterns(rules.map(({ match }) => match));
    indexes.set(rules, index);
  }
  return index.fitting(name);
}
