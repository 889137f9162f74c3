// Holds isolates to their memory cap. V8's own heap limit is not enough: it does not count Buffers, and a thread that
// passes it in one large allocation, as a growing array does, aborts the whole process that it lives in. So a thread
// gets a heap limit far above its cap, and is watched.

import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { isMainThread } from "node:worker_threads";

const CHECK = "toolkernel.memory";
const LOOK_MS = 20;
/** Threads are asked when the process has grown by this much, and otherwise after this many looks. */
const ASK = { afterBytes: 4e6, afterLooks: 50 };
/** More than V8 can allocate in one piece. */
const HEADROOM_MB = 3072;
/** What a process takes besides its data: the runtime, the young heap, and Buffers that await collection. */
const PROCESS_OVERHEAD = 160e6;

/** In a thread: lets the gateway ask whether it holds more than `limit`, even in the middle of a busy loop. */
export function answerMemoryChecks(limit: number, onExcess: () => void): void {
  let collect: (() => void) | undefined;
  const isOver = () => {
    const { heapUsed, external } = process.memoryUsage();
    return heapUsed + external > limit;
  };
  const check = () => {
    if (!isOver()) return;
    if (!collect) setFlagsFromString("--expose-gc");
    collect ??= runInNewContext("gc") as () => void;
    // The second collection waits for the Buffers that the first one freed.
    collect();
    if (isOver()) collect();
    if (isOver()) onExcess();
  };
  Object.defineProperty(globalThis, Symbol.for(CHECK), { value: check });
}

/** The inspector is the one way to run code in a thread that never yields. It is used in-process, with no port. */
const canWatchThreads = isMainThread && process.features.inspector;

export const heapLimitMb = (memory: number, of: "worker" | "process") =>
  Math.ceil(memory / 2 ** 20) + (of === "worker" && canWatchThreads ? HEADROOM_MB : 0);

/** Has each of this process's isolate threads check its memory. Resolves to a function that stops it. */
export async function watchThreads(): Promise<() => void> {
  if (!canWatchThreads) return () => {};
  const session = new (await import("node:inspector")).Session();
  /** For each thread, whether it has yet to answer. */
  const threads = new Map<string, boolean>();
  session.connect();
  session.on("NodeWorker.attachedToWorker", ({ params }) => threads.set(params.sessionId, false));
  session.on("NodeWorker.detachedFromWorker", ({ params }) => threads.delete(params.sessionId));
  session.on("NodeWorker.receivedMessageFromWorker", ({ params: { sessionId } }) => {
    if (threads.has(sessionId)) threads.set(sessionId, false);
  });
  session.post("NodeWorker.enable", { waitForDebuggerOnStart: false });
  const expression = `globalThis[Symbol.for("${CHECK}")]?.()`;
  const message = JSON.stringify({ id: 1, method: "Runtime.evaluate", params: { expression } });
  let last = { rss: 0, looks: 0 };
  const timer = setInterval(() => {
    const rss = process.memoryUsage.rss();
    last.rss = Math.min(last.rss, rss);
    if (rss - last.rss < ASK.afterBytes && ++last.looks < ASK.afterLooks) return;
    last = { rss, looks: 0 };
    for (const [sessionId, isAsked] of threads) {
      threads.set(sessionId, true);
      if (!isAsked) session.post("NodeWorker.sendMessageToWorker", { sessionId, message }, () => {});
    }
  }, LOOK_MS).unref();
  return () => {
    clearInterval(timer);
    session.disconnect();
  };
}

async function residentBytes(pid: number): Promise<number> {
  if (process.platform === "linux")
    return 1024 * Number(/VmRSS:\s*(\d+)/.exec(await readFile(`/proc/${pid}/status`, "utf8"))?.[1]);
  return 1024 * Number((await promisify(execFile)("ps", ["-o", "rss=", "-p", String(pid)])).stdout);
}

/** V8 caps a process's heap, and this caps the rest. Returns a function that stops watching. */
export function watchProcess(pid: number, memory: number, onExcess: () => void): () => void {
  const look = async () => {
    const bytes = await residentBytes(pid).catch(() => Number.NaN);
    if (bytes > memory + PROCESS_OVERHEAD) onExcess();
    else if (bytes > 0) timer.refresh();
  };
  const timer = setTimeout(look, process.platform === "linux" ? 100 : 1000).unref();
  return () => clearTimeout(timer);
}
