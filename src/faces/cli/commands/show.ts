import type { Usage } from "../../../kernel/api.ts";
import { adminView } from "../../operator-view.ts";
import { findOperator } from "../../space-view.ts";
import type { Define } from "../cli.ts";
import { count, fields, paint, prettyJson, sections } from "../terminal.ts";
import { paintRisk } from "../views/operators.ts";
import { elapsed } from "../views/time.ts";

const usageText = ({ calls, errors, p50Ms, p95Ms }: Usage) =>
  `${count(calls, "call")}, ${count(errors, "error")}, p50 ${elapsed(p50Ms)}, p95 ${elapsed(p95Ms)}`;

export const define: Define = (command, cli) => {
  command
    .argument("<name>", "the operator")
    .option("-a, --agent <name>", "as this agent sees it")
    .action(async (name, options) => {
      const space = await cli.spaceWith(name);
      const listing = findOperator(space, options.agent === undefined ? undefined : space.agent(options.agent), name);
      const usage = (await space.usage()).get(name);
      const agents = space.agents().flatMap((agent) => (space.agent(agent.name).describe(name) ? [agent.name] : []));
      const graph = listing.kind === "skill" ? space.skills.inspect(space.catalog).graph(name) : undefined;
      const { contract, settings } = listing;
      cli.print({ ...adminView(listing), agents, usage, graph }, () =>
        sections(
          paint("bold", name),
          contract.description,
          fields({
            source: `${listing.source} (${listing.kind} ${listing.tool})`,
            "effect, risk": paintRisk(listing),
            status: listing.status + (settings.replacedBy ? `, replaced by ${settings.replacedBy}` : ""),
            held: listing.held,
            version: listing.version,
            uses: listing.uses?.join(", "),
            "granted to": agents.join(", ") || "no agent",
            usage: usage && usageText(usage),
            settings: Object.keys(settings).length > 0 && prettyJson(settings),
            input: prettyJson(contract.input),
            output: contract.output && prettyJson(contract.output),
          }),
          graph,
        ),
      );
    });
};
