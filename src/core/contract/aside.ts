// A check that would hold up the event loop is made on a thread, so that a schema which is slow costs only its own
// calls. Each schema has one check there at a time, so a flood of them waits in its own line.

import { Worker } from "node:worker_threads";
import { Failure } from "../failure.ts";
import { type JsonObject, stringifyJson } from "../json.ts";
import type { Checked, Issue } from "../operator.ts";
import { checkBriefly } from "./validate.ts";

/** Both are JSON text. */
export type Question = { schema: string; value: string };
export type Answer = { issues?: Issue[] | undefined; error?: string };

/** Node runs only the built file, whether this one is run from the build or from the source. */
const THREAD = new URL("../../../dist/core/contract/aside-thread.js", import.meta.url);
const LONGEST_WAIT_MS = 10_000;
const IDLE_MS = 60_000;

const lines = new WeakMap<JsonObject, { text: string; last: Promise<unknown> }>();
let thread: { worker: Worker; waiting: ((answer: Answer) => void)[]; idle: NodeJS.Timeout } | undefined;

function startThread(): NonNullable<typeof thread> {
  const worker = new Worker(THREAD, { execArgv: [] });
  const waiting: ((answer: Answer) => void)[] = [];
  const end = (error: string) => {
    if (thread?.worker === worker) thread = undefined;
    clearTimeout(idle);
    for (const answer of waiting.splice(0)) answer({ error });
    void worker.terminate();
  };
  const idle = setTimeout(() => waiting.length === 0 && end("it was idle"), IDLE_MS).unref();
  worker.on("error", ({ message }) => end(message));
  worker.on("message", (answer: Answer) => {
    waiting.shift()?.(answer);
    idle.refresh();
    if (waiting.length === 0) worker.unref();
  });
  return { worker, waiting, idle };
}

function ask(question: Question): Promise<Answer> {
  thread ??= startThread();
  const { worker, waiting } = thread;
  worker.ref();
  worker.postMessage(question);
  return new Promise((resolve) => waiting.push(resolve));
}

/** What `validatorFor` would say, at once where that is quick. It throws or rejects where that would throw. */
export function checkAside(schema: JsonObject, value: unknown): Checked | Promise<Checked> {
  const checked = checkBriefly(schema, value);
  if (checked) return checked;
  const line = lines.get(schema) ?? { text: stringifyJson(schema), last: Promise.resolve() };
  const since = performance.now();
  const turn = line.last.then(async (): Promise<Checked> => {
    if (performance.now() - since > LONGEST_WAIT_MS) {
      throw new Failure("its schema is slow to check, and too many checks of it wait", { code: "unavailable" });
    }
    const { issues, error } = await ask({ schema: line.text, value: stringifyJson(value) });
    if (error !== undefined) throw new Error(error);
    return issues ? { issues } : { value };
  });
  lines.set(schema, { text: line.text, last: turn.catch(() => {}) });
  return turn;
}
