import type { Progress } from "../../../core/outcome.ts";
import { clip, rewriteLine } from "../terminal.ts";

const WIDTH = 24;

function bar({ progress, total, message = "" }: Progress): string {
  if (!total) return `${progress} ${message}`;
  const share = Math.min(1, Math.max(0, progress / total));
  return `${"█".repeat(Math.round(share * WIDTH)).padEnd(WIDTH, "░")} ${Math.floor(share * 100)}% ${message}`;
}

/** Runs `work` with a progress bar, which is drawn on a terminal only and is gone afterwards. */
export async function withProgress<Value>(work: (onProgress?: (update: Progress) => void) => Promise<Value>) {
  if (!process.stderr.isTTY || process.env.TERM === "dumb") return work();
  try {
    return await work((update) => rewriteLine(clip(bar(update), (process.stderr.columns || 80) - 1)));
  } finally {
    rewriteLine("");
  }
}
