// The process that runs a dataset's SQL, one task at a time. It ends when its parent does.

import { rmSync } from "node:fs";
import { messageOf, toFailure } from "../../../core/failure.ts";
import { isObject } from "../../../core/json.ts";
import type { ErrorCode, Progress } from "../../../core/outcome.ts";
import type { Found, Load, Requests } from "../engine.ts";
import { InputError } from "../filter.ts";
import { Cache } from "./cache.ts";
import { gone, Reader } from "./reader.ts";
import { Vectors } from "./vectors.ts";

export type Tasks = typeof tasks;
export type Reply =
  { value: unknown } | { progress: Progress } | { error: { message: string; code: ErrorCode; setting?: string } };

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

const reply = (message: Reply) => process.send?.(message, undefined, undefined, (error) => error && process.exit());

const tasks = {
  async build(load: Load, file: string, target: string) {
    let last = -1;
    return (await import("./build.ts")).build(load, file, target, (progress) => {
      if (progress.progress > last) reply({ progress });
      last = progress.progress;
    });
  },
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

process.on("message", async ([name, ...given]: [keyof Tasks, ...unknown[]]) => {
  try {
    reply({ value: await Reflect.apply(tasks[name], undefined, given) });
  } catch (thrown) {
    const { message, code } = toFailure(isDamage(thrown) ? discard(given[0]) : thrown);
    reply({ error: { message, code, ...(thrown instanceof InputError && { setting: thrown.path }) } });
  }
});
process.on("disconnect", () => process.exit());
reply({ value: "started" });
