// approve, reject, release and cancel. They succeed when the decision is recorded, whatever the call's outcome.

import { findEntry } from "../../space-view.ts";
import { decisionOf, reasonOption } from "../arguments.ts";
import type { Define } from "../cli.ts";
import { headline } from "../views/outcome.ts";

type Verb = "approve" | "reject" | "release" | "cancel";

export const define: Define = (command, cli) => {
  const verb = command.name() as Verb;
  command
    .argument("<id>", "the call")
    .addOption(reasonOption())
    .action(async (id, options) => {
      const space = await cli.space();
      const { operator, agent } = await findEntry(space, id);
      const outcome = await space[verb](id, decisionOf(options));
      cli.print(outcome, () => {
        const call = `${agent}'s call to ${operator}`;
        if (verb === "approve") return `Approved ${call}. For its result: toolkernel status ${id} --wait 1m`;
        if (verb === "release") return `Released the key and the reservation of ${call}.`;
        return `${call} is now ${headline(outcome)}`;
      });
    });
};
