// The process that runs a dataset's SQL.

import { rmSync } from "node:fs";
import { messageOf } from "../../../core/failure.ts";
import { isObject } from "../../../core/json.ts";
import { type Found, gone, type Load, type Requests } from "../engine.ts";
import { reporter, serve } from "../tasks.ts";
import { Cache } from "./cache.ts";
import { Reader } from "./reader.ts";
import { Vectors } from "./vectors.ts";

export type Tasks = typeof tasks;

const [folder = "", maxBytes] = process.argv.slice(2);
const cache = new Cache(folder);
let reader: Reader | undefined;
let vectors: Vectors | undefined;

function readerFor(key: string): Reader {
  if (reader?.snapshot.key === key) return reader;
  vectors?.close();
  vectors = undefined;
  reader?.db.close();
  reader = new Reader(cache, key, Number(maxBytes));
  // Only here: a mapped file that is cut short kills whichever process reads it.
  reader.db.exec("PRAGMA mmap_size = 2000000000");
  return reader;
}

/** A process serves one source, and so one model. */
function vectorsFor(key: string, model: string): Vectors {
  const open = readerFor(key);
  vectors ??= new Vectors(cache, model, open);
  return vectors;
}

const tasks = {
  build: async (load: Load, file: string, target: string) =>
    (await import("./tables.ts")).buildFile(load, file, target, reporter()),
  query: (request: Requests["query"]): Found => readerFor(request.key).query(request),
  count: (request: Requests["count"]): Found => readerFor(request.key).count(request),
  search: (request: Requests["search"]): Found => readerFor(request.key).search(request),
  similar: (request: Requests["similar"]): Found => vectorsFor(request.key, request.model).similar(request),
  unembedded: (key: string, model: string, view: number, after: number) =>
    vectorsFor(key, model).unembedded(view, after),
  store: (key: string, model: string, texts: string[], made: Float32Array[]) =>
    vectorsFor(key, model).store(texts, made),
  index: (key: string, model: string, view: number) => vectorsFor(key, model).index(view),
  sweep: (key: string, model: string) => vectorsFor(key, model).sweep(),
};

const isDamage = (thrown: unknown) =>
  /^(database disk image is malformed|file is not a database|no such table)/.test(messageOf(thrown));

/** A snapshot whose file is damaged is made again, as if it had been removed. */
function discard(request: unknown): Error {
  rmSync(cache.description(isObject(request) ? String(request.key) : String(request)), { force: true });
  return gone();
}

serve(tasks, (thrown, [request]) => (isDamage(thrown) ? discard(request) : thrown));
