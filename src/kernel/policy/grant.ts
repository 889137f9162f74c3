// One level of authority: an agent's settings, or what a worker was narrowed to.

import type { Expression } from "../../core/expression/compile.ts";
import { matches } from "../../core/names.ts";
import type { Listing } from "../../core/operator.ts";
import { compileSetting } from "../registry/expressions.ts";
import type { AgentSettings, Rule } from "../settings.ts";

export type GrantSettings = Pick<AgentSettings, "ask" | "deny" | "budgets" | "confirm" | "rateLimit" | "concurrency"> &
  Partial<Pick<AgentSettings, "allow" | "capabilities">> & {
    /** The operators that fit a worker's task. */
    only?: string[] | undefined;
    /** The operators that were deprecated when a worker was made. */
    without?: string[];
  };

export interface Condition {
  /** The rule's place and text, for refusals and approvals. */
  rule: string;
  when: Expression | undefined;
  /** It does not apply to a call for which one of these holds. */
  unless?: Condition[];
}

/** What a level says about an operator before any arguments are seen. */
export type Standing =
  | { refusal: { rule: string; message: string } }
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
  readonly #compiled = new Map<string, Expression>();

  constructor(owner: string, settings: GrantSettings, endsAt?: number) {
    this.endsAt = endsAt;
    this.owner = owner;
    this.settings = settings;
    this.#place = owner.replace(/^agent:/, "agents.").replace(/^worker:.*/, "worker");
  }

  /** Whether its rules could grant an operator of which only the name is known. */
  covers(name: string): boolean {
    const allowed = !this.settings.allow || this.#conditions("allow", name).length > 0;
    return allowed && this.#conditions("deny", name).every(({ when }) => when);
  }

  standing(listing: Listing): Standing {
    const { name, kind } = listing;
    const { requires = [] } = listing.settings;
    const { allow, only, without, capabilities } = this.settings;
    const refuse = (rule: string, message: string) => ({ refusal: { rule, message } });
    const deny = this.#conditions("deny", name);
    const denied = deny.find(({ when }) => !when);
    if (denied) return refuse(denied.rule, `${name} is denied by ${denied.rule}.`);
    if (kind === "builtin") return { allow: [], deny, ask: [] };

    const allowed = this.#conditions("allow", name);
    if (allow && allowed.length === 0) {
      return refuse(`${this.#place}.allow`, `${name} is not granted: nothing in ${this.#place}.allow matches it.`);
    }
    if ((only && !only.includes(name)) || without?.includes(name)) {
      return refuse("worker.task", `${name} is not one of this worker's operators.`);
    }
    const lacking = capabilities ? requires.filter((capability) => !capabilities.includes(capability)) : [];
    if (lacking.length > 0) {
      const message = `${name} requires ${lacking.join(" and ")}, which ${this.#place}.capabilities does not hold.`;
      return refuse(`operators.${name}.requires`, message);
    }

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
    const byName = this.#conditions("allow", name, (match) => match === name);
    if (byName.some(({ when }) => !when)) return [];
    return because("it is medium risk and not allowed by its exact name", byName);
  }

  #conditions(list: "allow" | "deny" | "ask", name: string, fits = matches): Condition[] {
    return (this.settings[list] ?? []).flatMap((rule, index) =>
      fits(rule.match, name) ? this.#condition(`${this.#place}.${list}[${index}]`, rule) : [],
    );
  }

  #condition(place: string, { match, when }: Rule): Condition {
    if (when === undefined) return { rule: `${place} (${match})`, when };
    const compiled = this.#compiled.get(when) ?? compileSetting(when, ["input"]);
    this.#compiled.set(when, compiled);
    return { rule: `${place} (${match} when ${when})`, when: compiled };
  }
}
