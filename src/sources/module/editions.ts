// Node keeps what it has imported for good, failures included, so an inline module is read again under a new URL: an
// edition. Only the files that were edited, and those that import them, get one. The others keep their state, and stay
// shared with the rest of the program.

import nodeModule from "node:module";
import { pathToFileURL } from "node:url";
import { stampOf } from "../../files/stamp.ts";
import { importGraph } from "./imports.ts";

type Resolved = { url: string };
type Hooks = { resolve(name: string, context: object, next: (name: string, context: object) => Resolved): Resolved };

/** By file, how it stood when it was last imported. */
const stamps = new Map<string, string>();
/** By file, those that import it, in any module: two modules may share a file. */
const importers = new Map<string, Set<string>>();
/** By URL, what is added to it. A file that has been read only once has none. */
const editions: Record<string, string> = {};
let lastEdition = 0;
let hooked = false;

/** The same hook as below, for a Node that runs hooks only on a thread of their own. */
const THREADED_HOOKS = `let editions;
export const initialize = (data) => { editions = data; };
export async function resolve(name, context, next) {
  const found = await next(name, context);
  return { ...found, url: found.url + (editions[found.url] ?? "") };
}`;

/** Has every later `import` of these files give their present editions. */
function redirectImports(): void {
  const { registerHooks } = nodeModule as { registerHooks?(hooks: Hooks): unknown };
  if (!registerHooks)
    nodeModule.register(`data:text/javascript,${encodeURIComponent(THREADED_HOOKS)}`, { data: editions });
  else if (!hooked) {
    registerHooks({
      resolve(name, context, next) {
        const found = next(name, context);
        return { ...found, url: found.url + (editions[found.url] ?? "") };
      },
    });
  }
  hooked = true;
}

/** What to add to the module's URL to import it as it now stands. `again` has files read anew though unchanged. */
export function presentEdition(module: string, again?: "itself" | "everything"): string {
  const graph = importGraph(module);
  const [top = module] = graph.keys();
  const stale = new Set<string>();
  for (const [file, imports] of graph) {
    for (const other of imports) importers.set(other, (importers.get(other) ?? new Set<string>()).add(file));
    const stamp = stampOf(file);
    const forced = again === "everything" || (again && file === top);
    if (forced || (stamps.get(file) ?? stamp) !== stamp) stale.add(file);
    stamps.set(file, stamp);
  }
  const { cache } = nodeModule.createRequire(top);
  for (const file of stale) {
    for (const importer of importers.get(file) ?? []) stale.add(importer);
    editions[pathToFileURL(file).href] = `?edition=${++lastEdition}`;
    delete cache[file];
  }
  if (stale.size > (hooked ? 0 : 1)) redirectImports();
  return editions[pathToFileURL(top).href] ?? "";
}
