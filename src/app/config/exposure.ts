// A server that is given the config's folder would let an agent read the tokens and rewrite its own grants. With the
// key file it could open the store, and with a module's file or a server's script it could run code as the gateway.

import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Problem } from "../../core/failure.ts";
import { stampOf } from "../../files/stamp.ts";
import { importGraph } from "../../sources/module/imports.ts";
import { documentFile } from "../../sources/openapi/settings.ts";
import type { SpaceConfig } from "./schema.ts";
import { filesOf } from "./source-kinds.ts";

interface Configured {
  config: SpaceConfig;
  folder: string;
}

interface Exposure extends Problem {
  argument: string;
}

const SCRIPT = /\.([cm]?[jt]sx?|py|rb|php|pl|sh|ps1|jar|dll)$/i;

/** The path with links followed, as far as it exists. */
function real(path: string): string {
  return existsSync(path) || dirname(path) === path ? realpathSync(path) : join(real(dirname(path)), basename(path));
}

function holds(holder: string, file: string): boolean {
  const way = relative(holder, file);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** A Space's child processes, each with all that its arguments could be the path of. */
function childrenOf({ config, folder }: Configured) {
  return Object.entries(config.sources).flatMap(([name, settings]) => {
    if (!("command" in settings)) return [];
    const { command, args, cwd = ".", trusted } = settings;
    const pathOf = (text: string) => real(resolve(folder, cwd, text.replace(/^~(?=$|[\\/])/, homedir())));
    const given = args.flatMap((argument, index) =>
      // A path may follow a flag (--root=DIR), or be one of several (a mount, DIR:/data).
      [...new Set([argument, ...argument.split(/[=,]|:(?![\\/]{2})/)])]
        .filter(Boolean)
        .map((part) => ({ argument, index, path: pathOf(part) })),
    );
    const scripts = given.map(({ path }) => path).filter((path) => SCRIPT.test(path));
    const programs = [...(basename(command) === command ? [] : [pathOf(command)]), ...scripts].filter(stampOf);
    return { name, given: trusted ? [] : given, programs };
  });
}

/** Finding these takes a parse, so it is done only for a document whose folder some path leads into. */
async function referredFiles({ config, folder }: Configured, paths: readonly string[]): Promise<string[]> {
  const found: string[] = [];
  for (const settings of Object.values(config.sources)) {
    const document = "openapi" in settings && documentFile(settings, folder);
    if (!document || !paths.some((path) => existsSync(path) && holds(real(dirname(document)), path))) continue;
    found.push(...(await (await import("../../sources/openapi/document/parts.ts")).partsOf(document)));
  }
  return found;
}

/** For each Space, its children that are given one of the gateway's `own` files or of any source's. */
export async function exposures(spaces: readonly Configured[], own: readonly string[]): Promise<Exposure[][]> {
  const children = spaces.map(childrenOf);
  const paths = children.flat().flatMap(({ given }) => given.map(({ path }) => path));
  if (paths.length === 0) return [];
  const guarded = [
    ...own,
    ...spaces.flatMap(({ config, folder }) => Object.values(config.sources).flatMap((each) => filesOf(each, folder))),
    ...(await Promise.all(spaces.map((space) => referredFiles(space, paths)))).flat(),
  ].map(real);
  const programs = new Set(children.flat().flatMap((child) => child.programs));
  // Following imports takes time, and most children are given nothing that could hold one.
  const worthIt = paths.some((path) => !programs.has(path) && existsSync(path));
  const code = worthIt ? [...programs].flatMap((program) => [...importGraph(program).keys()]) : [];

  const problemOf = ({ name, given }: (typeof children)[number][number]): Exposure[] => {
    for (const { argument, index, path } of given) {
      // An argument that is a script is there to be run.
      const file = (programs.has(path) ? guarded : [...guarded, ...code]).find((each) => holds(path, each));
      if (!file) continue;
      const message = `${argument} holds ${basename(file)}, so this server could let an agent read or change it. Give it another folder, or say \`trusted: true\`.`;
      return [{ path: ["sources", name, "args", index], message, argument }];
    }
    return [];
  };
  return children.map((ofSpace) => ofSpace.flatMap(problemOf));
}
