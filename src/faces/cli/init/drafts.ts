// The servers of a client's file as sources that will load. One that would not is kept as a comment, so that it
// cannot stop the others.

import { dirname, join } from "node:path";
import { exposures } from "../../../app/config/exposure.ts";
import { loadConfig } from "../../../app/config/load.ts";
import { ConfigError, messageOf } from "../../../core/failure.ts";
import type { JsonObject } from "../../../core/json.ts";
import type { Listing } from "../../../core/operator.ts";
import { readClientFile } from "./client-file.ts";
import { type Converted, convertServer } from "./convert.ts";
import type { EnvFile } from "./env-file.ts";
import type { Grant } from "./grants.ts";
import { sourceNames } from "./source-names.ts";

export interface Draft extends Omit<Converted, "dropped"> {
  name: string;
  /** Why it is written as a comment. */
  parked?: string;
  /** Undefined when the source could not be reached. */
  grants?: Map<Listing, Grant>;
}

async function faultOf(name: string, settings: JsonObject, config: string, env: EnvFile): Promise<string | undefined> {
  const folder = dirname(config);
  try {
    const { root } = await loadConfig(
      { raw: { sources: { [name]: settings }, store: ":memory:" }, folder },
      env.environment,
    );
    const [exposed] = (await exposures([root], [config, env.path, join(folder, ".toolkernel")])).flat();
    return (
      exposed &&
      `${exposed.argument} holds the config, so an agent could read the tokens and rewrite its own grants. Give it another folder, keep the config elsewhere (--config), or say trusted: true (--trust ${name}).`
    );
  } catch (thrown) {
    if (!(thrown instanceof ConfigError)) throw thrown;
    return thrown.problems.map(({ path, message }) => `${path.slice(2).join(".")}: ${message}`).join("; ");
  }
}

/** Parks a server that is given a folder which holds another's script. */
async function parkExposing(drafts: readonly Draft[], folder: string, env: EnvFile): Promise<void> {
  const sources = Object.fromEntries(
    drafts.filter(({ parked }) => !parked).map(({ name, settings }) => [name, settings]),
  );
  await loadConfig({ raw: { sources, store: ":memory:" }, folder }, env.environment).catch((thrown) => {
    if (!(thrown instanceof ConfigError)) throw thrown;
    for (const { path, message } of thrown.problems) {
      const draft = drafts.find(({ name }) => name === path[1]);
      if (draft) draft.parked = message;
    }
  });
}

/** `notes` has what the user should know of: servers that were renamed or left out, and keys that were dropped. */
export async function draftSources(from: string, config: string, env: EnvFile, trust: readonly string[]) {
  const folder = dirname(config);
  const { servers, workspace } = readClientFile(from, folder);
  const names = sourceNames(servers.map(([server]) => server));
  const drafts: Draft[] = [];
  const notes: string[] = [];
  for (const [at, [server, entry]] of servers.entries()) {
    const name = names[at] as string;
    let converted: Converted;
    try {
      converted = convertServer(entry, { name, folder, workspace, env });
    } catch (thrown) {
      notes.push(`${server} is left out: ${messageOf(thrown)}.`);
      continue;
    }
    const { dropped, ...draft } = converted;
    const { settings } = draft;
    if (settings.command && (trust.includes(name) || trust.includes(server))) settings.trusted = true;
    const parked = await faultOf(name, settings, config, env);
    drafts.push({ ...draft, name, parked });
    if (name !== server) notes.push(`${server} is called ${name} here.`);
    if (dropped.length > 0) notes.push(`${name}: not carried over: ${dropped.join(", ")}.`);
  }
  await parkExposing(drafts, folder, env);
  for (const { name, parked } of drafts)
    if (parked) notes.push(`${name} is in the config only as a comment: ${parked}`);
  return { drafts, notes };
}
