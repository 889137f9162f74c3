import { statSync } from "node:fs";

/** Changes when the file is edited, made or removed. Empty when it is no file. */
export function stampOf(file: string): string {
  try {
    const found = statSync(file);
    return found.isFile() ? `${found.mtimeMs}-${found.size}` : "";
  } catch {
    return "";
  }
}
