import { agentOption, readJsonArgument } from "../arguments.ts";
import type { Define } from "../cli.ts";
import { paint, sections } from "../terminal.ts";

const VERDICTS = {
  run: paint("green", "It would run."),
  ask: paint("cyan", "It would wait for a person's approval."),
  refuse: paint("red", "It would be refused."),
};

export const define: Define = (command, cli) => {
  command
    .argument("<name>", "the operator")
    .argument("[input]", "its input as JSON, or - to read that from standard input", "{}")
    .addOption(agentOption())
    .action(async (name, argument, options) => {
      const space = await cli.spaceForCalls();
      const agent = space.agent(options.agent);
      const explanation = await agent.explain(name, await readJsonArgument(argument, space.config.limits.input));
      cli.print(explanation, () => {
        const checks = explanation.checks.map(({ stage, passed, message }) => {
          return `${passed ? paint("green", "✓") : paint("red", "✗")} ${paint("dim", stage.padEnd(15))} ${message}`;
        });
        return sections(checks.join("\n"), VERDICTS[explanation.verdict]);
      });
    });
};
