import { randomUUID } from "node:crypto";
import { rename, rm, writeFile } from "node:fs/promises";

/** Writes aside and then renames, so that no reader and no crash ever sees half of the file. */
export async function replaceFile(
  path: string,
  content: string | (string | Buffer)[],
  options: { mode?: number; flush?: boolean },
) {
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    await writeFile(draft, content, options);
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}
