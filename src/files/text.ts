// A file that a person wrote.

import { readFileSync, statSync } from "node:fs";
import { messageOf } from "../core/failure.ts";
import { formatSize } from "../core/units.ts";

/** Undefined when there is no such file. Throws an Error whose message is about "it". */
export function readText(path: string, largest: number): string | undefined {
  try {
    if (statSync(path).size <= largest) return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw new Error(
      error instanceof TypeError ? "it is not UTF-8 text. Save it as UTF-8." : `it cannot be read: ${messageOf(error)}`,
    );
  }
  throw new Error(`it is larger than ${formatSize(largest)}.`);
}
