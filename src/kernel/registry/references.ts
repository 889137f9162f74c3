// What the config says about operators, checked against the operators that there are. A mistake here would
// otherwise fail open: a misspelt name in `deny` denies nothing.

import { mismatches } from "../../core/contract/compare.ts";
import { checkExpression } from "../../core/expression/check.ts";
import type { Problem } from "../../core/failure.ts";
import { didYouMean, isPattern, matches } from "../../core/names.ts";
import type { JsonSchema, Listing } from "../../core/operator.ts";
import { keyingOf, type OperatorSettings, standInsOf } from "../../core/settings.ts";
import type { KernelSettings } from "../settings.ts";
import { compileExpressions, compileSetting, type Written } from "./expressions.ts";
import { misspeltFields } from "./hidden-fields.ts";
import type { Registry } from "./registry.ts";

export interface Reference extends Problem {
  /** The operator that was named and is not there. */
  missing?: string;
}

type Path = Problem["path"];

const KINDS: Record<string, "boolean" | "number" | "array"> = {
  empty: "boolean",
  rejectedWhen: "boolean",
  found: "boolean",
  absent: "boolean",
  results: "array",
};

const answersInPlace = (field: string) => field === "fallback" || field === "cheaper";

function absence(registry: Registry, name: string, path: Path): Reference[] {
  if (isPattern(name) || registry.get(name) || registry.awaits(name)) return [];
  const hint =
    didYouMean(
      name,
      registry.all().map((listing) => listing.name),
    ) || " `toolkernel list` shows what there is.";
  return [{ path, message: `there is no operator named ${name}.${hint}`, missing: name }];
}

function ruleProblems(registry: Registry, { agents }: KernelSettings): Reference[] {
  return Object.entries(agents).flatMap(([agent, settings]) =>
    (["allow", "ask", "deny"] as const).flatMap((list) =>
      settings[list].flatMap(({ match, when }, index): Reference[] => {
        const path = ["agents", agent, list, index];
        if (when === undefined) return absence(registry, match, path);
        const { fault } = compileSetting(when, ["input"]);
        if (fault) return [{ path: [...path, "when"], message: fault }];
        const matched = isPattern(match)
          ? registry.all().filter(({ name }) => matches(match, name))
          : [registry.get(match) ?? []].flat();
        // Under a pattern, a field need only be in some of the operators: a call to any other is refused.
        let first: Reference[] | undefined;
        for (const { name, contract } of matched) {
          const { problems } = checkExpression(when, { input: contract.input }, "boolean");
          if (problems.length === 0) return [];
          first ??= problems.map((problem) => ({ path: [...path, "when"], message: `for ${name}: ${problem}` }));
        }
        return first ?? absence(registry, match, path);
      }),
    ),
  );
}

function expressionProblems(
  registry: Registry,
  { name, settings }: Listing,
  { path, source, variables, fault }: Written,
): string[] {
  if (fault || typeof source !== "string") return fault ? [fault] : [];
  const { input, output } = registry.find(name)?.operator.contract ?? {};
  const other =
    path[0] === "reconcile" || path[0] === "batch" ? registry.get(settings[path[0]]?.call ?? "") : undefined;
  const result = path[0] === "reconcile" || path[0] === "batch" ? other?.contract.output : output;
  const known: Record<string, JsonSchema | undefined> = { input, result };
  const schemas = Object.fromEntries(variables.map((variable) => [variable, known[variable]]));
  return checkExpression(source, schemas, path[0] === "cost" ? undefined : KINDS[path.at(-1) ?? ""]).problems;
}

function standInProblems(primary: Listing, standIn: Listing, registry: Registry): string[] {
  const unfit = (from: JsonSchema | undefined, to: JsonSchema | undefined, what: string) =>
    from && to
      ? mismatches(from, to)
          .flatMap(({ certain, message }) => (certain ? `${what}: ${message}` : []))
          .slice(0, 3)
      : [];
  const chain = [primary.name];
  const leadsBack = (name: string | undefined): boolean => {
    const settings = name === undefined || chain.includes(name) ? undefined : registry.get(name)?.settings;
    if (name !== undefined && settings) chain.push(name);
    return (
      name === primary.name ||
      (settings !== undefined && standInsOf(settings).some(([field, next]) => answersInPlace(field) && leadsBack(next)))
    );
  };
  return [
    ...(leadsBack(standIn.name) ? [`it leads back to itself: ${[...chain, primary.name].join(" -> ")}`] : []),
    ...(primary.effect !== standIn.effect
      ? [`${standIn.name} is a ${standIn.effect}, and cannot stand in for a ${primary.effect}`]
      : []),
    ...unfit(
      primary.contract.input,
      standIn.contract.input,
      `${standIn.name} cannot take every input of ${primary.name}`,
    ),
    ...unfit(
      standIn.contract.output,
      primary.contract.output,
      `the result of ${standIn.name} does not fit that of ${primary.name}`,
    ),
  ];
}

function operatorProblems(registry: Registry, listing: Listing): Reference[] {
  const { name, settings, effect } = listing;
  const at = (field: keyof OperatorSettings, ...rest: string[]) => [
    "operators",
    registry.table.origin(name, field) ?? name,
    field,
    ...rest,
  ];
  const say = (path: Path, messages: string[]) =>
    messages.map((message) => ({ path, message: path[1] === name ? message : `for ${name}: ${message}` }));
  const named = [...standInsOf(settings), ["replacedBy", settings.replacedBy] as const];
  const problems: Reference[] = [];
  for (const written of registry.find(name)?.expressions.written ?? []) {
    // A key is for writes, so a pattern that gives one to reads too is no mistake.
    if (effect === "read" && (written.path[0] === "idempotency" || written.path[0] === "reconcile")) continue;
    problems.push(...say(at(...written.path), expressionProblems(registry, listing, written)));
  }
  for (const [field, otherName] of named) {
    if (otherName === undefined) continue;
    const other = registry.get(otherName);
    if (!other) problems.push(...absence(registry, otherName, at(field)));
    else if (answersInPlace(field)) problems.push(...say(at(field), standInProblems(listing, other, registry)));
    else if (field !== "replacedBy" && other.effect !== "read")
      problems.push(...say(at(field), [`${otherName} must be a read`]));
  }
  if (settings.batch && effect !== "read")
    problems.push(...say(at("batch"), ["only reads can be merged into a batch"]));
  const contract = registry.find(name)?.operator.contract;
  for (const field of ["mask", "omit"] as const) {
    const own = registry.arrangement.operators[name]?.[field];
    if (own && contract) problems.push(...say(["operators", name, field], misspeltFields(own, contract)));
  }
  const keyed = keyingOf(settings).key !== undefined;
  if (keyed && effect === "read" && at("idempotency")[1] === name) {
    problems.push(
      ...say(at("idempotency"), [
        `${name} is a read, so a key would protect nothing. If it writes, add \`effect: write\``,
      ]),
    );
  }
  return problems;
}

function budgetProblems(
  registry: Registry,
  { agents, budgets }: KernelSettings,
  alsoCharged: readonly string[],
): Problem[] {
  const costs = [...Object.values(registry.arrangement.operators), ...registry.all().map(({ settings }) => settings)];
  const charged = new Set(["calls", ...alsoCharged, ...costs.flatMap(({ cost }) => (cost ? Object.keys(cost) : []))]);
  const owners = [
    { path: [], budgets },
    ...Object.entries(agents).map(([name, { budgets }]) => ({ path: ["agents", name], budgets })),
  ];
  return owners.flatMap(({ path, budgets }) =>
    budgets.flatMap(({ unit }, index) => {
      if (charged.has(unit) || registry.mayDeclareMore) return [];
      const hint = didYouMean(unit, charged) || ` Give an operator \`cost: { ${unit}: ... }\`.`;
      return {
        path: [...path, "budgets", index, "unit"],
        message: `nothing charges ${unit}, so this budget would limit nothing.${hint}`,
      };
    }),
  );
}

/** `alsoCharged` has the units that are spent outside operators. */
export function referenceProblems(
  registry: Registry,
  settings: KernelSettings,
  alsoCharged: readonly string[],
): Reference[] {
  const entries = Object.entries(registry.arrangement.operators);
  const unparsed = entries.flatMap(([key, each]) =>
    compileExpressions(each).written.flatMap(({ path, fault }) =>
      fault ? { path: ["operators", key, ...path], message: fault } : [],
    ),
  );
  const configured = registry
    .all()
    .filter(({ settings }) => Object.keys(settings).some((field) => field !== "strict" && field !== "timeout"));
  return [
    ...registry.problems,
    ...entries.flatMap(([key]) => absence(registry, key, ["operators", key])),
    ...(unparsed.length > 0 ? unparsed : configured.flatMap((listing) => operatorProblems(registry, listing))),
    ...ruleProblems(registry, settings),
    ...budgetProblems(registry, settings, alsoCharged),
  ];
}
