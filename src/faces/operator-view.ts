// An operator as the command line and the REST API show it. Settings hold rules and costs, so only admins see them.

import type { Listing } from "../core/operator.ts";
import { toolTokens } from "../core/text/tokens.ts";

export function operatorView({ name, source, kind, effect, risk, status, contract, settings, version, held }: Listing) {
  const { description, input, output, hints } = contract;
  const { replacedBy } = settings;
  return { name, description, source, kind, effect, risk, status, replacedBy, version, held, input, output, hints };
}

export function adminView(listing: Listing) {
  return { ...operatorView(listing), tool: listing.tool, uses: listing.uses, settings: listing.settings };
}

/** Agents share most of their listings. */
const counted = new WeakMap<Listing, number>();

function tokensOf(listing: Listing): number {
  const { name, contract } = listing;
  const tokens =
    counted.get(listing) ?? toolTokens(name, contract.description, Buffer.byteLength(JSON.stringify(contract.input)));
  counted.set(listing, tokens);
  return tokens;
}

/** About how much of a model's context these tools' definitions take. */
export function catalogTokens(tools: readonly Listing[]): number {
  return Math.ceil(tools.reduce((sum, tool) => sum + tokensOf(tool), 0));
}

/** As a model is given it. */
export const descriptionOf = ({ status, settings: { replacedBy }, contract: { description } }: Listing) =>
  status === "deprecated" ? `Deprecated${replacedBy ? `: use ${replacedBy}` : ""}. ${description}` : description;
