// A model that runs on this machine. It has a process of its own, because the runtime is native code that holds
// hundreds of megabytes: there it cannot stall or crash the gateway, and it gives the memory back when idle.

import { type ChildProcess, fork } from "node:child_process";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Failure } from "../core/failure.ts";
import type { Answer, Job } from "./local-process.ts";
import type { Model } from "./model.ts";
import type { LocalSettings } from "./settings.ts";

/** The built file, whether this one runs from the sources or from the build. */
const PROGRAM = new URL("../../dist/embedders/local-process.js", import.meta.url);
const IDLE_MS = 10 * 60_000;

export function localModel({ local, precision, pooling }: LocalSettings, folder: string): Model {
  const model = existsSync(resolve(folder, local)) ? resolve(folder, local) : local;
  let child: ChildProcess | undefined;
  let idle: NodeJS.Timeout | undefined;
  let last: Promise<unknown> = Promise.resolve();

  function start(): ChildProcess {
    const started = fork(PROGRAM, {
      execArgv: [],
      env: { ...process.env, ORT_DISABLE_TELEMETRY: "1" },
      serialization: "advanced",
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    started.on("error", () => started.kill());
    return started;
  }

  async function ask(job: Job): Promise<Float32Array[]> {
    clearTimeout(idle);
    if (!child?.connected) child = start();
    const running = child;
    running.ref();
    running.channel?.ref();
    const answer = await new Promise<Answer>((settle) => {
      const ended = () => settle({ error: "its process ended" });
      running.once("disconnect", ended).once("message", (message: Answer) => {
        running.off("disconnect", ended);
        settle(message);
      });
      running.send(job);
    });
    running.unref();
    running.channel?.unref();
    idle = setTimeout(() => running.connected && running.disconnect(), IDLE_MS).unref();
    if ("vectors" in answer) return answer.vectors;
    throw new Failure(`The local model ${local} could not run: ${answer.error}`, { code: "unavailable" });
  }

  return {
    identity: [local, precision, pooling],
    // Small, so that a query never waits long behind a dataset's rows.
    batch: 8,
    run(texts) {
      const vectors = last.then(() => ask({ folder, model, precision, pooling, texts }));
      last = vectors.catch(() => {});
      return vectors;
    },
  };
}
