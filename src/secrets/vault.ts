// One master key, kept outside the store, and keys derived from it for each Space: a copy of the database reveals
// nothing, and what one Space sealed cannot be opened as another's.

import {
  createCipheriv,
  createDecipheriv,
  createHash,
  createSecretKey,
  hash,
  hkdfSync,
  randomBytes,
  randomFillSync,
} from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { ConfigError, messageOf } from "../core/failure.ts";
import type { Vault } from "../core/records.ts";

type Environment = Readonly<Record<string, string | undefined>>;

const SHORTEST_KEY = 32;
const MAKE_ONE = "Make one with `openssl rand -base64 32`.";
/** Starts everything sealed, so that a later format can be told from this one. */
const FORMAT = "1.";
const NONCE = 12;
const TAG = 16;

function keyFile(env: Environment): string {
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

// Asking the system for twelve bytes costs as much as the encryption, so nonces are drawn in bulk.
const nonces = Buffer.alloc(NONCE * 256);
let drawn = nonces.length;

function nextNonce(): Buffer {
  if (drawn === nonces.length) {
    randomFillSync(nonces);
    drawn = 0;
  }
  drawn += NONCE;
  return nonces.subarray(drawn - NONCE, drawn);
}

/** The one-shot hash is the cheaper for a short text, and several times dearer for a long one that is not ASCII. */
const digestOf = (prefix: string, text: string) =>
  text.length < 2048
    ? hash("sha256", prefix + text, "base64url")
    : createHash("sha256").update(prefix).update(text).digest("base64url");

export function openVault(key: Buffer, space: string): Vault {
  const derive = (use: string) => Buffer.from(hkdfSync("sha256", key, space, `toolkernel ${use}`, 32));
  const sealing = createSecretKey(derive("seal"));
  const prefix = derive("hash").toString("base64url");
  return {
    seal(text) {
      const nonce = nextNonce();
      const cipher = createCipheriv("aes-256-gcm", sealing, nonce);
      return (
        FORMAT + Buffer.concat([nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString("base64")
      );
    },
    open(sealed) {
      try {
        const bytes = Buffer.from(sealed.slice(FORMAT.length), "base64");
        const decipher = createDecipheriv("aes-256-gcm", sealing, bytes.subarray(0, NONCE), { authTagLength: TAG });
        decipher.setAuthTag(bytes.subarray(-TAG));
        return Buffer.concat([decipher.update(bytes.subarray(NONCE, -TAG)), decipher.final()]).toString();
      } catch {
        throw new Error("It was encrypted under another key, or has been changed. Check TOOLKERNEL_KEY.");
      }
    },
    // A secret prefix is a sound keyed hash once the digest is cut short, which rules out length extension.
    hash: (text) => digestOf(prefix, text).slice(0, 22),
  };
}
