// One level of authority: an agent's settings, or what a worker was narrowed to.

import type { Expression } from "../../core/expression/compile.ts";
import type { Listing } from "../../core/operator.ts";
import { compileSetting } from "../registry/expressions.ts";
import type { AgentSettings, Rule } from "../settings.ts";
import { rulesFor } from "./rules.ts";

export type GrantSettings = Pick<AgentSettings, "ask" | "deny" | "budgets" | "confirm" | "rateLimit" | "concurrency"> &
  Partial<Pick<AgentSettings, "allow" | "capabilities">> & {
    /** The operators that fit a worker's task. */
    only?: string[] | undefined;
    /** The operators that were deprecated when a worker was made. */
    without?: string[];
  };

export interface Denial {
  rule: string;
  message: string;
}

export interface Condition {
  /** The rule's place and text, for refusals and approvals. */
  rule: string;
  when: Expression | undefined;
  /** It does not apply to a call for which one of these holds. */
  unless?: Condition[];
}

/** What a level says about an operator before any arguments are seen. */
export type Standing =
  | { refusal: Denial }
  | {
      refusal?: undefined;
      /** When not empty, one of these must hold. */
      allow: Condition[];
      deny: Condition[];
      ask: Condition[];
    };

export class Grant {
  /** `agent:NAME` or `worker:ID`. */
  readonly owner: string;
  readonly settings: GrantSettings;
  /** When a worker expires. */
  readonly endsAt: number | undefined;
  readonly #place: string;
  readonly #only: ReadonlySet<string> | undefined;
  readonly #without: ReadonlySet<string>;
  readonly #compiled = new Map<string, Expression>();

  constructor(owner: string, settings: GrantSettings, endsAt?: number) {
    this.endsAt = endsAt;
    this.owner = owner;
    this.settings = settings;
    this.#only = settings.only && new Set(settings.only);
    this.#without = new Set(settings.without);
    this.#place = owner.replace(/^agent:/, "agents.").replace(/^worker:.*/, "worker");
  }

  /** Whether its rules could grant an operator of which only the name is known. */
  covers(name: string): boolean {
    const allowed = !this.settings.allow || this.#conditions("allow", name).length > 0;
    return allowed && this.#conditions("deny", name).every(({ when }) => when);
  }

  /** Why it never lets this operator be called, whatever the arguments. */
  denial({ name, kind, settings: { requires = [] } }: Listing): Denial | undefined {
    const { allow, capabilities } = this.settings;
    const denied = this.#conditions("deny", name).find(({ when }) => !when);
    if (denied) return { rule: denied.rule, message: `${name} is denied by ${denied.rule}.` };
    if (kind === "builtin") return undefined;
    if (allow && rulesFor(allow, name).length === 0) {
      const rule = `${this.#place}.allow`;
      return { rule, message: `${name} is not granted: nothing in ${rule} matches it.` };
    }
    if (this.#only?.has(name) === false || this.#without.has(name)) {
      return { rule: "worker.task", message: `${name} is not one of this worker's operators.` };
    }
    const lacking = capabilities ? requires.filter((capability) => !capabilities.includes(capability)) : [];
    if (lacking.length === 0) return undefined;
    const message = `${name} requires ${lacking.join(" and ")}, which ${this.#place}.capabilities does not hold.`;
    return { rule: `operators.${name}.requires`, message };
  }

  standing(listing: Listing): Standing {
    const refusal = this.denial(listing);
    if (refusal) return { refusal };
    const { name, kind } = listing;
    const deny = this.#conditions("deny", name);
    if (kind === "builtin") return { allow: [], deny, ask: [] };
    const allowed = this.#conditions("allow", name);
    const ask = [...this.#conditions("ask", name), ...this.#confirmation(listing)];
    return { allow: allowed.some(({ when }) => !when) ? [] : allowed, deny, ask };
  }

  /** The first `allow` rule that matches. */
  granting(name: string): string | undefined {
    return this.#conditions("allow", name)[0]?.rule;
  }

  /** What `confirm` sends to a person. A skill's steps go in its place. */
  #confirmation({ name, kind, effect, risk }: Listing): Condition[] {
    const { allow, confirm } = this.settings;
    const because = (why: string, unless?: Condition[]) => [
      { rule: `${this.#place}.confirm (${confirm}: ${why})`, when: undefined, unless },
    ];
    if (confirm === "never" || kind === "skill") return [];
    if (risk === "high") return because("it is high risk");
    if (confirm === "writes" && effect === "write") return because("it is a write");
    if (risk !== "medium" || !allow) return [];
    // An exact name with a condition vouches only for the calls that meet it, though a pattern may grant the rest.
    const byName = this.#conditions("allow", name, true);
    if (byName.some(({ when }) => !when)) return [];
    return because("it is medium risk and not allowed by its exact name", byName);
  }

  #conditions(list: "allow" | "deny" | "ask", name: string, exactly = false): Condition[] {
    const rules = this.settings[list] ?? [];
    const places = rulesFor(rules, name);
    return (exactly ? places.filter((place) => rules[place]?.match === name) : places).map((place) =>
      this.#condition(`${this.#place}.${list}[${place}]`, rules[place] as Rule),
    );
  }

  #condition(place: string, { match, when }: Rule): Condition {
    if (when === undefined) return { rule: `${place} (${match})`, when };
    const compiled = this.#compiled.get(when) ?? compileSetting(when, ["input"]);
    this.#compiled.set(when, compiled);
    return { rule: `${place} (${match} when ${when})`, when: compiled };
  }
}
