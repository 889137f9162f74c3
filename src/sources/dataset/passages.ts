// What is embedded of a row, and the order of that work. A vector is kept under a hash of its text, so that it
// outlives a snapshot and no text is embedded twice.

import { hash } from "node:crypto";
import type { Embedder } from "../../core/source.ts";
import { type Snapshot, textsOf, type Value, type View } from "./columns.ts";
import type { Report } from "./engine.ts";

/** Small models read about 250 tokens and ignore the rest, so a long row is cut, at a sentence where there is one. */
const PASSAGE = /.{1,1000}$|.{300,1000}(?:[.!?]\s|[。！？\n])|.{300,1000}\s|.{1,1000}/gsu;
/** Texts that are embedded between two saves. */
const BATCH = 64;

export function passagesOf(embedded: View["embedded"], valueAt: (place: number) => Value | undefined): string[] {
  const lines = embedded.flatMap((each) =>
    textsOf([each], valueAt).map((text) => (embedded.length > 1 ? `${each.name}: ${text}` : text)),
  );
  return lines.join("\n").match(PASSAGE) ?? [];
}

export const digestOf = (text: string) => hash("sha256", text, "buffer").subarray(0, 16);

/** A cosine, as callers are given it. */
export const scoreOf = (cosine: number) => Number(cosine.toFixed(4)) + 0;

export interface VectorStore {
  /** The passages that have no vector, in the page of rows that follows `after`. At the end there is no `last`. */
  unembedded(view: View, after: number): Promise<{ texts: string[]; last: number | undefined }>;
  store(texts: string[], vectors: Float32Array[]): Promise<unknown>;
}

/** Gives each passage of a view its vector. */
export async function embedView(
  { views, rowCount }: Snapshot,
  view: View,
  vectors: VectorStore,
  { embedder, report, signal }: { embedder: Embedder; report: Report; signal: AbortSignal },
): Promise<void> {
  for (let after = 0; ; ) {
    const { texts, last } = await vectors.unembedded(view, after);
    if (last === undefined) return;
    for (let from = 0; from < texts.length; from += BATCH) {
      const share = Math.min(1, (after + ((last - after) * from) / texts.length) / rowCount);
      report({ progress: Math.floor((100 * (view.number + share)) / views.length), total: 100, message: "embedding" });
      const batch = texts.slice(from, from + BATCH);
      await vectors.store(batch, await embedder.embed(batch, "document", signal));
    }
    signal.throwIfAborted();
    after = last;
  }
}
