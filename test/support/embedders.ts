import { spawn, spawnSync } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { available, root } from "./paths.ts";
import { python } from "./python.ts";

const SYNONYMS = { reimburse: "refund", rückerstattung: "refund", parcel: "package" };

/** A toy model for testing what surrounds a model: a text's vector is the sum of its words' hashes. */
function toyVector(text) {
  const vector = new Array(64).fill(0);
  for (const word of text.toLowerCase().match(/\p{L}+/gu) ?? []) {
    for (const [at, byte] of hash("sha512", SYNONYMS[word] ?? word, "buffer").entries()) vector[at] += byte - 127.5;
  }
  return vector;
}

/** An OpenAI-compatible endpoint that records its requests. Set `answer` to answer in its place. */
export async function toyEndpoint() {
  const endpoint = { settings: { url: "", model: "toy" }, requests: [], texts: [], answer: undefined };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    endpoint.requests.push({ path: request.url, headers: request.headers, body });
    if (endpoint.answer) return endpoint.answer(response);
    endpoint.texts.push(...body.input);
    const data = body.input.map((text, index) => ({ index, embedding: toyVector(text) }));
    response.end(JSON.stringify({ data: data.reverse() }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  endpoint.settings.url = `http://127.0.0.1:${server.address().port}/v1`;
  return endpoint;
}

export const LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2";

/** The optional package is too large for every install to have. */
export const transformersFolder = join(root, ".ci/tools/embedder");

export const hasTransformers = () =>
  available(
    "@huggingface/transformers (npm install --prefix .ci/tools/embedder --ignore-scripts @huggingface/transformers@4)",
    existsSync(join(transformersFolder, "node_modules/@huggingface/transformers")),
  );

export const hasPythonModels = () =>
  available(
    "Python with numpy, tokenizers, safetensors and huggingface_hub",
    spawnSync(python, ["-c", "import numpy, tokenizers, safetensors, huggingface_hub"]).status === 0,
  );

/** Settings for a real multilingual model, served until the test ends. */
export async function multilingualEndpoint() {
  const model = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
  const server = spawn(python, [join(root, "test/support/embedding-server.py"), model], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void server.kill());
  const [port] = await once(server.stdout, "data");
  return { url: `http://127.0.0.1:${Number(port)}`, model };
}
