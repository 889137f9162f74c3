// A server that is given the config's folder would let an agent read the tokens and rewrite its own grants. With the
// key file it could open the store, and with a module's file it could run code in the gateway.

import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

/** The path with links followed, as far as it exists. */
function real(path: string): string {
  return existsSync(path) || dirname(path) === path ? realpathSync(path) : join(real(dirname(path)), basename(path));
}

/** The first argument that names one of the `guarded` files, or a folder that holds one. */
export function exposure(args: readonly string[], cwd: string, guarded: readonly string[]) {
  const files = guarded.map(real);
  for (const [index, argument] of args.entries()) {
    // A path may follow a flag (--root=DIR), or be one of several (a mount, DIR:/data).
    for (const part of new Set([argument, ...argument.split(/[=,]|:(?![\\/]{2})/)])) {
      const path = part && resolve(cwd, part.replace(/^~(?=$|[\\/])/, homedir()));
      if (!path) continue;
      const holder = real(path);
      const file = files.find(
        (each) => !`${relative(holder, each)}${sep}`.startsWith(`..${sep}`) && !isAbsolute(relative(holder, each)),
      );
      if (file) return { index, argument, file };
    }
  }
  return undefined;
}
