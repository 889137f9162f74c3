import { Option } from "commander";
import * as z from "zod";
import type { Outcome } from "../../../core/outcome.ts";
import { duration } from "../../../core/units.ts";
import { callParameters } from "../../parameters.ts";
import { agentOption, readJsonArgument, readOptions } from "../arguments.ts";
import { callInBackground } from "../background.ts";
import type { Define } from "../cli.ts";
import { exitCodeOf, printOutcome } from "../views/outcome.ts";
import { withProgress } from "../views/progress.ts";
import { waitFor } from "../wait.ts";

const schema = callParameters.extend({
  key: z.string().min(1, "is empty. Give a key, or leave it out").optional(),
  wait: duration.optional(),
});

export const define: Define = (command, cli) => {
  command
    .argument("<name>", "the operator")
    .argument("[input]", "its input as JSON, or - to read that from standard input", "{}")
    .addOption(agentOption())
    .option("-k, --key <key>", "an idempotency key: repeats reach the tool at most once")
    .option("-w, --wait <duration>", "wait this long, such as 5m, for a call that needs a person or is deferred")
    .addOption(new Option("-b, --background", "answer pending at once, and let the call run on").conflicts("wait"))
    .option("--timeout <duration>", "give up after this long")
    .option("--version <number>", "which version of a skill to run")
    .option("--priority <level>", "normal or low")
    .option("--conversation <id>", "groups calls in the journal")
    .option("--no-cut", "give the whole result, even past limits.result")
    .action(async (name: string, argument: string, options) => {
      const { wait, timeout, ...rest } = readOptions(schema, options);
      const callOptions = { ...rest, timeoutMs: timeout, cut: options.cut };
      const space = await cli.spaceForCalls();
      const agent = space.agent(options.agent);
      const input = await readJsonArgument(argument, space.config.limits.input);

      let outcome: Outcome;
      if (options.background) {
        outcome = await callInBackground(cli, { agent: agent.name, name, input, options: callOptions });
      } else {
        const signal = cli.interruption();
        outcome = await withProgress((onProgress) => agent.call(name, input, { ...callOptions, signal, onProgress }));
        if (outcome.status === "pending" && wait && !cli.json) cli.note(`${outcome.id}: ${outcome.message}`);
        outcome = await waitFor(agent, outcome, { waitMs: wait, seeThrough: true, signal, cut: options.cut });
        if (signal.aborted && outcome.status === "pending") outcome = await agent.cancel(outcome.id);
      }
      printOutcome(cli, outcome);
      cli.exitCode = exitCodeOf(outcome);
    });
};
