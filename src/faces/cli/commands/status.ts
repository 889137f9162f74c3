import * as z from "zod";
import { duration } from "../../../core/units.ts";
import { findEntry } from "../../space-view.ts";
import { readOptions } from "../arguments.ts";
import type { Define } from "../cli.ts";
import { exitCodeOf, printOutcome } from "../views/outcome.ts";
import { waitFor } from "../wait.ts";

const schema = z.object({ wait: duration.optional() });

export const define: Define = (command, cli) => {
  command
    .argument("<id>", "the call")
    .option("-w, --wait <duration>", "wait this long, such as 5m, for it to end; it runs here if nothing else holds it")
    .action(async (id, options) => {
      const { wait } = readOptions(schema, options);
      const space = await cli.spaceForCalls();
      const entry = await findEntry(space, id);
      let outcome = await space.status(id);
      if (wait && outcome.status === "pending") {
        const agent = space.agent(entry.agent);
        outcome = await waitFor(agent, outcome, { waitMs: wait, signal: cli.interruption() });
      }
      printOutcome(cli, outcome);
      cli.exitCode = exitCodeOf(outcome);
    });
};
