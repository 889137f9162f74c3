// Encryption and keyed hashes, under keys that are derived for each Space: what one Space sealed cannot be opened as
// another's.

import {
  createCipheriv,
  createDecipheriv,
  createHash,
  createSecretKey,
  hash,
  hkdfSync,
  randomFillSync,
} from "node:crypto";
import type { Vault } from "../core/records.ts";

/** Starts everything sealed, so that a later format can be told from this one. */
const FORMAT = "1.";
const NONCE = 12;
const TAG = 16;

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
        throw new Error("It was encrypted under another key, or has been changed.");
      }
    },
    // A secret prefix is a sound keyed hash once the digest is cut short, which rules out length extension.
    hash: (text) => digestOf(prefix, text).slice(0, 22),
  };
}
