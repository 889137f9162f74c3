// A later start reads the outline from here, and parses no document until a contract is needed. The file is the
// outline on one line and the bundled document on the next, unless that is one JSON file as it stands. It is
// trusted only while every byte that it was made from is the same.

import { readFileSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { JsonObject } from "../../../core/json.ts";
import { replaceFile } from "../../../files/replace.ts";
import { bundle, digestOf } from "../document/bundle.ts";
import { Document } from "../document/document.ts";
import { type Files, Unusable } from "../document/files.ts";
import type { OpenApiSettings } from "../settings.ts";
import { type Outline, outlineOf } from "./outline.ts";

/** Raised whenever the same document would be imported differently. */
const FORMAT = 2;
const FILE = "openapi.jsonl";

interface Head {
  key: string;
  digests: Record<string, string>;
  outline: Outline;
  tokens: number;
  documentBytes: number;
}

export interface Import {
  outline: Outline;
  /** Changes with the document's bytes. */
  revision: string;
  document(): Document;
  /** What its tools cost a model; known at once only when it came from the cache. */
  tokens?: number;
  /** Writes the cache, where that is still to do. */
  save?(tokens: number): Promise<void>;
}

async function isCurrent({ digests }: Head, files: Files): Promise<boolean> {
  for (const [url, digest] of Object.entries(digests)) {
    const now = await files.read(new URL(url)).then(digestOf, (error) => (error instanceof Unusable ? "" : undefined));
    if (now !== digest) return false;
  }
  return true;
}

function readCache(folder: string, key: string): { head: Head; rest: Buffer } | undefined {
  try {
    const bytes = readFileSync(join(folder, FILE));
    const end = bytes.indexOf("\n");
    const head: Head = JSON.parse(bytes.toString("utf8", 0, end));
    const rest = bytes.subarray(end + 1);
    return head.key === key && head.documentBytes === rest.length ? { head, rest } : undefined;
  } catch {
    return undefined;
  }
}

async function writeCache(folder: string, head: Omit<Head, "documentBytes">, root?: JsonObject): Promise<void> {
  const rest = Buffer.from(root ? JSON.stringify(root) : "");
  await mkdir(folder, { recursive: true });
  await replaceFile(join(folder, FILE), [`${JSON.stringify({ ...head, documentBytes: rest.length })}\n`, rest], {
    mode: 0o600,
  });
}

export async function importDocument(files: Files, settings: OpenApiSettings, folder: string): Promise<Import> {
  const key = digestOf(JSON.stringify([FORMAT, files.url, digestOf(files.bytes), settings.include, settings.exclude]));
  const revisionOf = (digests: Head["digests"]) => digestOf(key + Object.entries(digests).sort());
  const cached = readCache(folder, key);
  if (cached && (await isCurrent(cached.head, files))) {
    const { outline, tokens, digests } = cached.head;
    let held: Buffer | Document = cached.rest.length > 0 ? cached.rest : files.bytes;
    const document = () => {
      if (!(held instanceof Document)) held = new Document(JSON.parse(held.toString()));
      return held;
    };
    return { outline, tokens, revision: revisionOf(digests), document };
  }
  const { root, references, digests, isVerbatim } = await bundle(files);
  const document = new Document(root);
  const outline = outlineOf(document, references, files.url, settings);
  const save = (tokens: number) => writeCache(folder, { key, digests, outline, tokens }, isVerbatim ? undefined : root);
  return { outline, revision: revisionOf(digests), document: () => document, save };
}
