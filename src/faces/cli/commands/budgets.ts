import type { Define } from "../cli.ts";
import { budgetTable } from "../views/budgets.ts";

export const define: Define = (command, cli) => {
  command.option("-a, --agent <name>", "only the budgets that this agent is charged to").action(async ({ agent }) => {
    const space = await cli.space();
    const budgets = await (agent === undefined ? space : space.agent(agent)).budgets();
    cli.print(budgets, () => (budgets.length ? budgetTable(budgets) : "No budgets are set."));
  });
};
