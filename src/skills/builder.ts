// Skills and chains written in TypeScript, where a wrong connection is a compile error. A builder only produces the
// settings that YAML would, so the same checker sees them at load, and the same engine runs them.

import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Schema } from "../core/define.ts";
import type { JsonObject } from "../core/json.ts";
import {
  type Mapped,
  type Mapping,
  type OnlyKnown,
  type Reference,
  sourceOf,
  toTemplate,
  type Value,
  variable,
} from "./references.ts";
import type { ChainInput, SkillInput } from "./settings.ts";

/** A definition of an operator, a skill or a chain. */
export interface Callable<Name extends string = string, Input = unknown, Output = unknown> {
  readonly name: Name;
  /** Never set: it carries what a caller sends and gets. */
  readonly signature?: { input: Input; output: Output };
}

export type SkillDefinition<Name extends string = string, Input = unknown, Output = unknown> = SkillInput &
  Callable<Name, Input, Output>;
export type ChainDefinition<Name extends string = string, Input = unknown, Output = unknown> = ChainInput &
  Callable<Name, Input, Output>;

/** Gives types to an operator that is not defined in code, such as an MCP server's tool. */
export const operatorNamed = <Input = JsonObject, Output = unknown>(name: string): Callable<string, Input, Output> => ({
  name,
});

type StepInput = SkillInput["steps"][number];
type StepOptions = Omit<StepInput, "id" | "call" | "with" | "forEach">;

type Skippable = { onError: "skip" | { next: "skip" } } | { when: string };
type Replaceable = { onError: { next: "continue" } };
type ResultOf<Options, Output> = Options extends Replaceable ? unknown : Output;

interface Scope<Input, Steps> {
  input: Reference<Input>;
  steps: { readonly [Id in keyof Steps]: Reference<Steps[Id]> };
}

type Connection<Seen, Given, Wanted> = (scope: Seen) => Given & NoInfer<OnlyKnown<Given, Wanted>>;

const scope = <Input, Steps>() => ({ input: variable("input"), steps: variable("steps") }) as Scope<Input, Steps>;

export class SkillBuilder<Name extends string, Given, Input, Output, Steps> {
  readonly #skill: SkillInput & { name: Name };

  constructor(skill: SkillInput & { name: Name }) {
    this.#skill = skill;
  }

  #with<More>(step: StepInput) {
    const steps = [...this.#skill.steps, step];
    return new SkillBuilder<Name, Given, Input, Output, Steps & More>({ ...this.#skill, steps });
  }

  /** `connect` runs once, now, on references: it can arrange them, but not compare or compute with them. */
  step<
    const Id extends string,
    Takes,
    Gives,
    const With extends Mapping<NoInfer<Takes>>,
    const Options extends StepOptions = object,
  >(
    id: Id,
    operator: Callable<string, Takes, Gives>,
    connect: Connection<Scope<Input, Steps>, With, Takes>,
    options?: Options,
  ) {
    type Result = ResultOf<Options, Gives> | (Options extends Skippable ? undefined : never);
    const mapping = toTemplate(connect(scope())) as StepInput["with"];
    return this.#with<Record<Id, Result>>({ id, call: operator.name, with: mapping, ...options });
  }

  /** One call for each item. Its result is the list of their results, with null for an item that was skipped. */
  forEach<
    const Id extends string,
    Item,
    Takes,
    Gives,
    const With extends Mapping<NoInfer<Takes>>,
    const Options extends StepOptions = object,
  >(
    id: Id,
    items: (scope: Scope<Input, Steps>) => Value<readonly Item[]>,
    operator: Callable<string, Takes, Gives>,
    connect: Connection<Scope<Input, Steps> & { item: Reference<Item>; index: Reference<number> }, With, Takes>,
    options?: Options,
  ) {
    type Result = (ResultOf<Options, Gives> | (Options extends Skippable ? null : never))[];
    const seen = { ...scope<Input, Steps>(), item: variable<Item>("item"), index: variable<number>("index") };
    const mapping = toTemplate(connect(seen)) as StepInput["with"];
    const step = { id, call: operator.name, forEach: sourceOf(items(seen)), with: mapping, ...options };
    return this.#with<Record<Id, Result | (Options extends { when: string } ? undefined : never)>>(step);
  }

  /** Ends the skill with its result. */
  returns<const Result extends Mapping<Output>>(
    result: (scope: Scope<Input, Steps>) => Result,
  ): SkillDefinition<Name, Given, unknown extends Output ? Mapped<Result> : Output> {
    return { ...this.#skill, return: toTemplate(result(scope())) };
  }
}

type Side<Of, Which extends "input" | "output", Otherwise> = Of extends StandardSchemaV1
  ? NonNullable<Of["~standard"]["types"]>[Which]
  : Otherwise;

export function defineSkill<
  const Name extends string,
  Input extends Schema | undefined = undefined,
  Output extends Schema | undefined = undefined,
>(skill: Omit<SkillInput, "steps" | "return" | "input" | "output"> & { name: Name; input?: Input; output?: Output }) {
  return new SkillBuilder<
    Name,
    Side<Input, "input", JsonObject>,
    Side<Input, "output", JsonObject>,
    Side<Output, "input", unknown>,
    object
  >({
    ...skill,
    steps: [],
  });
}

type StageOptions = Omit<Exclude<ChainInput["steps"][number], string>, "call">;

/** A stage whose input type takes the previous stage's output. */
type Accepting<Previous, Takes> = [Previous] extends [Takes] ? unknown : { "cannot take": Previous; expects: Takes };

export class ChainBuilder<Name extends string, Input, Output> {
  readonly #chain: ChainInput & { name: Name };

  constructor(chain: ChainInput & { name: Name }) {
    this.#chain = chain;
  }

  pipe<Takes, Gives>(
    operator: Callable<string, Takes, Gives> & NoInfer<Accepting<Output, Takes>>,
    options?: StageOptions,
  ) {
    const steps = [...this.#chain.steps, { call: operator.name, ...options }];
    return new ChainBuilder<Name, [Input] extends [never] ? Takes : Input, Gives>({ ...this.#chain, steps });
  }

  build(): ChainDefinition<Name, Input, Output> {
    return this.#chain;
  }
}

export function defineChain<const Name extends string>(chain: Omit<ChainInput, "steps"> & { name: Name }) {
  return new ChainBuilder<Name, never, never>({ ...chain, steps: [] });
}
