// The one namespace of operators. Sources offer theirs; skills and plans are derived from what is there. Every
// change builds the whole map anew and swaps it in, so a call in flight keeps the operator that it found.

import { isDeepStrictEqual } from "node:util";
import type { Problem } from "../../core/failure.ts";
import { hashedName, portableName } from "../../core/names.ts";
import type { Catalog, Listing, Operator } from "../../core/operator.ts";
import type { OperatorSettings } from "../../core/settings.ts";
import type { Withheld } from "../../core/source.ts";
import { SettingsTable } from "./merge.ts";
import { type Placement, Registered, type SourceProfile } from "./registered.ts";

export const BUILT_IN = "toolkernel";
/** The source of the operators that a program gives to `createKernel`. */
export const CODE = "code";

export interface Offered {
  operator: Operator;
  held?: string | undefined;
  /** It stands in, from the pins, for a source that has not come up. */
  stored?: true;
}

/** Makes operators out of those in the catalog. It is called on every change, and must not throw. */
export type Derivation = (catalog: Catalog) => { operators: readonly Operator[]; problems: readonly Problem[] };

export interface Arrangement {
  /** In the order in which they claim names. */
  sources: ReadonlyMap<string, SourceProfile>;
  derived: ReadonlyMap<string, Derivation>;
  operators: Readonly<Record<string, OperatorSettings>>;
}

/** The operators for a server's resources and prompts. They have no pins, so only the server can say that it has them. */
export const doorNamesOf = (source: string) =>
  ["resources", "prompts"].map((door) => portableName(`${source}_${door}`));

function namesFor(source: string, { prefix = true }: SourceProfile, offered: readonly Offered[]): string[] {
  const full = offered.map(({ operator: { name, kind } }) =>
    prefix || kind === "resources" || kind === "prompts" ? `${source}_${name}` : name,
  );
  const names = full.map(portableName);
  const uses = new Map<string, number>();
  for (const name of names) uses.set(name, (uses.get(name) ?? 0) + 1);
  // Where `a.b` and `a_b` would meet, the one that had to be changed gets a hash of its own spelling.
  return names.map((name, index) =>
    uses.get(name) === 1 || name === full[index] ? name : hashedName(name, full[index] ?? ""),
  );
}

type Entries = ReadonlyMap<string, Registered>;
const NONE: Entries = new Map();

export class Registry implements Catalog {
  /** Clashes of names, and what is wrong with derived operators. */
  problems: Problem[] = [];
  table = new SettingsTable({});
  #arrangement: Arrangement = { sources: new Map(), derived: new Map(), operators: {} };
  #overrides: ReadonlyMap<string, OperatorSettings> = new Map();
  readonly #offers = new Map<string, { offered: readonly Offered[]; withheld: readonly Withheld[] }>();
  #clashes = new Map<string, Withheld[]>();
  #entries = new Map<string, Registered>();
  #sorted: readonly Listing[] | undefined;
  readonly #listeners = new Set<() => void>();

  get arrangement(): Arrangement {
    return this.#arrangement;
  }

  /** A copy to try another arrangement on. */
  fork(): Registry {
    const copy = new Registry();
    for (const [source, offer] of this.#offers) copy.#offers.set(source, offer);
    copy.#overrides = this.#overrides;
    return copy;
  }

  /** `offers` replaces those of the sources that it names, in the same step. */
  arrange(arrangement: Arrangement, offers: Registry = this): void {
    const tried = offers.#arrangement === arrangement && offers.#overrides === this.#overrides;
    this.#arrangement = arrangement;
    this.table = new SettingsTable(arrangement.operators);
    const arranged = [...offers.#offers].filter(([source]) => arrangement.sources.has(source));
    this.#offers.clear();
    for (const [source, offer] of arranged) this.#offers.set(source, offer);
    this.#rebuild(tried ? offers.#entries : NONE);
  }

  offer(source: string, offered: readonly Offered[] | undefined, withheld: readonly Withheld[] = []): void {
    if (offered) this.#offers.set(source, { offered, withheld });
    else this.#offers.delete(source);
    if (this.#arrangement.sources.has(source)) this.#rebuild(this.#entries);
  }

  /** Settings that admins have laid over the config's. */
  override(overrides: ReadonlyMap<string, OperatorSettings>): void {
    const kept = new Map(this.#entries);
    for (const name of [...this.#overrides.keys(), ...overrides.keys()]) {
      if (!isDeepStrictEqual(this.#overrides.get(name), overrides.get(name))) kept.delete(name);
    }
    this.#overrides = overrides;
    this.#rebuild(kept);
  }

  find(name: string): Registered | undefined {
    return this.#entries.get(name);
  }

  get(name: string): Listing | undefined {
    return this.#entries.get(name)?.listing;
  }

  all(): readonly Listing[] {
    this.#sorted ??= Array.from(this.#entries.values(), ({ listing }) => listing).sort((a, b) =>
      a.name < b.name ? -1 : 1,
    );
    return this.#sorted;
  }

  /** The sources that `name` may belong to. */
  sourcesOf(name: string): string[] {
    const sources = [...this.#arrangement.sources];
    return sources.flatMap(([source, { prefix }]) => (prefix === false || name.startsWith(`${source}_`) ? source : []));
  }

  awaits(name: string): boolean {
    const mayOffer = (source: string) => {
      const offered = this.offerOf(source);
      return !offered || (offered[0]?.stored && doorNamesOf(source).includes(name));
    };
    return !this.#entries.has(name) && this.sourcesOf(name).some(mayOffer);
  }

  /** Whether a source of code, whose operators may have settings of their own, has not been loaded. */
  get mayDeclareMore(): boolean {
    return [...this.#arrangement.sources].some(([source, { code }]) => code && !this.#offers.has(source));
  }

  offerOf(source: string): readonly Offered[] | undefined {
    return this.#offers.get(source)?.offered;
  }

  placeVersion(latest: Placement, operator: Operator): Registered {
    const settings = { ...this.table.merged(latest.name, operator.settings), ...this.#overrides.get(latest.name) };
    return new Registered({ ...latest, operator, settings, steps: operator.uses?.map((step) => this.get(step)) });
  }

  withheld(source: string): Withheld[] {
    return [...(this.#offers.get(source)?.withheld ?? []), ...(this.#clashes.get(source) ?? [])];
  }

  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** `kept` has entries that were made under the present settings, and stand while their operators do. */
  #rebuild(kept: Entries): void {
    const before = this.#entries;
    this.#entries = new Map();
    this.#clashes = new Map();
    this.problems = [];
    for (const [source, profile] of this.#arrangement.sources) {
      this.#place(source, profile, this.#offers.get(source)?.offered ?? [], before, kept);
    }
    for (const [source, derive] of this.#arrangement.derived) {
      this.#sorted = undefined;
      const { operators, problems } = derive(this);
      this.problems.push(...problems);
      const offered = operators.map((operator) => ({ operator }));
      this.#place(source, { prefix: false, code: true }, offered, before, NONE);
    }
    this.#sorted = undefined;
    for (const listener of this.#listeners) listener();
  }

  #place(source: string, profile: SourceProfile, offered: readonly Offered[], before: Entries, kept: Entries): void {
    const names = namesFor(source, profile, offered);
    const waiting = new Map<string, Offered>();
    offered.forEach((each, index) => {
      const name = names[index] ?? "";
      const rival = waiting.has(name) ? source : this.#entries.get(name)?.listing.source;
      if (source !== BUILT_IN && name.startsWith(`${BUILT_IN}_`) && each.operator.kind !== "builtin") {
        this.#clash(source, each.operator.name, `names that start with ${BUILT_IN}_ are kept for built-in tools`);
      } else if (rival === undefined) waiting.set(name, each);
      else {
        // A name stays with the source that had it, so that a grant never passes to another tool unseen.
        const incumbent = rival !== source && before.get(name)?.listing.source === source;
        const [winner, loser] = incumbent ? [source, rival] : [rival, source];
        if (incumbent) waiting.set(name, each);
        this.#clash(loser, name, `the name ${name} is taken by ${winner === loser ? "another of its own" : winner}`);
      }
    });

    const { timeout, strict, idempotency } = profile;
    /** Operators that declare the same, and that the config does not mention, share their settings. */
    const usual = new Map<OperatorSettings | undefined, OperatorSettings>();
    // A skill's nature comes from its steps, so the skills that it calls are placed first.
    const place = (name: string): Listing | undefined => {
      const each = waiting.get(name);
      if (!each) return this.get(name);
      waiting.delete(name);
      const { operator, held } = each;
      let registered = kept.get(name);
      const unchanged = registered?.operator === operator && registered.placement.held === held && !operator.uses;
      if (!registered || !unchanged) {
        const override = this.#overrides.get(name);
        const isUsual = !override && this.table.keysFor(name).length === 0;
        let settings = isUsual ? usual.get(operator.settings) : undefined;
        settings ??= { ...this.table.merged(name, { timeout, strict, idempotency }, operator.settings), ...override };
        if (isUsual) usual.set(operator.settings, settings);
        registered = new Registered({
          name,
          source,
          profile,
          operator,
          settings,
          held,
          steps: operator.uses?.map(place),
        });
      }
      this.#entries.set(name, registered);
      return registered.listing;
    };
    for (const name of waiting.keys()) place(name);
  }

  #clash(source: string, name: string, reason: string): void {
    this.#clashes.set(source, [...(this.#clashes.get(source) ?? []), { name, reason }]);
    const path = this.#arrangement.derived.has(source)
      ? [source, name]
      : source === CODE
        ? ["operators"]
        : ["sources", source];
    this.problems.push({ path, message: `${reason}. Rename one of them.` });
  }
}
