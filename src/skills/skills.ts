// The one entry to skills and chains. `build` makes operators of them for the catalog as it is now, and `inspect`
// answers questions about them against any catalog, real or supposed, without running or recording anything.

import { type Problem, unusable } from "../core/failure.ts";
import type { Lookup, Operator } from "../core/operator.ts";
import { type ExampleResult, runExamples } from "./examples.ts";
import { mermaid, type OutlineStep, outline } from "./graph.ts";
import { linkAll, type Programs } from "./linker.ts";
import { calleesOf, type Program } from "./program.ts";
import type { Version } from "./recipe.ts";
import { run } from "./run.ts";
import type { SkillsSettings } from "./settings.ts";
import { loadVersions, pinVersion, type SkillsHost } from "./versions.ts";

export interface Findings {
  /** Load errors. A skill that has one refuses to start. */
  problems: Problem[];
  /** The links that are checked only at run time. */
  notes: Problem[];
}

export interface Inspection extends Findings {
  /** Runs the example cases of every version in the config. */
  test(): Promise<ExampleResult[]>;
  /** Mermaid text; undefined when there is no such skill or version. */
  graph(name: string, version?: number): string | undefined;
  outline(name: string, version?: number): OutlineStep[] | undefined;
  /**
   * The steps of the latest version, nested ones included, whose operators `may` refuses. `certain` is false for one
   * that a run can do without: it has a `when` or a `forEach`, is a handler, or may fail without ending the run.
   */
  obstacles(name: string, may: (operator: string) => boolean): Obstacle[];
}

export interface Obstacle {
  /** Such as `refund`, or `close/refund` inside a nested skill. */
  step: string;
  operator: string;
  certain: boolean;
}

export interface Skills {
  /** Gives the same operator objects as last time wherever nothing that they call has changed. */
  build(catalog: Lookup): Findings & { operators: Operator[] };
  inspect(catalog: Lookup): Inspection;
}

function obstaclesIn(program: Program | undefined, may: (operator: string) => boolean): Obstacle[] {
  return (program?.steps ?? []).flatMap((step) =>
    calleesOf([step]).flatMap((callee) => {
      const certain = callee === step.callee && !step.when && !step.forEach && step.next === "abort";
      if (!may(callee.name)) return { step: step.id, operator: callee.name, certain };
      const nested = obstaclesIn(callee.program, may);
      return nested.map((each) => ({ ...each, step: `${step.id}/${each.step}`, certain: certain && each.certain }));
    }),
  );
}

/** Why a run should not start: it would get as far as the broken step, perhaps writing on the way. */
function unfit({ problems, steps }: Program): string | undefined {
  const reasons = calleesOf(steps).map(({ name, input, program }) =>
    program ? unfit(program) : input ? undefined : `The source of ${name} has not been reached yet. Try again later.`,
  );
  return problems[0]?.message ?? reasons.find(Boolean);
}

export async function openSkills(settings: SkillsSettings, host: SkillsHost): Promise<Skills> {
  const loadProblems: Problem[] = [];
  const versions = await loadVersions(settings, host, loadProblems);
  const pinned = new WeakSet<Version["recipe"]>();
  const operators = new WeakMap<Program, Operator>();
  let current: Programs | undefined;

  function operatorOf(program: Program, earlier?: Operator[]): Operator {
    const known = operators.get(program);
    if (known && (earlier ?? []).every((each, index) => each === known.earlier?.[index])) return known;
    const { recipe, callee, retired, validateInput, validateOutput } = program;
    const reason = retired ? `Version ${recipe.version} has been retired. Call the latest.` : unfit(program);
    const operator: Operator = {
      name: recipe.name,
      kind: "skill",
      contract: {
        description: recipe.description,
        input: callee.input ?? {},
        ...(callee.output && { output: callee.output }),
      },
      settings: { ...(retired && { status: "disabled" }), ...(callee.mask.length > 0 && { mask: [...callee.mask] }) },
      validateInput,
      validateOutput,
      version: recipe.version,
      earlier,
      uses: [...new Set(calleesOf(program.steps).map(({ name }) => name))],
      async run(input, context) {
        if (reason && !context.resumed) throw unusable(`${recipe.name} cannot start. ${reason}`);
        if (!pinned.has(recipe)) await pinVersion(recipe, host).then(() => pinned.add(recipe));
        return run(program, input, context);
      },
    };
    operators.set(program, operator);
    return operator;
  }

  const written = (programs: Programs) => [...programs.values()].filter(({ path }) => path);
  const findings = (programs: Programs): Findings => ({
    problems: [...loadProblems, ...written(programs).flatMap(({ problems }) => problems)],
    notes: written(programs).flatMap(({ notes }) => notes),
  });
  const versionsOf = (programs: Programs, name: string) =>
    (versions.get(name) ?? []).flatMap((each) => programs.get(each) ?? []);

  return {
    build(catalog) {
      const programs = linkAll(versions, catalog, current);
      current = programs;
      const built = [...versions.keys()].flatMap((name) => {
        const [latest, ...older] = versionsOf(programs, name);
        // A skill that the config has dropped is kept only for its unfinished runs, and gives up its name on demand.
        const replaced = !latest?.path && (catalog.get(name)?.kind ?? "skill") !== "skill";
        return latest && !replaced
          ? operatorOf(
              latest,
              older.map((each) => operatorOf(each)),
            )
          : [];
      });
      return { ...findings(programs), operators: built };
    },

    inspect(catalog) {
      const programs = linkAll(versions, catalog, current);
      const drawn = <Form>(name: string, version: number | undefined, draw: (program: Program) => Form) => {
        const program = versionsOf(programs, name).find(({ recipe }) => recipe.version === (version ?? recipe.version));
        return program && draw(program);
      };
      return {
        ...findings(programs),
        test: async () => (await Promise.all(written(programs).map(runExamples))).flat(),
        graph: (name, version) => drawn(name, version, mermaid),
        outline: (name, version) => drawn(name, version, outline),
        obstacles: (name, may) => obstaclesIn(versionsOf(programs, name)[0], may),
      };
    },
  };
}
