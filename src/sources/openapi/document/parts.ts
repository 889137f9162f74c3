// The other files that a local document is made of, for those who must know them before its source starts.

import { bundle } from "./bundle.ts";
import { localFiles, Unusable } from "./files.ts";

const REFERENCE_ELSEWHERE = /\$ref["']?\s*:\s*["']?[^"'#\s]/;

export async function partsOf(document: string): Promise<string[]> {
  const parts: string[] = [];
  try {
    const files = await localFiles(document, (file) => parts.push(file));
    if (REFERENCE_ELSEWHERE.test(files.bytes.toString("latin1"))) await bundle(files);
  } catch (error) {
    // Its source will say what is wrong.
    if (!(error instanceof Unusable)) throw error;
  }
  return parts;
}
