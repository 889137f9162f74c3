// An operator with the config laid over it: all that the call path needs, worked out once and only when first used.

import { checkAside } from "../../core/contract/aside.ts";
import type { Contract, Listing, Operator, Validator } from "../../core/operator.ts";
import { Fields } from "../../core/redaction/fields.ts";
import type { Effect, OperatorSettings, Risk, SourceSettings } from "../../core/settings.ts";
import { isRepeatable } from "../../core/settings.ts";
import { compileExpressions, type Expressions } from "./expressions.ts";

export interface SourceProfile extends SourceSettings {
  /** Whether its operators' names start with its own. */
  prefix?: boolean;
  /** Its operators are the user's own functions, which fail apart from one another. */
  code?: boolean;
}

export interface Placement {
  name: string;
  source: string;
  profile: SourceProfile;
  operator: Operator;
  settings: OperatorSettings;
  held: string | undefined;
  /** The operators that it calls; undefined for one that is not known yet. */
  steps: (Listing | undefined)[] | undefined;
}

interface Placer {
  placeVersion(latest: Placement, earlier: Operator): Registered;
}

const RISKS: readonly Risk[] = ["low", "medium", "high"];

function natureOf({ operator, settings, steps }: Placement): { effect: Effect; risk: Risk } {
  // A plan makes none of its steps' calls itself.
  if (steps && operator.kind !== "plan") {
    const ranks = steps.map((step) => RISKS.indexOf(step?.risk ?? "medium"));
    const writes = settings.effect === "write" || steps.some((step) => step?.effect !== "read");
    return { effect: writes ? "write" : "read", risk: settings.risk ?? RISKS[Math.max(0, ...ranks)] ?? "low" };
  }
  const { readOnlyHint, destructiveHint } = operator.contract.hints ?? {};
  const effect = settings.effect ?? (readOnlyHint === true ? "read" : "write");
  return { effect, risk: settings.risk ?? (effect === "read" ? "low" : destructiveHint === true ? "high" : "medium") };
}

export class Registered {
  readonly placement: Placement;
  readonly operator: Operator;
  readonly listing: Listing;
  /** The paths of the fields that are kept out of the journal. */
  readonly hidden: readonly string[];
  readonly mask: Fields | undefined;
  readonly omit: Fields | undefined;
  #expressions: Expressions | undefined;
  #narrowed: WeakMap<Contract, Listing> | undefined;
  #versions: Map<number, Registered> | undefined;

  constructor(placement: Placement) {
    const { name, source, operator, settings, held, steps = [] } = placement;
    this.placement = placement;
    this.operator = operator;
    // What is kept from the caller, or from the journal of one of its steps, is kept from its journal too.
    const mask = steps.reduce((all, step) => all.concat(step?.settings.mask ?? []), settings.mask ?? []);
    const hidden = settings.omit ? [...mask, ...settings.omit] : mask;
    const { effect, risk } = natureOf(placement);
    this.hidden = hidden;
    this.mask = hidden.length > 0 ? new Fields(hidden) : undefined;
    this.omit = settings.omit?.length ? new Fields(settings.omit) : undefined;
    this.listing = {
      name,
      source,
      tool: operator.name,
      kind: operator.kind ?? "tool",
      contract: this.#shown(operator.contract),
      effect,
      risk,
      status: settings.status ?? "active",
      settings: mask.length > 0 ? { ...settings, mask: [...new Set(mask)] } : settings,
    };
    if (operator.version !== undefined) this.listing.version = operator.version;
    if (operator.uses) this.listing.uses = operator.uses;
    if (held !== undefined) this.listing.held = held;
  }

  get expressions(): Expressions {
    this.#expressions ??= compileExpressions(this.listing.settings);
    return this.#expressions;
  }

  get repeatable(): boolean {
    return isRepeatable(this.listing.settings);
  }

  /** What shares a breaker with it. */
  get faultDomain(): string {
    return this.placement.profile.code ? `operator ${this.listing.name}` : `source ${this.listing.source}`;
  }

  listingFor(agent: string): Listing {
    const contract = this.operator.contractFor?.(agent);
    if (!contract) return this.listing;
    this.#narrowed ??= new WeakMap();
    const listing = this.#narrowed.get(contract) ?? { ...this.listing, contract: this.#shown(contract) };
    this.#narrowed.set(contract, listing);
    return listing;
  }

  /** What it gives throws, or rejects, when the schema does not compile. */
  validator(side: "input" | "output", agent: string): Validator | undefined {
    const own = side === "input" ? this.operator.validateInput : this.operator.validateOutput;
    if (own) return own;
    const schema = (this.operator.contractFor?.(agent) ?? this.operator.contract)[side];
    return schema && ((value) => checkAside(schema, value));
  }

  get versions(): number[] {
    return [this.operator, ...(this.operator.earlier ?? [])].flatMap(({ version }) => version ?? []);
  }

  version(wanted: number, registry: Placer): Registered | undefined {
    if (wanted === this.operator.version) return this;
    const operator = this.operator.earlier?.find(({ version }) => version === wanted);
    if (!operator) return undefined;
    this.#versions ??= new Map();
    const registered = this.#versions.get(wanted) ?? registry.placeVersion(this.placement, operator);
    this.#versions.set(wanted, registered);
    return registered;
  }

  #shown(contract: Contract): Contract {
    const { description } = this.placement.settings;
    if (description === undefined && !this.omit) return contract;
    const output = this.omit && contract.output ? this.omit.removeFromSchema(contract.output) : contract.output;
    return { ...contract, description: description ?? contract.description, ...(output && { output }) };
  }
}
