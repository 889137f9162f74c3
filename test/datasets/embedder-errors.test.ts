import { expect, test } from "vitest";
import { openDataset, TICKETS } from "../support/datasets.ts";
import { toyEndpoint } from "../support/embedders.ts";

test("a key that an embedder echoes is hidden, even where its long error is cut", async () => {
  const endpoint = await toyEndpoint();
  const apiKey = "correct horse battery staple";
  endpoint.answer = (response) => response.writeHead(401).end(`${"x".repeat(280)} ${apiKey} is not a key`);
  const { logged } = await openDataset(TICKETS, {}, { embedder: { ...endpoint.settings, apiKey } });
  await expect.poll(() => logged.join()).toContain("answered 401");
  expect(logged.join()).not.toContain("correct");
});
