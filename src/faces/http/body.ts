// Reads JSON from a caller, refusing what is past the Space's limits before any more work is spent on it.

import type { IncomingMessage } from "node:http";
import { messageOf } from "../../core/failure.ts";
import { parseJson, textNestsDeeperThan } from "../../core/json.ts";
import { formatSize } from "../../core/units.ts";
import type { KernelSettings } from "../../kernel/settings.ts";

type Limits = Pick<KernelSettings["limits"], "input" | "depth">;

// Room for what a protocol wraps around an input. The kernel holds the input itself to the exact limits.
const ENVELOPE_BYTES = 65_536;
const ENVELOPE_DEPTH = 8;

const utf8 = new TextDecoder("utf-8", { fatal: true });

export class BadBody extends Error {
  readonly status: 400 | 413;

  constructor(status: 400 | 413, message: string) {
    super(message);
    this.status = status;
  }
}

export const largestBody = (limits: Limits) => limits.input + ENVELOPE_BYTES;

export const tooLarge = (limits: Limits) =>
  new BadBody(413, `The request is larger than ${formatSize(limits.input)} (limits.input). Send less.`);

/** Undefined for an empty body. Throws a `BadBody`. */
export function decodeJson(body: Uint8Array | string, limits: Limits): unknown {
  if (body.length === 0) return undefined;
  try {
    const text = typeof body === "string" ? body : utf8.decode(body);
    if (!textNestsDeeperThan(text, limits.depth + ENVELOPE_DEPTH)) return parseJson(text);
  } catch (thrown) {
    throw new BadBody(400, `The request is not valid JSON: ${messageOf(thrown)}`);
  }
  throw new BadBody(400, `The request nests more than ${limits.depth} levels deep (limits.depth).`);
}

/** Rejects with a `BadBody`. The rest of a refused body is dropped as it comes, so that its sender sees the answer. */
export function readJson(incoming: IncomingMessage, limits: Limits): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const largest = largestBody(limits);
    if (Number(incoming.headers["content-length"]) > largest) return reject(tooLarge(limits));
    const chunks: Buffer[] = [];
    let bytes = 0;
    incoming.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= largest) chunks.push(chunk);
      else if (bytes - chunk.length <= largest) reject(tooLarge(limits));
    });
    incoming.on("error", () => reject(new BadBody(400, "The request was broken off.")));
    incoming.on("end", () => {
      if (bytes > largest) return;
      try {
        resolve(decodeJson(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks), limits));
      } catch (thrown) {
        reject(thrown);
      }
    });
  });
}
