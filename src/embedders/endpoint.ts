// An OpenAI-compatible /embeddings endpoint: OpenAI, Azure, Ollama, vLLM, llama.cpp and the like.

import * as z from "zod";
import { retryAfterMs } from "../core/clock.ts";
import type { Credentials } from "../core/connection.ts";
import { Failure, messageOf } from "../core/failure.ts";
import { cut } from "../core/text/phrases.ts";
import { apiRoute } from "../network/openai-api.ts";
import type { Model } from "./model.ts";
import type { EndpointSettings } from "./settings.ts";

const TIMEOUT_MS = 120_000;

const reply = z.object({
  data: z.array(z.object({ index: z.int().optional(), embedding: z.array(z.number()).min(1) })),
});

export function endpointModel(settings: EndpointSettings, credentials: Credentials): Model {
  const { model, dimensions } = settings;
  const api = apiRoute(settings, "/embeddings", credentials);
  const { url } = api;
  const failure = (what: string, more?: { transient: boolean; retryAfterMs?: number }) =>
    new Failure(`The embedder at ${url.origin} ${what}`, { code: "unavailable", ...more });

  async function post(texts: string[], signal?: AbortSignal): Promise<{ response: Response; body: string }> {
    // Cutting a text to length may have left half a surrogate pair, which strict JSON readers refuse.
    const input = texts.map((text) => text.toWellFormed());
    const ending = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]);
    const answer = api.post(JSON.stringify({ model, input, dimensions }), ending);
    try {
      const response = await answer;
      return { response, body: await response.text() };
    } catch (thrown) {
      throw failure(`did not answer: ${messageOf((thrown as Error).cause ?? thrown)}`);
    }
  }

  return {
    identity: [url.origin + url.pathname, model, dimensions],
    batch: 32,
    async run(texts, signal) {
      const { response, body } = await post(texts, signal);
      if (!response.ok) {
        const said = cut(credentials.scrub(body), 300);
        throw failure(`answered ${response.status}: ${said}`, {
          transient: response.status === 429 || response.status >= 500,
          retryAfterMs: retryAfterMs(response.headers.get("retry-after")),
        });
      }
      const vectors = vectorsIn(body);
      if (vectors.length !== texts.length || vectors.some(({ length }) => length !== vectors[0]?.length)) {
        throw failure("did not give one vector for each text. Is it an OpenAI-compatible API?", { transient: false });
      }
      return vectors;
    },
  };
}

function vectorsIn(body: string): Float32Array[] {
  try {
    const { data } = reply.parse(JSON.parse(body));
    return data.sort((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => Float32Array.from(embedding));
  } catch {
    return [];
  }
}
