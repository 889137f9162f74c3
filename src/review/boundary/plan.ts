// Which cases there are for a Space, and running them one after another, since one may crash the source of the next.

import { describeIssues, validatorFor } from "../../core/contract/validate.ts";
import { messageOf, RequestError } from "../../core/failure.ts";
import type { JsonObject } from "../../core/json.ts";
import { didYouMean, matches } from "../../core/names.ts";
import type { Listing } from "../../core/operator.ts";
import { type Reviewable, whyDown } from "../reviewable.ts";
import { type Case, failed, PASSED, skipped, type Verdict } from "./case.ts";
import { liveFaultCases, standInCases } from "./fault-cases.ts";
import { invalidCases, validCases } from "./input-cases.ts";
import { baseInput, Inputs } from "./inputs.ts";
import { Probe } from "./probe.ts";

export interface BoundaryOptions {
  /** Operators, patterns or sources. By default, every tool and skill. */
  names?: readonly string[] | undefined;
  /** Sends real writes, with made-up arguments, to the operators in `names`, which must then be given. */
  writes?: boolean | undefined;
  /** For an operator, a real input to vary. It is laid over the config's `review.inputs`. */
  inputs?: Readonly<Record<string, JsonObject>> | undefined;
}

export interface CaseResult extends Omit<Case, "run">, Verdict {
  operator: string;
  durationMs: number;
}

export interface BoundaryCase extends Omit<Case, "run"> {
  operator: string;
  /** Never rejects. */
  run(): Promise<CaseResult>;
}

const settled = (kind: Case["kind"], name: string, verdict: Verdict): Case => ({
  kind,
  name,
  live: false,
  run: async () => verdict,
});

function toolCases(space: Reviewable, listing: Listing, given: JsonObject | undefined, writes: boolean): Case[] {
  const operator = space.operator(listing.name);
  const base = baseInput(listing.contract, given);
  const name = "has a valid input";
  if (!operator || !base)
    return [settled("required", name, skipped("None could be made up: give one in review.inputs."))];
  const { issues } = validatorFor(listing.contract.input)(base);
  if (issues) return [settled("required", name, failed(`The one that was given is not: ${describeIssues(issues)}.`))];

  const probe = new Probe(space, listing, operator, writes);
  const inputs = new Inputs(listing.contract, base);
  const cases = [validCases, invalidCases, liveFaultCases, standInCases].flatMap((make) => make(probe, inputs));
  const { offline } = probe;
  return cases.map((each) => (each.live && offline ? { ...each, run: async () => skipped(offline) } : each));
}

function choose(space: Reviewable, names: readonly string[]): Listing[] {
  const all = space.catalog
    .all()
    .filter(({ kind, status }) => (kind === "tool" || kind === "skill") && status !== "disabled");
  const fits = (name: string, listing: Listing) => listing.source === name || matches(name, listing.name);
  const known = all.map(({ name }) => name);
  for (const name of names) {
    if (all.some((listing) => fits(name, listing)) || space.catalog.awaits(`${name}_`)) continue;
    throw new RequestError("not_found", `There is no tool or skill ${name} to test.${didYouMean(name, known)}`);
  }
  return names.length === 0 ? all : all.filter((listing) => names.some((name) => fits(name, listing)));
}

/** The cases for a kernel's operators, each to be run as a test of its own. Run them one at a time. */
export async function boundaryCases(space: Reviewable, options: BoundaryOptions = {}): Promise<BoundaryCase[]> {
  const { names = [], writes = false } = options;
  if (writes && names.length === 0) {
    throw new RequestError("invalid_input", "Live writes are sent only to operators that are named. Name them.");
  }
  const given = new Map(Object.entries({ ...space.config.review.inputs, ...options.inputs }));
  for (const name of given.keys()) {
    if (space.catalog.get(name) || space.catalog.awaits(name)) continue;
    const near = didYouMean(
      name,
      space.catalog.all().map((listing) => listing.name),
    );
    throw new RequestError("not_found", `An input is given for ${name}, which is not an operator.${near}`);
  }
  const chosen = choose(space, names);
  const examples = await space.skills.inspect(space.catalog).test();
  const casesOf = (listing: Listing): Case[] => {
    if (listing.kind === "tool") return toolCases(space, listing, given.get(listing.name), writes);
    return examples
      .filter(({ skill }) => skill === listing.name)
      .map(({ name, version, failures }) =>
        settled("example", `${name} (version ${version})`, failures.length > 0 ? failed(failures.join(" ")) : PASSED),
      );
  };
  // A source that is down has no operators to fail, and must not pass for that.
  const down = space.sources().flatMap(({ name, health }): [string, Case[]][] => {
    const wanted =
      names.length === 0 || names.some((each) => each === name || each.startsWith(`${name}_`) || each.startsWith("*"));
    if (health.state === "up" || !wanted) return [];
    return [[name, [settled("connection", "can be reached", failed(whyDown(health)))]]];
  });

  return [...down, ...chosen.map((listing): [string, Case[]] => [listing.name, casesOf(listing)])].flatMap(
    ([operator, cases]) =>
      cases.map(({ run, ...about }) => ({
        operator,
        ...about,
        async run() {
          const started = performance.now();
          const verdict = await run().catch((error) => failed(`The case could not be run: ${messageOf(error)}`));
          return space.scrubber.value({
            operator,
            ...about,
            ...verdict,
            durationMs: Math.round(performance.now() - started),
          });
        },
      })),
  );
}

/** Runs every case. `onResult` hears of each as it ends. */
export async function boundaryTests(
  space: Reviewable,
  options: BoundaryOptions & { onResult?(result: CaseResult): void } = {},
): Promise<CaseResult[]> {
  const results: CaseResult[] = [];
  for (const each of await boundaryCases(space, options)) {
    const result = await each.run();
    results.push(result);
    options.onResult?.(result);
  }
  return results;
}
