import { Argument } from "commander";
import { operatorStatus } from "../../../core/settings.ts";
import { adminView } from "../../operator-view.ts";
import { decisionOf, reasonOption } from "../arguments.ts";
import type { Define } from "../cli.ts";

export const define: Define = (command, cli) => {
  const status = new Argument("<status>", "config goes back to what the config says");
  command
    .argument("<name>", "the operator")
    .addArgument(status.choices([...operatorStatus.options, "config"]))
    .option("--replaced-by <name>", "the operator that callers of a deprecated one should use")
    .addOption(reasonOption())
    .action(async (name, status, { replacedBy, ...options }) => {
      const space = await cli.spaceForCalls();
      const listing = await space.setStatus(name, status === "config" ? null : status, {
        ...decisionOf(options),
        replacedBy,
      });
      cli.print(adminView(listing), () => `${name} is ${listing.status}.`);
    });
};
