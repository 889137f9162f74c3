// What every embedder shares: prefixes, batches and unit length. Nothing is loaded or reached until the first text.

import type { Credentials } from "../core/connection.ts";
import type { Embedder } from "../core/source.ts";
import { normalize } from "../core/text/vectors.ts";
import { endpointModel } from "./endpoint.ts";
import { localModel } from "./local.ts";
import type { EmbedderSettings } from "./settings.ts";

/** Models read a few hundred to a few thousand tokens, and some endpoints refuse a text that is longer. */
const LONGEST_TEXT = 4000;

/** `folder` is the config's. `embed` rejects with a `Failure`. */
export function openEmbedder(settings: EmbedderSettings, credentials: Credentials, folder: string): Embedder {
  const model = "url" in settings ? endpointModel(settings, credentials) : localModel(settings, folder);
  return {
    id: JSON.stringify([...model.identity, settings.documentPrefix]),
    async embed(texts, as, signal) {
      const prefix = as === "query" ? settings.queryPrefix : settings.documentPrefix;
      const vectors: Float32Array[] = [];
      for (let from = 0; from < texts.length; from += model.batch) {
        signal?.throwIfAborted();
        const batch = texts.slice(from, from + model.batch).map((text) => prefix + text.slice(0, LONGEST_TEXT));
        vectors.push(...(await model.run(batch, signal)).map(normalize));
      }
      return vectors;
    },
  };
}
