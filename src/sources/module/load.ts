// Imports a user's file and finds its operators, in whichever thread or process is to run them.

import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { type Definition, isDefinition, toOperator } from "../../core/define.ts";
import { ConfigError, messageOf } from "../../core/failure.ts";
import { isObject } from "../../core/json.ts";
import type { Operator } from "../../core/operator.ts";
import type { Withheld } from "../../core/source.ts";

export interface ModuleFile {
  path: string;
  cacheFolder: string;
  /** Added to its URL, to have it read again. */
  edition?: string;
}

export interface Loaded {
  found: { definition: Definition; operator: Operator }[];
  withheld: Withheld[];
}

export const unusable = (message: string) => new ConfigError([{ path: ["module"], message }]);

async function transpiled({ path, cacheFolder }: ModuleFile, alias?: Record<string, string>): Promise<object> {
  const { createJiti } = await import("jiti");
  return createJiti(path, { fsCache: cacheFolder, moduleCache: false, interopDefault: false, alias }).import(path);
}

async function exportsOf(file: ModuleFile): Promise<object> {
  try {
    if (/\.[cm]?tsx?$/.test(file.path)) return await transpiled(file);
    return await import(pathToFileURL(file.path).href + (file.edition ?? ""));
  } catch (thrown) {
    // Run through npx or installed globally, this package is not among the file's own dependencies.
    if (!/^Cannot find (package|module) 'toolkernel'/.test(messageOf(thrown))) throw thrown;
    return transpiled(file, { toolkernel: createRequire(import.meta.url).resolve("toolkernel") });
  }
}

/** What is exported by name, as the default, in an array, or as a field of the default (which CommonJS makes). */
function definitionsIn(exports: object): Set<Definition> {
  const main = (exports as { default?: unknown }).default;
  const values = [exports, ...Object.values(exports), ...(isObject(main) ? Object.values(main) : [])];
  return new Set(values.flat(2).filter(isDefinition));
}

const isFaultOfFile = (thrown: unknown) =>
  thrown instanceof SyntaxError ||
  /^ParseError/.test(messageOf(thrown)) ||
  /MODULE_NOT_FOUND$|^ERR_UNKNOWN_FILE_EXTENSION$/.test(String((thrown as { code?: unknown } | null)?.code));

/** Rejects with a `ConfigError` when only an edit can help, and otherwise with what the file threw. */
export async function loadModule(file: ModuleFile): Promise<Loaded> {
  const exports = await exportsOf(file).catch((thrown) => {
    throw isFaultOfFile(thrown) ? unusable(`${file.path} cannot be loaded: ${messageOf(thrown)}`) : thrown;
  });
  const definitions = definitionsIn(exports);
  if (definitions.size === 0) {
    throw unusable(`${file.path} exports no operators. Export what defineOperator returns, alone or in an array.`);
  }
  const loaded: Loaded = { found: [], withheld: [] };
  for (const definition of definitions) {
    try {
      loaded.found.push({ definition, operator: await toOperator(definition) });
    } catch (thrown) {
      loaded.withheld.push({ name: String(definition.name), reason: messageOf(thrown) });
    }
  }
  return loaded;
}
