import type { SourceStatus } from "../../../kernel/api.ts";
import { adminView } from "../../operator-view.ts";
import { type AgentView, agentViews, listOperators } from "../../space-view.ts";
import type { Define } from "../cli.ts";
import { count, paint, sections, table } from "../terminal.ts";
import { operatorTable } from "../views/operators.ts";

function sourcesText(sources: readonly SourceStatus[]): string {
  const rows = sources.map(({ name, health, breaker, operators }) => {
    const state = health.state === "degraded" ? `${paint("red", "degraded")}: ${health.reason}` : health.state;
    return [name, String(operators), state + (breaker === "open" ? ", breaker open" : "")];
  });
  const withheld = sources.flatMap((source) => source.withheld.map(({ name, reason }) => [source.name, name, reason]));
  return sections(
    rows.length > 0 && table(rows, ["source", "operators", "health"]),
    withheld.length > 0 && table(withheld, ["source", "withheld tool", "reason"]),
  );
}

function agentsText(agents: AgentView[]): string {
  const rows = agents.map(({ name, stopped, operators, tokens }) => {
    return [name + (stopped ? paint("red", " (stopped)") : ""), String(operators), `about ${count(tokens, "token")}`];
  });
  return rows.length ? table(rows, ["agent", "operators", "catalog size"]) : "";
}

export const define: Define = (command, cli) => {
  command
    .option("-a, --agent <name>", "only what this agent may call")
    .option("--sources", "only the sources, with their health and withheld tools")
    .option("--agents", "only the agents, with the size of their catalogs")
    .action(async (options) => {
      const space = await cli.space({ sources: "all" });
      const listings = listOperators(space, options.agent === undefined ? undefined : space.agent(options.agent));
      const sources = space.sources();
      if (options.sources) return cli.print(sources, () => sourcesText(sources) || "There are no sources.");
      const named = space.agents().filter(({ name }) => name === (options.agent ?? name));
      const agents = await agentViews(space, named);
      if (options.agents) return cli.print(agents, () => agentsText(agents) || "There are no agents.");
      cli.print(listings.map(adminView), () => {
        const operators = listings.length ? operatorTable(listings) : "There are no operators to list.";
        return sections(operators, sourcesText(sources), agentsText(agents));
      });
    });
};
