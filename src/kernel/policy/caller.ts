// Who is calling: an agent, or a worker with all of its ancestors. Every level is asked, and the strictest wins.

import { messageOf } from "../../core/failure.ts";
import type { Listing } from "../../core/operator.ts";
import type { Registered } from "../registry/registered.ts";
import type { Registry } from "../registry/registry.ts";
import type { Condition, Denial, Grant, Standing } from "./grant.ts";

export type Verdict = { denial: Denial } | { denial?: undefined; ask: string | undefined };

const RUN: Verdict = { ask: undefined };

class Unjudged extends Error {
  readonly rule: string;

  constructor(rule: string, cause: string) {
    super(`The rule ${rule} cannot be evaluated for these arguments, so the call is refused: ${cause}`);
    this.rule = rule;
  }
}

function holds({ rule, when, unless }: Condition, input: unknown): boolean {
  if (unless?.some((exception) => holds(exception, input))) return false;
  let answer: unknown;
  try {
    answer = when ? when.evaluate({ input }) : true;
  } catch (error) {
    throw new Unjudged(rule, messageOf(error));
  }
  if (typeof answer !== "boolean") throw new Unjudged(rule, "it gives neither true nor false");
  return answer;
}

export class Caller {
  readonly name: string;
  /** A worker's id: its ancestors' ids and its own, joined by dots. */
  readonly worker: string | undefined;
  /** The root's first. */
  readonly grants: readonly Grant[];
  readonly expiresAt: number;
  readonly #standings = new WeakMap<Registered, Standing[]>();
  #listed: { of: readonly Listing[]; listings: readonly Listing[] } | undefined;

  constructor(name: string, grants: readonly Grant[], worker?: string, expiresAt = Number.POSITIVE_INFINITY) {
    this.name = name;
    this.grants = grants;
    this.worker = worker;
    this.expiresAt = expiresAt;
  }

  /** Why it may never call this operator, whatever the arguments. */
  denial(target: Registered): Denial | undefined {
    return this.#standingsOf(target).find(({ refusal }) => refusal)?.refusal;
  }

  /** It keeps no standing, since every agent asks this of every operator. */
  sees({ listing }: Registered): boolean {
    if (listing.status === "disabled" || listing.held !== undefined) return false;
    return this.grants.every((grant) => !grant.denial(listing));
  }

  judge(target: Registered, input: unknown): Verdict {
    const { name } = target.listing;
    let ask: string | undefined;
    try {
      for (const standing of this.#standingsOf(target)) {
        if (standing.refusal) return { denial: standing.refusal };
        for (const condition of standing.deny) {
          const { rule } = condition;
          if (holds(condition, input)) return { denial: { rule, message: `This call is denied by ${rule}.` } };
        }
        if (standing.allow.length > 0 && !standing.allow.some((condition) => holds(condition, input))) {
          const rule = standing.allow.map((condition) => condition.rule).join(" or ");
          return {
            denial: { rule, message: `${name} is granted only under ${rule}, and these arguments do not fit.` },
          };
        }
        for (const condition of standing.ask) if (holds(condition, input)) ask ??= condition.rule;
      }
    } catch (error) {
      if (error instanceof Unjudged) return { denial: { rule: error.rule, message: error.message } };
      throw error;
    }
    return ask === undefined ? RUN : { ask };
  }

  /** What it may call. The same array for as long as its contents are the same. */
  list(registry: Registry): readonly Listing[] {
    const all = registry.all();
    if (this.#listed?.of === all) return this.#listed.listings;
    const listings = all.flatMap(({ name }) => {
      const target = registry.find(name);
      return target && this.sees(target) ? target.listingFor(this.name) : [];
    });
    const before = this.#listed?.listings;
    const same = before?.length === listings.length && before.every((listing, index) => listing === listings[index]);
    this.#listed = { of: all, listings: same ? before : listings };
    return this.#listed.listings;
  }

  /** Whether a call in the journal is its own, or one of its workers'. */
  owns({ agent, worker }: { agent: string; worker?: string | undefined }): boolean {
    return agent === this.name && (this.worker === undefined || `${worker}.`.startsWith(`${this.worker}.`));
  }

  #standingsOf(target: Registered): Standing[] {
    let standings = this.#standings.get(target);
    if (!standings) {
      standings = this.grants.map((grant) => grant.standing(target.listing));
      this.#standings.set(target, standings);
    }
    return standings;
  }
}
