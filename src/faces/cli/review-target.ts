// What `check` and `test` look at: the config, or one source that is named on the command line, for someone who only
// writes a server and has no config.

import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type Command, Option } from "commander";
import type { Reviewable } from "../../review/reviewable.ts";
import { wordsOf } from "./arguments.ts";
import type { Cli } from "./cli.ts";

export interface Target {
  server?: string;
  openapi?: string;
  baseUrl?: string;
  module?: string;
}

export const addTargetOptions = (command: Command) =>
  command
    .addOption(
      new Option("--server <command|url>", "an MCP server, in place of the config").conflicts(["openapi", "module"]),
    )
    .addOption(new Option("--openapi <file|url>", "an OpenAPI document, in place of the config").conflicts("module"))
    .option("--base-url <url>", "with --openapi: where the service is")
    .option("--module <file>", "a file of operators, in place of the config");

const isUrl = (text: string) => /^https?:\/\//.test(text);

function sourceOf({ server, openapi, baseUrl, module }: Target): [name: string, settings: object] | undefined {
  if (openapi !== undefined) return ["api", { openapi: isUrl(openapi) ? openapi : resolve(openapi), baseUrl }];
  if (module !== undefined) return ["module", { module: resolve(module) }];
  if (server === undefined) return undefined;
  if (isUrl(server)) return ["server", { url: server }];
  const [command = "", ...args] = wordsOf(server);
  return ["server", { command, args, cwd: process.cwd(), trusted: true }];
}

export const hasOwnSource = (target: Target) => sourceOf(target) !== undefined;

/** With every source started. `lenient` leaves the config's mistakes in `problems`. */
export async function openTarget(cli: Cli, target: Target, lenient: boolean): Promise<Reviewable> {
  const source = sourceOf(target);
  // What a source's start would warn of is reported in full.
  const options = { sources: "all", lenient, log() {} } as const;
  if (!source) return cli.space(options);
  const folder = await mkdtemp(join(tmpdir(), "toolkernel-review-"));
  cli.defer(() => rm(folder, { recursive: true, force: true }));
  const config = join(folder, "toolkernel.yaml");
  await writeFile(config, JSON.stringify({ sources: Object.fromEntries([source]) }));
  return cli.kernel(options, config);
}
