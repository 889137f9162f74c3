import type { BudgetUse } from "../../../kernel/api.ts";
import { paint, table } from "../terminal.ts";
import { moment } from "./time.ts";

export function budgetTable(budgets: readonly BudgetUse[]): string {
  const rows = budgets.map(({ owner, unit, per, used, limit, resetsAt }) => {
    const share = Number(limit) === 0 ? 1 : Number(used) / Number(limit);
    const percent = paint(share >= 1 ? "red" : share >= 0.8 ? "yellow" : "green", `${Math.floor(share * 100)}%`);
    return [owner, `${used} of ${limit} ${unit}`, percent, per, resetsAt === undefined ? "never" : moment(resetsAt)];
  });
  return table(rows, ["owner", "used", "", "per", "resets"]);
}

export const costText = (cost: Record<string, string>) =>
  Object.entries(cost)
    .filter(([unit, amount]) => unit !== "calls" || amount !== "1")
    .map(([unit, amount]) => `${amount} ${unit}`)
    .join(", ");
