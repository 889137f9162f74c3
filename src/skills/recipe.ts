// One version of a skill or a chain, as plain JSON. A chain becomes a skill's steps here, so nothing after this file
// knows the difference. A recipe is what the store keeps of a version that has run: its shape is a stored format.

import { propertiesOf } from "../core/contract/schema.ts";
import { type Schema, toOperator } from "../core/define.ts";
import { ConfigError, type Problem } from "../core/failure.ts";
import { isObject, type JsonObject, keepExact } from "../core/json.ts";
import type { Operator } from "../core/operator.ts";
import type { ChainSettings, Example, SkillsSettings, SkillVersion, StepSettings } from "./settings.ts";

export interface Recipe {
  name: string;
  version: number;
  description: string;
  /** A chain has none: it takes what its first stage takes. */
  input?: JsonObject;
  output?: JsonObject;
  steps: StepSettings[];
  return?: unknown;
}

export interface Version extends Pick<Operator, "validateInput" | "validateOutput"> {
  recipe: Recipe;
  /** Where the config has it. One that only the store remembers has no place. */
  path?: Problem["path"];
  tests: readonly Example[];
  /** No new run may start, though one that has begun may finish. */
  retired: boolean;
}

/** The value with the `default` of each absent property filled in. */
function withDefaults(schema: unknown, value: unknown): unknown {
  if (!isObject(schema) || !isObject(value)) return value;
  let filled = value;
  for (const [name, field] of Object.entries(propertiesOf(schema))) {
    const given = value[name] === undefined && isObject(field) ? field.default : value[name];
    const item = withDefaults(field, given);
    if (item !== value[name]) filled = keepExact(value, { ...filled, [name]: item });
  }
  return filled;
}

export const inputFor = (recipe: Recipe, given: unknown) => withDefaults(recipe.input, given);

/** The schema of what `inputFor` gives, in which a property with a default is always there. */
export function afterDefaults(schema: JsonObject): JsonObject {
  const fields = Object.entries(propertiesOf(schema));
  if (fields.length === 0) return schema;
  const defaulted = fields.filter(([, field]) => isObject(field) && field.default !== undefined).map(([name]) => name);
  return {
    ...schema,
    properties: Object.fromEntries(
      fields.map(([name, field]) => [name, isObject(field) ? afterDefaults(field) : field]),
    ),
    required: [...new Set([schema.required ?? [], defaulted].flat())],
  };
}

async function fromSkill(name: string, skill: SkillVersion): Promise<Omit<Version, "retired">> {
  const { version, description, steps, tests } = skill;
  // Its schemas mean what a function's do: unknown fields are refused, and any Standard Schema will serve.
  const schemas = { input: skill.input as Schema | undefined, output: skill.output as Schema | undefined };
  const { contract, validateInput, validateOutput } = await toOperator({ name, description, ...schemas, run() {} });
  const { input, output } = contract;
  const recipe = { name, version, description, input, output, steps, return: skill.return };
  return { recipe, validateInput, validateOutput, tests };
}

function fromChain(name: string, { version, description, steps: stages, onError }: ChainSettings): Recipe {
  const steps: StepSettings[] = [];
  for (const stage of stages) {
    const call = typeof stage === "string" ? { call: stage } : stage;
    const plain = call.call.replace(/\W/g, "_").replace(/^\d/, "_$&");
    const previous = steps.at(-1);
    steps.push({
      id: steps.some(({ id }) => id === plain) ? `${plain}_${steps.length + 1}` : plain,
      ...call,
      with: previous ? `\${{ steps.${previous.id} }}` : "${{ input }}",
      onError: typeof onError === "string" ? { call: onError } : onError,
    });
  }
  return { name, version, description, steps };
}

/** Every version in the config, each name's latest first. */
export async function readVersions({ skills = {}, chains = {} }: SkillsSettings, problems: Problem[]) {
  const versions: Version[] = [];
  const report = (path: Problem["path"], message: string) => problems.push({ path, message });

  for (const [name, skill] of Object.entries(skills)) {
    const numbers = new Set<number>();
    for (const [index, each] of [skill, ...skill.earlier].entries()) {
      const path = index === 0 ? ["skills", name] : ["skills", name, "earlier", index - 1];
      if (numbers.has(each.version) || each.version > skill.version) {
        report(
          [...path, "version"],
          `Each earlier version of ${name} needs a number of its own, below ${skill.version}.`,
        );
        continue;
      }
      numbers.add(each.version);
      try {
        versions.push({ ...(await fromSkill(name, each)), path, retired: skill.retire.includes(each.version) });
      } catch (error) {
        if (!(error instanceof ConfigError)) throw error;
        for (const { message } of error.problems) report(path, message.replace(/^operator/, "skill"));
        if (index === 0) break;
      }
    }
  }
  for (const [name, chain] of Object.entries(chains)) {
    const path = ["chains", name];
    if (Object.hasOwn(skills, name)) report(path, `${name} is both a skill and a chain. Rename one of them.`);
    else versions.push({ recipe: fromChain(name, chain), path, tests: chain.tests, retired: false });
  }
  for (const [key, all] of [
    ["skills", skills],
    ["chains", chains],
  ] as const) {
    for (const [name, { retire, version }] of Object.entries(all)) {
      if (!retire.includes(version)) continue;
      report([key, name, "retire"], `Version ${version} is the latest. To stop ${name}, remove it or disable it.`);
    }
  }
  return versions;
}
