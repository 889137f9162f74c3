// The public test data and the optional local model, neither of which is in the repository.

import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

const root = resolve(import.meta.dirname, "../..");
const folder = process.env.TOOLKERNEL_TEST_DATA ?? resolve(root, "../shared/data");

export function hasPublicData() {
  if (!existsSync(folder)) console.log("Skipping: the public test data is missing. Set TOOLKERNEL_TEST_DATA.");
  return existsSync(folder);
}

export const publicPath = (path) => join(folder, path);

export const jsonLines = (path) =>
  readFileSync(publicPath(path), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** The settings of a small local embedder; undefined when its package is not installed. */
export function localEmbedder() {
  const modules = join(root, ".ci/tools/embedder/node_modules");
  if (existsSync(modules)) {
    process.env.NODE_PATH = modules;
    return { local: "Xenova/all-MiniLM-L6-v2" };
  }
  console.log("Skipping: npm install --prefix .ci/tools/embedder --ignore-scripts @huggingface/transformers@4");
  return undefined;
}
