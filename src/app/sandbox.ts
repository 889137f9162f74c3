// For trying an operator on the whole call path under other settings. Calls that reach a real tool are made in the real
// Space, so they are journaled, budgeted and stopped like any other. Those to a stand-in leave no trace.

import * as z from "zod";
import type { Operator } from "../core/operator.ts";
import { AgentHandle } from "../kernel/agent.ts";
import { Breakers } from "../kernel/call/breaker.ts";
import { openRuntime } from "../kernel/open.ts";
import { Callers } from "../kernel/policy/callers.ts";
import { CODE, Registry } from "../kernel/registry/registry.ts";
import type { Runtime } from "../kernel/runtime.ts";
import { agentSettings, kernelSettings } from "../kernel/settings.ts";
import { Upkeep } from "../kernel/upkeep.ts";
import type { Sandbox } from "../review/reviewable.ts";
import { openStore } from "../store/store.ts";
import { openLog } from "./log.ts";

/** No configured agent can have this name, so none can read these calls. */
const TESTER = "(test)";
const UNGRANTED = "(ungranted)";
const ALWAYS_UP = { starting: () => undefined, isUp: () => true, whyDown: undefined };

function agentsIn(base: Runtime, operator: Operator): Omit<Sandbox, "close"> {
  const allowing = (pattern: string) => agentSettings.parse({ allow: [pattern], confirm: "never" });
  const agents = { [TESTER]: allowing(operator.name), [UNGRANTED]: allowing(`${operator.name}_*`) };
  const own = { registry: new Registry(), callers: new Callers(), breakers: new Breakers(base.clock) };
  const runtime: Runtime = { ...base, ...own, ...ALWAYS_UP, settings: { ...base.settings, agents } };
  runtime.callers.configure(agents);
  runtime.registry.offer(CODE, [{ operator }]);
  runtime.registry.arrange({
    sources: new Map([[CODE, { prefix: false, code: true }]]),
    derived: new Map(),
    operators: {},
  });
  const agent = (name: string) => new AgentHandle(runtime, async () => [], name);
  return { granted: agent(TESTER), ungranted: agent(UNGRANTED) };
}

export async function openSandbox(real: Runtime, operator: Operator, live: boolean): Promise<Sandbox> {
  if (live) return { ...agentsIn(real, operator), close: async () => {} };
  const { name, vault, scrubber, clock } = real;
  const settings = { ...z.object(kernelSettings).parse({}), limits: real.settings.limits };
  const store = await openStore(":memory:", clock);
  const log = openLog(() => {}, scrubber, {});
  const given = { name, store: await store.space(name), vault, scrubber, log, clock, settings, takesJobs: true };
  const runtime = await openRuntime({ ...given, ...ALWAYS_UP }, String);
  const upkeep = new Upkeep(runtime);
  await upkeep.start();
  return { ...agentsIn(runtime, operator), close: () => upkeep.stop(0).then(() => store.close()) };
}
