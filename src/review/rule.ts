// A rule looks at a Space and yields what it finds. To add one, write it in rules/ and list it in rules/all.ts.

import type { Problem } from "../core/failure.ts";
import type { Listing } from "../core/operator.ts";
import { mapPaced } from "../core/pace.ts";
import type { Reviewable } from "./reviewable.ts";

/** Only an error makes `check` fail. */
export const SEVERITIES = ["error", "warning", "note"] as const;
export type Severity = (typeof SEVERITIES)[number];

export interface Found {
  message: string;
  fix: string;
  /** In place of the rule's own. */
  severity?: Severity;
  operator?: string;
  source?: string;
  /** Within the operator's contract, as `input.body.amount`. */
  field?: string;
  /** The setting that it is about, if it is about one. */
  setting?: Problem["path"];
}

export interface Subject {
  space: Reviewable;
  /** The tools, skills and plans to look at: none is disabled or built in, and none has this rule switched off. */
  listings: readonly Listing[];
}

export interface Rule {
  id: string;
  severity: Severity;
  /** What it looks for. */
  summary: string;
  check(subject: Subject): Iterable<Found> | Promise<Iterable<Found>>;
}

/** A check that looks at one operator at a time. */
export const eachOperator =
  (check: (listing: Listing, subject: Subject) => Found | Found[] | undefined | false) =>
  async (subject: Subject): Promise<Found[]> => {
    const foundIn = (listing: Listing) =>
      [check(listing, subject) || []].flat().map((found) => ({ operator: listing.name, ...found }));
    return (await mapPaced(subject.listings, foundIn)).flat();
  };

export function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    groups.get(key)?.push(item) ?? groups.set(key, [item]);
  }
  return groups;
}

/** A check for a habit of a whole source, which is told once and not for each of its tools. */
export const eachSource =
  (applies: (listing: Listing, subject: Subject) => boolean, tell: (names: string[], first: Listing) => Found) =>
  (subject: Subject): Found[] => {
    const tools = subject.listings.filter((listing) => listing.kind === "tool" && applies(listing, subject));
    return Array.from(
      groupBy(tools, (listing) => listing.source),
      ([source, group]) => {
        const names = group.map((listing) => listing.name);
        return { source, ...(names.length === 1 && { operator: names[0] }), ...tell(names, group[0] as Listing) };
      },
    );
  };
