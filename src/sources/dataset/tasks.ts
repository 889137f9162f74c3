// A pool's process, from the inside: it runs one task at a time, and ends when its parent does.

import { toFailure } from "../../core/failure.ts";
import type { ErrorCode, Progress } from "../../core/outcome.ts";
import type { Report } from "./engine.ts";
import { InputError } from "./filter.ts";

export type Tasks = Record<string, (...given: never[]) => unknown>;

export type Reply =
  { value: unknown } | { progress: Progress } | { error: { message: string; code: ErrorCode; setting?: string } };

const reply = (message: Reply) => process.send?.(message, undefined, undefined, (error) => error && process.exit());

/** Tells the parent of each step forward in the present task. */
export function reporter(): Report {
  let last = -1;
  return (progress) => {
    if (progress.progress > last) reply({ progress });
    last = progress.progress;
  };
}

/** `explain` may put another error in the place of the one that a task threw. */
export function serve(tasks: Tasks, explain = (thrown: unknown, _given: unknown[]) => thrown): void {
  process.on("message", async ([name, ...given]: [string, ...never[]]) => {
    try {
      reply({ value: await tasks[name]?.(...given) });
    } catch (thrown) {
      const { message, code } = toFailure(explain(thrown, given));
      reply({ error: { message, code, ...(thrown instanceof InputError && { setting: thrown.path }) } });
    }
  });
  process.on("disconnect", () => process.exit());
  reply({ value: "started" });
}
