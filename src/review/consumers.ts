// Who depends on an operator, and which of them a changed contract would break. The load checks and the skills'
// example cases are run against the catalog as it would be; whatever they find that is not so today is the change's.

import type { Problem } from "../core/failure.ts";
import { isPattern, Patterns } from "../core/names.ts";
import type { Catalog, Listing } from "../core/operator.ts";
import { pacer } from "../core/pace.ts";
import { standInsOf } from "../core/settings.ts";
import type { Change } from "../kernel/contracts/pins.ts";
import type { Reviewable, Supposed } from "./reviewable.ts";
import { groupBy } from "./rule.ts";

export interface Consumer {
  kind: "skill" | "plan" | "rule" | "fallback" | "setting";
  /** A skill, chain or plan by name, and otherwise its place in the config. */
  name: string;
}

export interface Breakage {
  /** Its place in the config, as `skills.refund_latest.steps.1`. */
  consumer: string;
  message: string;
}

/** Returns a function for all that calls an operator, or reads its arguments, directly or through another skill. */
export function consumersIn({ catalog, config }: Reviewable): (operator: string) => Consumer[] {
  const all = catalog.all();
  const calls = all.flatMap(({ name, kind, uses = [] }) => uses.map((used) => ({ used, name, kind })));
  const callers = groupBy(calls, ({ used }) => used);
  const standIns = all.flatMap(({ name, settings }) =>
    standInsOf(settings).flatMap(([setting, target]) => {
      const consumer: Consumer = {
        kind: setting === "fallback" ? setting : "setting",
        name: `operators.${name}.${setting}`,
      };
      return Array.from(new Set([name, target]), (party) => ({ party, consumer }));
    }),
  );
  const settings = groupBy(standIns, ({ party }) => party);
  const rules = Object.entries(config.agents).flatMap(([agent, grants]) =>
    (["allow", "ask", "deny"] as const).flatMap((list) =>
      grants[list].flatMap(({ match, when }, index) => {
        const depends = when !== undefined || (!isPattern(match) && !catalog.get(match));
        return depends ? { match, name: `agents.${agent}.${list}.${index}` } : [];
      }),
    ),
  );
  const ruled = new Patterns(rules.map(({ match }) => match));

  return (operator) => {
    const reached = new Set([operator]);
    const consumers: Consumer[] = [];
    for (const used of reached) {
      for (const { name, kind } of callers.get(used) ?? []) {
        if (reached.has(name)) continue;
        reached.add(name);
        consumers.push({ kind: kind === "plan" ? "plan" : "skill", name });
      }
    }
    return consumers.concat(
      settings.get(operator)?.map(({ consumer }) => consumer) ?? [],
      ruled.fitting(operator).map((place) => ({ kind: "rule", name: rules[place]?.name ?? "" })),
    );
  };
}

function suppose(catalog: Catalog, contracts: Supposed) {
  const get = (name: string): Listing | undefined => {
    const [listing, contract] = [catalog.get(name), contracts.get(name)];
    if (!contracts.has(name)) return listing;
    return listing && contract && { ...listing, contract, held: undefined };
  };
  const all = catalog.all().flatMap(({ name }) => get(name) ?? []);
  return { get, all: () => all, awaits: (name: string) => catalog.awaits(name) };
}

async function faultsWith(space: Reviewable, contracts: Supposed): Promise<Breakage[]> {
  const examples = await space.skills.inspect(suppose(space.catalog, contracts)).test();
  return [
    ...space.problemsWith(contracts).map(({ path, message }: Problem) => ({ consumer: path.join("."), message })),
    ...examples.flatMap(({ skill, name, failures }) =>
      failures.map((failure) => ({ consumer: `skills.${skill}`, message: `Its example "${name}" fails: ${failure}` })),
    ),
  ];
}

/** Returns a function that says what taking some changes, together, would break. Nothing is sent or changed. */
export async function breakageIn(space: Reviewable): Promise<(changes: readonly Change[]) => Promise<Breakage[]>> {
  const keyOf = ({ consumer, message }: Breakage) => `${consumer} ${message}`;
  const today = new Set((await faultsWith(space, new Map())).map(keyOf));
  const pace = pacer();
  return async (changes) => {
    await pace();
    const contracts = new Map(changes.map((change) => [change.operator, change.offered]));
    return (await faultsWith(space, contracts)).filter((fault) => !today.has(keyOf(fault)));
  };
}
