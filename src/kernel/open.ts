// Puts one Space's runtime together.

import { EventEmitter } from "node:events";
import { ChurnMap } from "../core/churn-map.ts";
import { mirror } from "../core/records.ts";
import { Breakers } from "./call/breaker.ts";
import { backoffs } from "./call/limits.ts";
import { Lines } from "./call/lines.ts";
import { Callers } from "./policy/callers.ts";
import { Registry } from "./registry/registry.ts";
import { openSwitches } from "./registry/switches.ts";
import type { Events, Runtime } from "./runtime.ts";
import { Lease } from "./state/lease.ts";
import { Activity } from "./watch/activity.ts";
import { Alerts } from "./watch/alerts.ts";
import { Counts } from "./watch/counts.ts";
import { UsageMeter } from "./watch/usage.ts";

type Given =
  | "name"
  | "store"
  | "vault"
  | "scrubber"
  | "log"
  | "clock"
  | "settings"
  | "takesJobs"
  | "starting"
  | "isUp"
  | "whyDown"
  | "tracing";

export async function openRuntime(given: Pick<Runtime, Given>, expand: (template: string) => string): Promise<Runtime> {
  const { store, clock } = given;
  const registry = new Registry();
  const runtime: Runtime = {
    ...given,
    registry,
    callers: new Callers(),
    stops: await openSwitches(store, registry),
    backoffs: await mirror(store, backoffs),
    lease: new Lease(),
    breakers: new Breakers(clock),
    lines: new Lines(),
    usage: new UsageMeter(store),
    activity: new Activity(store, clock),
    counts: new Counts(registry),
    alerts: new Alerts(() => runtime, expand),
    events: new EventEmitter().setMaxListeners(0) as Events,
    running: new ChurnMap(),
    phase: "open",
  };
  runtime.events.on("entry", (entry) => {
    // An admin's word on a write that has ended is no second ending.
    const amended = entry.events && ["resolved", "released"].includes(entry.events.at(-1)?.type ?? "");
    if (entry.status === "pending" || amended) return;
    runtime.activity.record(entry);
    runtime.counts.record(entry);
  });
  return runtime;
}
