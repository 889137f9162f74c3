// One server of a client's file, as a source's settings.

import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, isAbsolute, resolve, sep } from "node:path";
import { parse } from "dotenv";
import * as z from "zod";
import type { JsonObject } from "../../../core/json.ts";
import { word } from "../../../sources/process/settings.ts";
import { describeProblems } from "../../parameters.ts";
import { wordsOf } from "../arguments.ts";
import { type EnvFile, variableName } from "./env-file.ts";
import { hideInArgument, hideInUrl, hideInValue } from "./secrets.ts";

export interface Converted {
  settings: JsonObject;
  /** Whether the client's file lets its agent see this tool. */
  offers(tool: string): boolean;
  hidesTools: boolean;
  /** The keys that have no counterpart here. */
  dropped: string[];
}

const words = z.record(z.string(), word.nullable()).nullish();
const names = z.array(z.string()).nullish();

const server = z.looseObject({
  command: z.string().trim().optional(),
  args: z.array(word, "expected a list").nullish(),
  env: words,
  envFile: z.string().optional(),
  cwd: z.string().nullish(),
  url: z.string().trim().optional(),
  serverUrl: z.string().trim().optional(),
  httpUrl: z.string().trim().optional(),
  headers: words,
  type: z.string().optional(),
  disabled: z.boolean().optional(),
  enabled: z.boolean().optional(),
  disabledTools: names,
  excludeTools: names,
  includeTools: names,
});

interface Place {
  /** The source's name. */
  name: string;
  /** The config's folder, and the client's. */
  folder: string;
  workspace: string;
  env: EnvFile;
}

/** The client's variables: places are filled in now, and the rest become references to the environment. */
function translate(text: string, { workspace, env }: Place): string {
  const places = new Map([
    ["workspaceFolder", workspace],
    ["workspaceRoot", workspace],
    ["workspaceFolderBasename", basename(workspace)],
    ["userHome", homedir()],
    ["pathSeparator", sep],
    ["/", sep],
  ]);
  return text.replace(/\$\{([^{}]+)\}/g, (_, inner: string) => {
    const [, name, fallback] = /^(?:env:|localEnv:)?([A-Za-z_]\w*)(?::-(.*))?$/s.exec(inner) ?? [];
    // ${input:path} becomes ${INPUT_PATH}, and so cannot pick up a variable of the system's.
    return places.get(inner) ?? env.need(name ?? variableName(inner), fallback);
  });
}

/** Some clients take a whole command line as `command`. */
function splitCommand(command: string, workspace: string): string[] {
  if (existsSync(resolve(workspace, command)) || (/^([A-Za-z]:\\|\/).*\.\w+$/.test(command) && !/ [-/]/.test(command)))
    return [command];
  return wordsOf(command);
}

/** Throws an Error that says why, when the server is not to be imported. */
export function convertServer(entry: unknown, place: Place): Converted {
  const parsed = server.safeParse(entry);
  if (!parsed.success) throw new Error(describeProblems(parsed.error));
  const given = parsed.data;
  if (given.disabled || given.enabled === false) throw new Error("it is switched off in that file");

  const { name, folder, workspace, env } = place;
  const keep = (wanted: string, value: string) => {
    const prefixed = variableName(wanted).startsWith(`${variableName(name)}_`);
    return env.keep(prefixed ? wanted : `${name}_${wanted}`, value);
  };
  const table = (values: Record<string, string | null>) => {
    const set = Object.entries(values).flatMap(([key, value]) =>
      value === null ? [] : [[key, hideInValue(key, translate(value, place), keep)]],
    );
    return set.length > 0 ? Object.fromEntries(set) : undefined;
  };

  let settings: JsonObject;
  const url = given.url || given.serverUrl || given.httpUrl;
  if (given.command) {
    const start = translate(given.command, place);
    const line = given.args?.length
      ? [start, ...given.args.map((one) => translate(one, place))]
      : splitCommand(start, workspace);
    if (line.includes("serve") && line.some((part) => /(^|[\\/])toolkernel(\.yaml|@.*)?$/.test(part)))
      throw new Error("it is toolkernel itself");
    const [command, ...args] = line.map((part, at) => hideInArgument(part, line[at - 1], keep));
    const isRelative = (part: string) =>
      /^\.\.?($|[\\/])/.test(part) ||
      (/[.\\/]/.test(part) && !isAbsolute(part) && existsSync(resolve(workspace, part)));
    const cwd = given.cwd
      ? resolve(workspace, translate(given.cwd, place))
      : line.some(isRelative)
        ? workspace
        : folder;
    const fromFile = given.envFile && parse(readFileSync(resolve(workspace, translate(given.envFile, place))));
    settings = {
      command,
      args: args.length > 0 ? args : undefined,
      env: table({ ...fromFile, ...given.env }),
      cwd: cwd === folder ? undefined : cwd,
    };
  } else if (url) {
    const transport = given.type === "sse" ? "sse" : undefined;
    settings = { url: hideInUrl(translate(url, place), keep), transport, headers: table({ ...given.headers }) };
  } else throw new Error("it has neither a command nor a url");

  const hidden = [...(given.disabledTools ?? []), ...(given.excludeTools ?? [])];
  return {
    settings: JSON.parse(JSON.stringify(settings)),
    offers: (tool) => !hidden.includes(tool) && (given.includeTools?.includes(tool) ?? true),
    hidesTools: hidden.length > 0 || Boolean(given.includeTools),
    dropped: Object.keys(given).filter((key) => !(key in server.shape)),
  };
}
