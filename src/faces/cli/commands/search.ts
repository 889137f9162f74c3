import * as z from "zod";
import { adminView } from "../../operator-view.ts";
import { wholeNumber } from "../../parameters.ts";
import { readOptions } from "../arguments.ts";
import type { Define } from "../cli.ts";
import { operatorTable } from "../views/operators.ts";

const schema = z.object({ limit: wholeNumber(1, 1000) });

export const define: Define = (command, cli) => {
  command
    .argument("<text...>", "the task, in your own words")
    .option("-a, --agent <name>", "only what this agent may call")
    .option("-n, --limit <number>", "how many to show", "10")
    .action(async (words: string[], options) => {
      const limit = readOptions(schema, options);
      const space = await cli.space({ sources: "all" });
      const found = await (options.agent === undefined ? space : space.agent(options.agent)).search(
        words.join(" "),
        limit,
      );
      cli.print(found.map(adminView), () => (found.length ? operatorTable(found) : "No operator fits those words."));
    });
};
