// A user's file of operators as a source. A fault in the file is a load error. Anything else that it throws while it
// loads, such as a database that is not up yet, leaves the source degraded and trying again.

import { statSync } from "node:fs";
import { resolve } from "node:path";
import { backoff, within } from "../../core/clock.ts";
import { ConfigError, messageOf } from "../../core/failure.ts";
import type { Source, SourceHost } from "../../core/source.ts";
import { formatDuration } from "../../core/units.ts";
import { presentEdition } from "./editions.ts";
import { loadModule, type ModuleFile, unusable } from "./load.ts";
import type { ModuleSettings } from "./settings.ts";

const START_MS = 30_000;

interface Module {
  /** Offers the operators. */
  load(): Promise<void>;
  close(): Promise<void>;
}

/** By file, how its last import failed, and what the next must read again. */
const failures = new Map<string, { thrown: unknown; again: "itself" | "everything" }>();

function inlineModule(file: ModuleFile, host: SourceHost): Module {
  let closed = false;
  return {
    async load() {
      const last = failures.get(file.path);
      try {
        const { found, withheld } = await loadModule({ ...file, edition: presentEdition(file.path, last?.again) });
        failures.delete(file.path);
        const operators = found.map(({ operator }) => operator);
        if (!closed) await host.offer(operators, withheld);
      } catch (thrown) {
        // The very same error is one that Node has kept, of a file that the module imports.
        failures.set(file.path, { thrown, again: thrown === last?.thrown ? "everything" : "itself" });
        throw thrown;
      }
    },
    async close() {
      closed = true;
    },
  };
}

function check(settings: ModuleSettings, path: string): void {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw unusable(`there is no file ${path}`);
  if (settings.isolation !== "inline") return;
  const given = { memory: settings.memory, isolates: settings.isolates, env: Object.keys(settings.env).length };
  const message = "this needs isolation: worker or isolation: process";
  const problems = Object.entries(given).flatMap(([key, value]) => (value ? [{ path: [key], message }] : []));
  if (problems.length > 0) throw new ConfigError(problems);
}

export function openModuleSource(settings: ModuleSettings, host: SourceHost): Source {
  const file = { path: resolve(host.folder, settings.module), cacheFolder: host.cacheFolder };
  let module: Module | undefined;
  let timer: NodeJS.Timeout | undefined;
  let closed = false;
  const degrade = (reason: string) => closed || host.setHealth({ state: "degraded", reason });

  async function attempt(loading: Module, count: number): Promise<void> {
    try {
      await loading.load();
      if (!closed) host.setHealth({ state: "up" });
    } catch (thrown) {
      if (closed) return;
      if (thrown instanceof ConfigError && count === 1) throw thrown;
      degrade(`${settings.module} did not load: ${messageOf(thrown)}`);
      timer = setTimeout(attempt, backoff(count, 500, 60_000), loading, count + 1);
    }
  }

  return {
    async start() {
      check(settings, file.path);
      const isolated = settings.isolation === "inline" ? undefined : await import("./isolated.ts");
      if (closed) return;
      const loading = isolated ? new isolated.IsolatedModule(file, settings, host) : inlineModule(file, host);
      module = loading;
      const first = attempt(loading, 1).catch((thrown) => loading.close().then(() => Promise.reject(thrown)));
      if (!(await within(START_MS, first)))
        degrade(`${settings.module} is still loading after ${formatDuration(START_MS)}.`);
    },
    async close() {
      closed = true;
      clearTimeout(timer);
      await module?.close();
    },
  };
}
