// A Space in memory, for trying operators without touching the real journal, keys, budgets or breakers.

import * as z from "zod";
import type { Operator } from "../core/operator.ts";
import type { Space } from "../kernel/api.ts";
import { openRuntime } from "../kernel/open.ts";
import { CODE } from "../kernel/registry/registry.ts";
import type { Runtime } from "../kernel/runtime.ts";
import { Finder } from "../kernel/search/finder.ts";
import { type agentSettings, kernelSettings } from "../kernel/settings.ts";
import { SpaceHandle } from "../kernel/space.ts";
import { Upkeep } from "../kernel/upkeep.ts";
import { openStore } from "../store/store.ts";
import { openLog } from "./log.ts";

export async function openSandbox(
  real: Runtime,
  operators: readonly Operator[],
  agents: Record<string, z.input<typeof agentSettings>>,
): Promise<Space & { close(): Promise<void> }> {
  const { name, vault, scrubber, clock } = real;
  const settings = z.object(kernelSettings).parse({ agents, limits: real.settings.limits });
  const store = await openStore(":memory:", clock);
  const log = openLog(() => {}, scrubber, {});
  const fixed = { takesJobs: true, starting: () => undefined, isUp: () => true };
  const runtime = await openRuntime(
    { name, store: await store.space(name), vault, scrubber, log, clock, settings, ...fixed },
    String,
  );
  runtime.callers.configure(settings.agents);
  runtime.registry.offer(
    CODE,
    operators.map((operator) => ({ operator })),
  );
  runtime.registry.arrange({
    sources: new Map([[CODE, { prefix: false, code: true }]]),
    derived: new Map(),
    operators: {},
  });
  const upkeep = new Upkeep(runtime);
  await upkeep.start();

  class Sandbox extends SpaceHandle {
    sources() {
      return [];
    }

    protected honours() {
      return false;
    }

    async close() {
      await upkeep.stop(0);
      await store.close();
    }
  }
  return new Sandbox(runtime, new Finder(runtime));
}
