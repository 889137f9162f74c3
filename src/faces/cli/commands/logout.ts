import type { Define } from "../cli.ts";

export const define: Define = (command, cli) => {
  command
    .argument("<source>")
    .option("-a, --agent <name>", "forget this agent's own login")
    .action(async (source: string, { agent }) => {
      await (await cli.space({ lenient: true })).secrets.logout(source, { agent });
      cli.print({ source, agent, loggedOut: true }, () => `Logged out of ${source}${agent ? ` for ${agent}` : ""}.`);
    });
};
