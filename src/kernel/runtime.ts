// What one Space's calls consult. Stages of the path take this, and nothing reaches across Spaces.

import type { EventEmitter } from "node:events";
import type { ChurnMap } from "../core/churn-map.ts";
import type { Clock } from "../core/clock.ts";
import type { JournalEntry } from "../core/journal.ts";
import type { Log } from "../core/log.ts";
import type { Outcome, Progress } from "../core/outcome.ts";
import type { Mirror, Vault } from "../core/records.ts";
import type { Scrubber } from "../core/redaction/scrubber.ts";
import type { SpaceStore } from "../store/space-store.ts";
import type { Announcement, SpaceEvents, Tracing } from "./api.ts";
import type { Breakers } from "./call/breaker.ts";
import type { Lines } from "./call/lines.ts";
import type { Callers } from "./policy/callers.ts";
import type { Registry } from "./registry/registry.ts";
import type { Stop } from "./registry/switches.ts";
import type { KernelSettings } from "./settings.ts";
import type { Lease } from "./state/lease.ts";
import type { OpenCall } from "./state/tables.ts";
import type { Activity } from "./watch/activity.ts";
import type { Alerts } from "./watch/alerts.ts";
import type { Counts } from "./watch/counts.ts";
import type { UsageMeter } from "./watch/usage.ts";

export type Events = EventEmitter<
  { [Event in keyof SpaceEvents]: [SpaceEvents[Event]] } & {
    announcement: [Announcement];
    awaited: [call: string];
    decided: [];
  }
>;

/** What the rest of the kernel needs of a call that this process is at work on. */
export interface InFlight {
  readonly id: string;
  readonly entry: JournalEntry;
  open: OpenCall | undefined;
  readonly ended: Promise<Outcome>;
  readonly progress: Progress | undefined;
  cancel(): void;
}

export interface Runtime {
  readonly name: string;
  readonly store: SpaceStore;
  readonly vault: Vault;
  readonly scrubber: Scrubber;
  readonly log: Log;
  readonly clock: Clock;
  readonly registry: Registry;
  readonly callers: Callers;
  readonly stops: Mirror<Stop>;
  readonly backoffs: Mirror<number>;
  readonly lease: Lease;
  readonly breakers: Breakers;
  readonly lines: Lines;
  readonly usage: UsageMeter;
  readonly activity: Activity;
  readonly counts: Counts;
  readonly tracing?: Tracing | undefined;
  readonly alerts: Alerts;
  readonly events: Events;
  readonly running: ChurnMap<string, InFlight>;
  /** False in a process that will soon end: it takes on no job that nobody here is waiting for. */
  readonly takesJobs: boolean;
  settings: KernelSettings;
  /** `draining` takes no new calls, and `halted` no new steps either. */
  phase: "open" | "draining" | "halted";
  /** Resolves when the sources that `name` may belong to have had their first try; undefined if they all have. */
  starting(name: string): Promise<unknown> | undefined;
  /** Whether the source of this operator, and of those that it calls, can take calls now. */
  isUp(name: string): boolean;
  /** Why the source that `name` may belong to is down, in words that its callers may see. */
  whyDown?: ((name: string) => string | undefined) | undefined;
}
