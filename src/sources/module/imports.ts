// The user's own files that a module is made of. They are found by reading it and not by running it, since they must
// be known before anything starts. Only paths that are written out, and start with a dot, are followed.

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { stampOf } from "../../files/stamp.ts";

const IMPORT = /\b(?:from\s*|(?:import|require)\s*(?:\(\s*)?)["'`](\.\.?(?:\/[^"'`$\n]*)?)["'`]/g;
const ENDINGS = [
  "",
  ...["", "/index"].flatMap((inside) => [".ts", ".js", ".mjs", ".cjs", ".json"].map((end) => inside + end)),
];

/** A file that is not there keeps the path that was written, where it may yet be made. */
function locate(path: string): string {
  const found = [...ENDINGS.map((ending) => path + ending), path.replace(/js(x?)$/, "ts$1")].find(stampOf);
  return found ? realpathSync(found) : path;
}

function importsOf(file: string): string[] {
  if (!/\.[cm]?[jt]sx?$/.test(file) || !stampOf(file)) return [];
  try {
    const paths = Array.from(readFileSync(file, "utf8").matchAll(IMPORT), ([, path = ""]) =>
      resolve(dirname(file), path),
    );
    return paths.map(locate).filter((path) => stampOf(path) || !existsSync(path));
  } catch {
    // Loading it will say what is wrong.
    return [];
  }
}

/** The module's file, first, and all that it leads to: each with the files that it imports itself. */
export function importGraph(module: string): Map<string, string[]> {
  const graph = new Map<string, string[]>([[locate(module), []]]);
  for (const file of graph.keys()) {
    const imports = importsOf(file);
    graph.set(file, imports);
    for (const other of imports) if (!graph.has(other)) graph.set(other, []);
  }
  return graph;
}
