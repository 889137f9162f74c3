// From a file or a program's object to the checked config of every Space. It starts nothing and opens no store.

import { existsSync, readFileSync } from "node:fs";
import { dirname, join, parse, relative, resolve, sep } from "node:path";
import type * as z from "zod";
import { type Definition, isDefinition } from "../../core/define.ts";
import { ConfigError, type Problem } from "../../core/failure.ts";
import { isObject } from "../../core/json.ts";
import { NAME } from "../../core/names.ts";
import { Scrubber } from "../../core/redaction/scrubber.ts";
import { loadPlans } from "../../plans/load.ts";
import type { Plan } from "../../plans/settings.ts";
import type { Environment } from "../../secrets/master-key.ts";
import { keyFile } from "../../secrets/master-key.ts";
import { isPostgres } from "../../store/store.ts";
import { inconsistencies } from "./consistency.ts";
import { exposures } from "./exposure.ts";
import { parseConfig } from "./parse.ts";
import { type RootConfig, rootSchema, type SpaceConfig, spaceSchema } from "./schema.ts";
import { fillVariables } from "./variables.ts";

export const ROOT_SPACE = "default";

/** A config file's path, or the config itself and the folder that its paths start from. */
export type Origin = { path: string } | { raw: unknown; folder: string };

export interface LoadedSpace<Config = SpaceConfig> {
  name: string;
  config: Config;
  definitions: Definition[];
  plans: Plan[];
  folder: string;
  /** Its config file, its .env, its lock file and its plans' files, where it has them. They need not exist. */
  files: string[];
  lockFile: string | undefined;
  secrets: string[];
  place(problem: Problem): { file: string; line: number } | undefined;
  /** An error that names the place of each problem. */
  errorOf(problems: readonly Problem[]): ConfigError;
}

export interface Loaded {
  root: LoadedSpace<RootConfig>;
  spaces: LoadedSpace[];
  /** The root's, with its .env. */
  env: Environment;
  store: string;
}

async function dotEnv(file: string): Promise<Environment> {
  return existsSync(file) ? (await import("dotenv")).parse(readFileSync(file)) : {};
}

/** A program's `operators` is a list of definitions, with any maps of settings among them. */
function takeDefinitions(raw: unknown): { raw: unknown; definitions: Definition[] } {
  if (!isObject(raw) || !Array.isArray(raw.operators) || !raw.operators.every(isObject))
    return { raw, definitions: [] };
  const isCode = (each: Record<string, unknown>) => isDefinition(each) || typeof each.run === "function";
  const operators = Object.assign({}, ...raw.operators.filter((each) => !isCode(each)));
  return { raw: { ...raw, operators }, definitions: raw.operators.filter(isCode) as unknown as Definition[] };
}

async function loadSpace<Config extends SpaceConfig>(
  name: string,
  origin: Origin,
  schema: z.ZodType<Config>,
  withOwn: (own: Environment) => Environment,
  sourceless: boolean,
) {
  const path = "path" in origin ? resolve(origin.path) : undefined;
  const folder = "path" in origin ? dirname(resolve(origin.path)) : origin.folder;
  const near = path && relative(process.cwd(), path);
  const shown = near?.startsWith("..") || process.cwd() === sep ? path : near;
  const file = path && shown ? (await import("./yaml.ts")).readConfigFile(path, shown) : undefined;
  const env = withOwn(path ? await dotEnv(join(folder, ".env")) : {});
  const { raw, definitions } = takeDefinitions("raw" in origin ? origin.raw : file?.raw);
  const { TOOLKERNEL_KEY: _, ...visible } = env;
  const filled = fillVariables(raw, visible);

  const place = ({ path: steps }: Problem) => (file && path ? { file: path, line: file.lineOf(steps) } : undefined);
  const errorOf = (problems: readonly Problem[]) => {
    const scrubber = new Scrubber();
    for (const secret of filled.secrets) scrubber.add(secret);
    return new ConfigError(scrubber.value(problems), (problem) => {
      const setting = problem.path
        .map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`))
        .join("")
        .slice(1);
      const where = file ? `${shown}:${place(problem)?.line}` : name !== ROOT_SPACE && `spaces.${name}`;
      return [where, setting].filter(Boolean).join(": ");
    });
  };
  // An admin's shell may lack the credentials that only the service has, and a command that starts no source needs none.
  const unneeded = ({ path: [section, , field] }: Problem) =>
    sourceless && (section === "sources" || field === "token");
  if (!filled.problems.every(unneeded)) throw errorOf(filled.problems.filter((problem) => !unneeded(problem)));
  const { sources = {} } = filled.raw as { sources?: Record<string, unknown> };
  for (const {
    path: [section, source = "", field],
  } of filled.problems) {
    if (section === "sources" && (field === "url" || field === "baseUrl"))
      Object.assign(sources[source] ?? {}, { [field]: "http://unset.invalid" });
  }
  const parsed = parseConfig(schema, filled.raw);
  if ("problems" in parsed) throw errorOf(parsed.problems);
  const { plans, files: planFiles, problems } = await loadPlans(parsed.config.plans, folder);
  if (problems.length > 0) throw errorOf(problems);
  const lockFile = path && join(folder, `${parse(path).name}.lock`);
  const files = [...(path && lockFile ? [path, join(folder, ".env"), lockFile] : []), ...planFiles];
  const space: LoadedSpace<Config> = {
    name,
    config: parsed.config,
    definitions,
    plans,
    folder,
    files,
    lockFile,
    secrets: filled.secrets,
    place,
    errorOf,
  };
  return { space, env, used: filled.used };
}

export async function loadConfig(origin: Origin, processEnv: Environment, sourceless = false): Promise<Loaded> {
  const {
    space: root,
    env,
    used,
  } = await loadSpace(ROOT_SPACE, origin, rootSchema, (own) => ({ ...own, ...processEnv }), sourceless);
  // A tenant that lacks a variable must not be handed the root's credential of the same name.
  const inherited = Object.fromEntries(
    Object.entries(processEnv).filter(([name, value = ""]) => !(used.has(name) && root.secrets.includes(value))),
  );
  const spaces: LoadedSpace[] = [];
  for (const [name, given] of Object.entries(root.config.spaces)) {
    if (name === ROOT_SPACE || !NAME.test(name)) {
      throw root.errorOf([
        {
          path: ["spaces", name],
          message: `a Space's name is up to 64 letters, digits, _ and -, and is not ${ROOT_SPACE}.`,
        },
      ]);
    }
    const from =
      typeof given === "string" ? { path: resolve(root.folder, given) } : { raw: given, folder: root.folder };
    spaces.push((await loadSpace(name, from, spaceSchema, (own) => ({ ...inherited, ...own }), sourceless)).space);
  }

  const { store: location } = root.config;
  const badStore = (message: string) => root.errorOf([{ path: ["store"], message }]);
  const remote = isPostgres(location);
  if (!remote && location.includes("://")) throw badStore("expected the path of a SQLite file, or a postgres:// URL.");
  if (remote && env.TOOLKERNEL_KEY === undefined) {
    throw badStore(
      "PostgreSQL needs TOOLKERNEL_KEY, the same on every node. Make one with `openssl rand -base64 32`. " +
        "For a store that comes from SQLite, use the one in ~/.config/toolkernel/key.",
    );
  }
  const inFile = !remote && location !== ":memory:";
  const store = inFile ? resolve(root.folder, location) : location;
  const guarded = [
    ...[root, ...spaces].flatMap(({ files }) => files),
    ...(inFile ? [store] : []),
    ...(env.TOOLKERNEL_KEY === undefined ? [keyFile(env)] : []),
  ];
  const exposed = await exposures([root, ...spaces], guarded);
  const tokens = new Map<string, string>();
  for (const [index, { config, errorOf }] of [root, ...spaces].entries()) {
    const problems = [...inconsistencies(config, tokens), ...(exposed[index] ?? [])];
    if (problems.length > 0) throw errorOf(problems);
  }
  return { root, spaces, env, store };
}
