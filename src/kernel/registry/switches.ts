// What admins have changed while the gateway runs: stops and operators' statuses. They are in the store, so they
// hold in every process and through restarts, and are mirrored in memory for the call path.

import type { Listing } from "../../core/operator.ts";
import { type Mirror, mirror, type Records, table } from "../../core/records.ts";
import type { OperatorSettings } from "../../core/settings.ts";
import type { Decision, StopTarget } from "../api.ts";
import type { Registry } from "./registry.ts";

export type Stop = Decision & { at: number };

export const stopTable = table<Stop>("stop", { watched: true });
export const statusTable = table<Pick<OperatorSettings, "status" | "replacedBy">>("status", { watched: true });

export async function openSwitches(records: Records, registry: Registry): Promise<Mirror<Stop>> {
  const statuses: Mirror<OperatorSettings> = await mirror(records, statusTable, () =>
    registry.override(statuses.values),
  );
  registry.override(statuses.values);
  return mirror(records, stopTable);
}

export function stopFor(stops: ReadonlyMap<string, Stop>, agent: string, listing: Listing) {
  if (stops.size === 0) return undefined;
  const targets: StopTarget[] = [`agent:${agent}`, `operator:${listing.name}`];
  if (listing.effect === "write") targets.push("writes");
  const target = targets.find((each) => stops.has(each));
  return target && { target, ...stops.get(target) };
}
