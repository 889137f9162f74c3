// toolkernel.lock: pinned contracts in a file, for code review and CI. It is sorted and indented so that a diff of it
// reads as the change that it is.

import { readFile } from "node:fs/promises";
import { ConfigError, messageOf } from "../../core/failure.ts";
import { isObject } from "../../core/json.ts";
import { replaceFile } from "../../files/replace.ts";
import { type Pack, shortHash, sorted } from "./pack.ts";

const VERSION = 1;

export interface Lock {
  digest: string;
  sources: ReadonlyMap<string, Pack>;
}

const isContract = (value: unknown) =>
  isObject(value) && typeof value.description === "string" && isObject(value.input);
const isPool = (value: unknown) => isObject(value) && isObject(value.$defs) && isObject(value.fields);
const isPack = (value: unknown) =>
  isObject(value) &&
  isObject(value.tools) &&
  Object.values(value.tools).every(isContract) &&
  Object.values(value.shared ?? {}).every(isPool);

/** Undefined when there is no such file. One that is damaged is a `ConfigError`: to ignore it would unpin everything. */
export async function readLock(file: string): Promise<Lock | undefined> {
  const unusable = (why: string) =>
    new ConfigError([
      { path: [], message: `${file} ${why}. Restore it, or delete it and run \`toolkernel accept --lock\`.` },
    ]);
  let text: string;
  try {
    text = new TextDecoder().decode(await readFile(file));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw unusable(`cannot be read (${messageOf(error)})`);
  }
  let lock: unknown;
  try {
    lock = JSON.parse(text);
  } catch (error) {
    throw unusable(/^<{7} /m.test(text) ? "holds a merge conflict" : `is not JSON (${messageOf(error)})`);
  }
  if (!isObject(lock) || !isObject(lock.sources)) throw unusable("is not a lock file: it has no `sources`");
  if (lock.version !== VERSION) throw unusable(`is of version ${lock.version}, and this release reads ${VERSION}`);
  const sources = Object.entries(lock.sources);
  const damaged = sources.find(([, pack]) => !isPack(pack));
  if (damaged) throw unusable(`has a damaged entry for ${damaged[0]}`);
  return { digest: shortHash(text), sources: new Map(sources as [string, Pack][]) };
}

export async function writeLock(file: string, sources: ReadonlyMap<string, Pack>): Promise<void> {
  const text = JSON.stringify({ version: VERSION, sources: Object.fromEntries(sorted(sources)) }, undefined, 2);
  await replaceFile(file, `${text}\n`, { flush: true });
}
