// Links every version against one catalog, each skill before those that call it. A program whose operators have not
// changed is kept as it is, so a change in one source does not look like a change in every skill.

import { shapeOf } from "../core/contract/shape/read.ts";
import { didYouMean } from "../core/names.ts";
import type { Lookup } from "../core/operator.ts";
import { link, type Resolve, unknownCallee } from "./link.ts";
import { type Callee, calleesOf, type Program } from "./program.ts";
import type { Version } from "./recipe.ts";

export type Programs = ReadonlyMap<Version, Program>;

const sameCallee = (a: Callee, b: Callee | string) =>
  typeof b !== "string" &&
  (["input", "output", "gives", "writes", "idempotent", "program"] as const).every((key) => a[key] === b[key]) &&
  a.mask.join() === b.mask.join();

export function linkAll(
  versions: ReadonlyMap<string, readonly Version[]>,
  catalog: Lookup,
  before?: Programs,
): Programs {
  const programs = new Map<Version, Program>();
  const linking: string[] = [];
  const live = new Set([...versions].filter(([, [latest]]) => latest?.path).map(([name]) => name));

  function operator(name: string, version?: number): Callee | string {
    const listing = catalog.get(name);
    if (!listing || listing.kind === "skill") {
      if (catalog.awaits(name)) return unknownCallee(name);
      const known = [...catalog.all().map((each) => each.name), ...live];
      return `there is no operator named ${name}.${didYouMean(name, new Set(known))}`;
    }
    if (version !== undefined) return `${name} is not a skill, so it has no versions`;
    const { contract, effect, settings } = listing;
    const { input, output } = contract;
    const { idempotent = false, mask = [] } = settings;
    return {
      name,
      input,
      output,
      gives: shapeOf(output, settings.strict === false),
      writes: effect === "write",
      idempotent,
      mask,
    };
  }

  const resolve: Resolve = (name, number) => {
    if (!live.has(name)) return operator(name, number);
    const callable = versions.get(name)?.filter(({ retired }) => !retired) ?? [];
    const version = callable.find(({ recipe }) => recipe.version === (number ?? recipe.version));
    if (!version)
      return `${name} has no version ${number}. It has ${callable.map(({ recipe }) => recipe.version).join(", ")}`;
    if (linking.includes(name)) {
      return `skills cannot call each other in a cycle: ${[...linking.slice(linking.indexOf(name)), name].join(" -> ")}`;
    }
    return { ...programOf(version).callee, version: number };
  };

  function programOf(version: Version): Program {
    let program = programs.get(version);
    if (program) return program;
    linking.push(version.recipe.name);
    program = before?.get(version);
    const unchanged = (callee: Callee) => sameCallee(callee, resolve(callee.name, callee.version));
    if (!program || program.problems.length > 0 || !calleesOf(program.steps).every(unchanged))
      program = link(version, resolve);
    linking.pop();
    programs.set(version, program);
    return program;
  }

  // Latest first: an old version may call a skill that now calls the latest, which is no cycle.
  for (const [latest] of versions.values()) if (latest) programOf(latest);
  for (const version of [...versions.values()].flat()) programOf(version);
  return programs;
}
