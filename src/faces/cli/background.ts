// `call --background` must work with no gateway running, so the call is made by a process of its own, which
// outlives the command and ends with the call.

import { fork } from "node:child_process";
import { parseJson, stringifyJson } from "../../core/json.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { CallOptions } from "../../kernel/api.ts";
import type { Cli, SharedOptions } from "./cli.ts";

export interface Job {
  shared: SharedOptions;
  agent: string;
  name: string;
  input: unknown;
  options: CallOptions;
}

export type JobAnswer = { outcome: Outcome } | { error: string };

/** Resolves to the call's first outcome, which is in the journal by then. */
export function callInBackground(cli: Cli, job: Omit<Job, "shared">): Promise<Outcome> {
  const child = fork(new URL("./background-process.js", import.meta.url), { detached: true, stdio: "ignore" });
  return new Promise((resolve, reject) => {
    child.on("error", reject);
    child.on("disconnect", () => reject(new Error("The call's process ended early. See `toolkernel log`.")));
    child.on("message", (message: string) => {
      const answer = parseJson(message) as JobAnswer;
      if ("error" in answer) reject(new Error(answer.error));
      else resolve(answer.outcome);
    });
    child.send(stringifyJson({ ...job, shared: cli.options }));
  });
}
