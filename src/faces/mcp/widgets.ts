// Widgets over MCP. A tool names its page, and each result carries what the page draws in `_meta`, beside its content.

import { isObject, type JsonObject } from "../../core/json.ts";
import type { Listing } from "../../core/operator.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { Agent } from "../../kernel/api.ts";
import { VIEW_KEY, widgetResource, widgetUri } from "../widgets/page.ts";
import { summaryOf, viewOf, widgetOf } from "../widgets/view.ts";
import type { Caller } from "./caller.ts";

/** A tool's `_meta`, with the config's widget in place of any of its source's. */
export function toolMeta(listing: Listing): unknown {
  const own = listing.contract.extras?._meta;
  if (listing.settings.widget === undefined) return own;
  const { ui, "ui/resourceUri": _, ...rest } = isObject(own) ? own : ({} as JsonObject);
  return { ...rest, ui: { ...(isObject(ui) && ui), resourceUri: widgetUri(listing) } };
}

/** The built-in pages that this agent's tools name. */
export const widgetResources = (agent: Agent) =>
  [...new Set(agent.tools().flatMap((listing) => widgetOf(listing) ?? []))].map(widgetResource);

/** A host makes a frame for every call, so a repeat within a plan's step is drawn as one closed line that sums them up. */
export async function withWidget(
  plain: JsonObject | Promise<JsonObject>,
  { space }: Caller,
  listing: Listing,
  outcome: Outcome,
) {
  const result = await plain;
  const kind = widgetOf(listing);
  if (!kind || outcome.status !== "ok") return result;
  // The call has been made, and its answer must not be lost for want of a summary.
  const calls = await space.plans.callsInStep(outcome.id).catch(() => []);
  const view =
    calls.length > 1 ? { ...summaryOf(listing.name, calls), folded: true } : viewOf(kind, listing, outcome.data);
  return { ...result, _meta: { ...(result._meta as JsonObject), [VIEW_KEY]: view } };
}
