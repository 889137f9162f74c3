import type { Listing } from "../../../core/operator.ts";
import { clip, paint, table } from "../terminal.ts";

export const paintRisk = ({ effect, risk }: Listing) =>
  paint(risk === "high" ? "red" : risk === "medium" ? "yellow" : "green", `${effect}, ${risk}`);

export function operatorTable(listings: readonly Listing[]): string {
  const rows = listings.map((listing) => {
    const state = listing.held ? "held" : listing.status === "active" ? "" : listing.status;
    const mark = state && paint("yellow", ` (${state})`);
    return [listing.name + mark, paintRisk(listing), clip(listing.contract.description.slice(0, 400), 100)];
  });
  return table(rows, ["operator", "effect, risk", "description"]);
}
