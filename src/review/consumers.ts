// Who depends on an operator, and which of them a changed contract would break. The load checks and the skills'
// example cases are run against the catalog as it would be; whatever they find that is not so today is the change's.

import type { Problem } from "../core/failure.ts";
import { isPattern, matches } from "../core/names.ts";
import type { Catalog, Listing } from "../core/operator.ts";
import { standInsOf } from "../core/settings.ts";
import type { Change } from "../kernel/contracts/pins.ts";
import type { Reviewable, Supposed } from "./reviewable.ts";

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

/** Everything that calls the operator, or reads its arguments, directly or through another skill. */
export function consumersOf(space: Reviewable, operator: string): Consumer[] {
  const all = space.catalog.all();
  const reached = new Set([operator]);
  const consumers: Consumer[] = [];
  for (const used of reached) {
    for (const { name, kind, uses } of all) {
      if (reached.has(name) || !uses?.includes(used)) continue;
      reached.add(name);
      consumers.push({ kind: kind === "plan" ? "plan" : "skill", name });
    }
  }
  for (const listing of all) {
    for (const [setting, target] of standInsOf(listing.settings)) {
      if (target !== operator && listing.name !== operator) continue;
      const kind = setting === "fallback" ? setting : "setting";
      consumers.push({ kind, name: `operators.${listing.name}.${setting}` });
    }
  }
  for (const [agent, settings] of Object.entries(space.config.agents)) {
    for (const list of ["allow", "ask", "deny"] as const) {
      for (const [index, { match, when }] of settings[list].entries()) {
        const depends = when !== undefined || (!isPattern(match) && !space.catalog.get(operator));
        if (depends && matches(match, operator))
          consumers.push({ kind: "rule", name: `agents.${agent}.${list}.${index}` });
      }
    }
  }
  return consumers;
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
  return async (changes) => {
    const contracts = new Map(changes.map((change) => [change.operator, change.offered]));
    return (await faultsWith(space, contracts)).filter((fault) => !today.has(keyOf(fault)));
  };
}
