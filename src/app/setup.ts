// What one config makes of a Space: its sources, skills and arrangement. A setup is built and checked against a
// trial registry, and takes over only if it is sound, so a bad reload leaves the old one serving.

import { isDeepStrictEqual } from "node:util";
import { within } from "../core/clock.ts";
import { validatorFor } from "../core/contract/validate.ts";
import { toOperator } from "../core/define.ts";
import { ConfigError, type Problem } from "../core/failure.ts";
import { portableName } from "../core/names.ts";
import type { Operator } from "../core/operator.ts";
import type { Embedder } from "../core/source.ts";
import { readEntry, readJournal } from "../kernel/journal.ts";
import { referenceProblems } from "../kernel/registry/references.ts";
import type { SourceProfile } from "../kernel/registry/registered.ts";
import {
  type Arrangement,
  BUILT_IN,
  CODE,
  type Derivation,
  doorNamesOf,
  type Registry,
} from "../kernel/registry/registry.ts";
import { openPlans, type Plans } from "../plans/plans.ts";
import { openSkills, type Skills } from "../skills/skills.ts";
import type { LoadedSpace } from "./config/load.ts";
import { isOwn } from "./config/source-kinds.ts";
import { HostedSource, type Surroundings } from "./hosted-source.ts";
import type { KernelOptions } from "./types.ts";

export interface Setup {
  loaded: LoadedSpace;
  sources: Map<string, HostedSource>;
  skills: Skills;
  plans: Plans;
  embedder: Embedder | undefined;
  arrangement: Arrangement;
  trial: Registry;
}

export type Grounds = Pick<Surroundings, "runtime" | "pins" | "cacheFolder" | "postgres" | "credentials">;

const START_MS = 5000;

/** Waits for as long as sources keep coming up, so that one that hangs holds the others up only briefly. */
async function startAll(sources: HostedSource[], patienceMs: number): Promise<void> {
  const starting = new Set(sources.map((source) => source.start()));
  for (const start of starting) void start.then(() => starting.delete(start));
  for (let before = Infinity; starting.size > 0 && starting.size < before; ) {
    before = starting.size;
    await within(patienceMs, Promise.race(starting));
  }
  await Promise.all(sources.map((source) => !source.tried && source.publish()));
}

export function problemsOf({ loaded, sources }: Pick<Setup, "loaded" | "sources">, registry: Registry) {
  const own = [...sources.values()].flatMap(({ problems }) => problems);
  return [...own, ...referenceProblems(registry, loaded.config, ["tokens"])];
}

/** Leaves out names that a source has withheld or dropped: that is the source's failure, and stops nothing else. */
async function loadErrors(setup: Setup, { pins, runtime }: Grounds): Promise<Problem[]> {
  const problems: (Problem & { missing?: string })[] = problemsOf(setup, setup.trial);
  if (!problems.some(({ missing }) => missing)) return problems;
  const excused = new Set<string>();
  for (const [source, { settings }] of setup.sources) {
    const tools = [...setup.trial.withheld(source), ...(isOwn(settings) ? [] : await pins.stored(source))];
    for (const { name } of tools) excused.add(portableName(settings.prefix === false ? name : `${source}_${name}`));
    if (!isOwn(settings)) for (const door of doorNamesOf(source)) excused.add(door);
  }
  for (const { missing = "" } of problems) {
    if (excused.has(missing))
      runtime.log.warn(`The config names ${missing}, which its source does not offer at present.`);
  }
  return problems.filter(({ missing = "" }) => !excused.has(missing));
}

async function codeOperators({ definitions, errorOf }: LoadedSpace): Promise<Operator[]> {
  try {
    return await Promise.all(definitions.map(toOperator));
  } catch (error) {
    throw error instanceof ConfigError ? errorOf(error.problems) : error;
  }
}

/** Closes the sources of `setup` that `other` does not share. */
export async function closeSources(setup: Pick<Setup, "sources">, other?: Setup): Promise<void> {
  await Promise.all(
    Array.from(setup.sources, ([name, source]) => other?.sources.get(name) !== source && source.close()),
  );
}

/** Throws a `ConfigError`, and leaves nothing of its own running, when the config is not sound. */
export async function prepare(
  loaded: LoadedSpace,
  grounds: Grounds,
  options: KernelOptions,
  before?: Setup,
): Promise<Setup> {
  const { config, folder } = loaded;
  const { runtime, credentials } = grounds;
  for (const secret of loaded.secrets) runtime.scrubber.add(secret);
  const sameEmbedder = before && isDeepStrictEqual(before.loaded.config.embedder, config.embedder);
  const embedder = sameEmbedder
    ? before.embedder
    : config.embedder &&
      (await import("../embedders/open.ts")).openEmbedder(config.embedder, credentials("embedder"), folder);
  const around = { ...grounds, folder, embedder, maxReplyBytes: config.limits.reply };

  const trial = runtime.registry.fork();
  const sources = new Map<string, HostedSource>();
  const profiles = new Map<string, SourceProfile>(
    [BUILT_IN, CODE].map((name) => [name, { prefix: name === BUILT_IN, code: true }]),
  );
  for (const [name, settings] of Object.entries(config.sources)) {
    const running = before?.sources.get(name);
    const sameHost =
      before?.loaded.config.limits.reply === config.limits.reply && (sameEmbedder || !("dataset" in settings));
    const unchanged = running && sameHost && isDeepStrictEqual(running.settings, settings);
    const source =
      unchanged && running.problems.length === 0 && !running.wasEdited
        ? running
        : new HostedSource(name, settings, around);
    if (source !== running) {
      source.registry = trial;
      trial.offer(name, undefined);
    }
    sources.set(name, source);
    profiles.set(name, { ...settings, code: isOwn(settings) });
  }

  try {
    const { sources: which = "all", jobs = true, startMs = jobs ? START_MS : 6 * START_MS } = options;
    const wanted = [...sources.values()].filter(({ name }) =>
      typeof which === "function" ? which(name) : which === "all",
    );
    const started = startAll(wanted, startMs);
    const operators = await codeOperators(loaded);
    const skills = await openSkills(config, { records: runtime.store, vault: runtime.vault });
    const plans = openPlans(loaded.plans, config.agents, {
      records: runtime.store,
      vault: runtime.vault,
      journal: (filter) => readJournal(runtime, filter),
      entry: (id) => readEntry(runtime.store, id),
      scrub: (text) => runtime.scrubber.text(text),
    });
    const derived = new Map<string, Derivation>([
      ["skills", (catalog) => skills.build(catalog)],
      ["plans", (catalog) => plans.build(catalog)],
    ]);
    const arrangement = { sources: profiles, derived, operators: config.operators };
    // Those that a program has added since stay, unless this config has one of the same name.
    const given = new Set([...(before?.loaded.definitions ?? []), ...loaded.definitions].map(({ name }) => name));
    const added = trial.offerOf(CODE)?.filter(({ operator }) => !given.has(operator.name)) ?? [];
    trial.offer(CODE, [...added, ...operators.map((operator) => ({ operator }))]);
    // Loads the validator while children start, so that the first call does not.
    if (wanted.length > 0 && jobs) setImmediate(validatorFor({ type: "object" }), {});
    await started;
    // A command that went on without a large dataset would end its load, and the next would begin it again.
    if (!jobs) await Promise.all(wanted.map((source) => "dataset" in source.settings && source.start()));
    trial.arrange(arrangement);

    const setup = { loaded, sources, skills, plans, embedder, arrangement, trial };
    const errors = options.lenient ? [] : await loadErrors(setup, grounds);
    if (errors.length > 0) throw loaded.errorOf(errors);
    return setup;
  } catch (error) {
    await closeSources({ sources }, before);
    throw error;
  }
}
