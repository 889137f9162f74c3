// A version never changes once it has run. Its recipe goes into the store before its first step, which is also how
// an older version stays callable, and how a paused run finishes, after the config has moved on.

import { type Problem, unusable } from "../core/failure.ts";
import { canonicalJson, parseJson, stringifyJson } from "../core/json.ts";
import { type Records, table, type Vault } from "../core/records.ts";
import { type Recipe, readVersions, type Version } from "./recipe.ts";
import type { SkillsSettings } from "./settings.ts";

export interface SkillsHost {
  records: Records;
  vault: Vault;
}

/** By `name@version`. Sealed, because the config may have filled a step in from the environment. */
const ran = table<{ recipe: string; at: number }>("skill_versions");

const idOf = ({ name, version }: Recipe) => `${name}@${version}`;
const differ = (a: Recipe, b: Recipe) =>
  canonicalJson({ ...a, description: "" }) !== canonicalJson({ ...b, description: "" });

/** A damaged record must not keep the config from loading. */
function unseal(vault: Vault, sealed: string): Recipe | undefined {
  try {
    return parseJson(vault.open(sealed)) as Recipe;
  } catch {
    return undefined;
  }
}

const edited = ({ name, version }: Recipe, latest = version) =>
  `Version ${version} of ${name} has already run, and cannot be changed. Raise the version: set version: ${latest + 1}.`;

/** The config's versions and the store's, by name, latest first. */
export async function loadVersions(settings: SkillsSettings, { records, vault }: SkillsHost, problems: Problem[]) {
  const written = await readVersions(settings, problems);
  const stored = (await records.list(ran)).flatMap(({ value }) => unseal(vault, value.recipe) ?? []);
  const byName = new Map<string, Version[]>();
  const add = (version: Version) =>
    byName.set(version.recipe.name, [...(byName.get(version.recipe.name) ?? []), version]);
  written.forEach(add);

  for (const recipe of stored.sort((a, b) => b.version - a.version)) {
    const known = byName.get(recipe.name) ?? [];
    const same = known.find((each) => each.recipe.version === recipe.version);
    if (!same) {
      const { version: latest = 0, retire = [] } =
        settings.skills?.[recipe.name] ?? settings.chains?.[recipe.name] ?? {};
      add({ recipe, tests: [], retired: recipe.version > latest || retire.includes(recipe.version) });
    } else if (differ(same.recipe, recipe)) {
      const latest = Math.max(...known.map((each) => each.recipe.version));
      problems.push({ path: [...(same.path ?? []), "version"], message: edited(recipe, latest) });
    }
  }
  for (const versions of byName.values()) {
    const [latest] = versions;
    versions.sort((a, b) => Number(b === latest) - Number(a === latest) || b.recipe.version - a.recipe.version);
  }
  return byName;
}

/** Records that this version has run. Rejects when another process got there first with other steps. */
export async function pinVersion(recipe: Recipe, { records, vault }: SkillsHost): Promise<void> {
  const sealed = vault.seal(stringifyJson(recipe));
  const first = await records.transact((tx) => {
    const row = tx.get(ran, idOf(recipe));
    const stored = row && unseal(vault, row.recipe);
    if (!stored) tx.put(ran, idOf(recipe), { recipe: sealed, at: tx.now });
    return stored ?? recipe;
  });
  if (differ(first, recipe)) throw unusable(edited(recipe));
}
