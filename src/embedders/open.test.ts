import { expect, test } from "vitest";
import { hasTransformers, LOCAL_MODEL, toyEndpoint, transformersFolder } from "../../test/support/embedders.ts";
import { scratch } from "../../test/support/paths.ts";
import { dot } from "../core/text/vectors.ts";
import { openEmbedder } from "./open.ts";
import { embedderSettings } from "./settings.ts";

const credentials = { expand: (text) => text.replace("${secret:key}", "s3cret"), scrub: (text) => text };
const open = (settings, folder = ".") => openEmbedder(embedderSettings.parse(settings), credentials, folder);

test("an endpoint gets the key and the prefix, and its vectors come back in order with length 1", async () => {
  const endpoint = await toyEndpoint();
  const embedder = open({ ...endpoint.settings, apiKey: "${secret:key}", queryPrefix: "query: " });
  const texts = Array.from({ length: 70 }, (_, at) => (at % 7 === 0 ? "refund" : "weather"));
  const vectors = await embedder.embed(texts, "document");
  expect(vectors.map((vector) => dot(vector, vectors[0]) > 0.999)).toEqual(texts.map((text) => text === "refund"));
  await embedder.embed(["refund"], "query");
  expect(endpoint.requests.at(-1)).toMatchObject({
    path: "/v1/embeddings",
    headers: { authorization: "Bearer s3cret" },
    body: { model: "toy", input: ["query: refund"] },
  });
});

test("an endpoint's refusal, and an answer that holds no vectors, are failures that say so", async () => {
  const endpoint = await toyEndpoint();
  const embed = () => open(endpoint.settings).embed(["a"], "query");
  endpoint.answer = (response) => response.writeHead(429, { "retry-after": "3" }).end("slow down");
  await expect(embed()).rejects.toMatchObject({
    message: expect.stringContaining("429: slow down"),
    transient: true,
    retryAfterMs: 3000,
  });
  endpoint.answer = (response) => response.end("<html>");
  await expect(embed()).rejects.toThrow(/did not give one vector for each text/);
});

test("a local model without its package says what to install", async () => {
  await expect(open({ local: LOCAL_MODEL }, scratch()).embed(["a"], "query")).rejects.toThrow(
    /npm install --ignore-scripts @huggingface\/transformers/,
  );
});

test.runIf(hasTransformers())(
  "a local model puts texts that mean the same close together",
  { timeout: 300_000 },
  async () => {
    const texts = ["Give the buyer their money back", "Refund a payment", "Tomorrow's weather"];
    const [asked, refund, weather] = await open({ local: LOCAL_MODEL }, transformersFolder).embed(texts, "document");
    expect(dot(asked, refund)).toBeGreaterThan(dot(asked, weather) + 0.3);
  },
);
