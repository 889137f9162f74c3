// The master key is kept outside the store, so a copy of the database reveals nothing.

import { randomBytes } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { ConfigError, messageOf } from "../core/failure.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

export const SHORTEST_KEY = 32;
export const MAKE_ONE = "Make one with `openssl rand -base64 32`.";

export function keyFile(env: Environment): string {
  const base =
    env.XDG_CONFIG_HOME || (process.platform === "win32" && env.APPDATA) || join(env.HOME || homedir(), ".config");
  return join(base, "toolkernel", "key");
}

/** The key is written aside and then linked into place, so processes that start together all read the same one. */
function readOrMake(file: string): string {
  if (!existsSync(file)) {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const draft = `${file}.${randomBytes(8).toString("hex")}`;
    writeFileSync(draft, `${randomBytes(32).toString("base64")}\n`, { mode: 0o600, flush: true });
    try {
      linkSync(draft, file);
    } catch (error) {
      if (!existsSync(file)) throw error;
    } finally {
      rmSync(draft);
    }
  }
  return readFileSync(file, "utf8");
}

/** The master key: `TOOLKERNEL_KEY`, or the one in the user's config folder, which is made on first use. */
export function loadKey(env: Environment): Buffer {
  const place = env.TOOLKERNEL_KEY === undefined ? keyFile(env) : "TOOLKERNEL_KEY";
  const fault = (message: string) => new ConfigError([{ path: [place], message }]);
  let text: string;
  try {
    text = (env.TOOLKERNEL_KEY ?? readOrMake(place)).trim();
  } catch (error) {
    throw fault(`the key cannot be kept here (${messageOf(error)}). Set TOOLKERNEL_KEY instead. ${MAKE_ONE}`);
  }
  if (text.length < SHORTEST_KEY) throw fault(`a key needs at least ${SHORTEST_KEY} random characters. ${MAKE_ONE}`);
  return Buffer.from(text);
}
