import { Option } from "commander";
import { decisionOf, readJsonArgument, reasonOption } from "../arguments.ts";
import { type Define, UsageError } from "../cli.ts";

const MEANS = {
  ok: "it happened, and repeats with its key are answered without reaching the tool",
  failed: "it did not happen, and its key and its reservation are free",
};

export const define: Define = (command, cli) => {
  const as = new Option("--as <status>", "ok if the write happened, failed if it did not");
  command
    .argument("<id>", "the call")
    .addOption(as.choices(Object.keys(MEANS)).makeOptionMandatory())
    .option("--data <json>", "with ok: the result that repeats are given, or - to read it from standard input")
    .addOption(reasonOption())
    .action(async (id, options: { as: "ok" | "failed"; data?: string; reason?: string }) => {
      if (options.data !== undefined && options.as !== "ok") throw new UsageError("--data goes with --as ok.");
      const space = await cli.space();
      const data =
        options.data === undefined ? undefined : await readJsonArgument(options.data, space.config.limits.input);
      const outcome = await space.resolve(id, options.as, { ...decisionOf(options), data });
      cli.print(outcome, () => `Resolved ${id}: ${MEANS[options.as]}.`);
    });
};
