import { Option } from "commander";
import type { Define } from "../cli.ts";
import { table } from "../terminal.ts";
import { moment } from "../views/time.ts";

export const define: Define = (command, cli) => {
  command
    .command("create")
    .description("make a bearer token, and show it this once")
    .option("-a, --agent <name>", "the agent that it stands for")
    .addOption(new Option("--admin <name>", "the admin that it stands for").conflicts("agent"))
    .option("--ttl <duration>", "how long it lasts (default: 90d)")
    .option("--label <text>", "a note on where it is used")
    .action(async ({ agent, admin, ttl, label }) => {
      const space = await cli.space({ lenient: true });
      const holder =
        admin === undefined
          ? ({ role: "agent", name: space.agent(agent).name } as const)
          : ({ role: "admin", name: admin } as const);
      const made = await space.tokens.create({ ...holder, ttl, label });
      cli.print(made, () => made.token);
      if (!cli.json)
        cli.note(
          `${made.id}, for the ${made.role} ${made.name}, until ${moment(made.expiresAt)}. It cannot be shown again.`,
        );
    });

  command
    .command("list", { isDefault: true })
    .description("list the tokens that still work")
    .action(async () => {
      const all = (await cli.space({ lenient: true })).tokens.list();
      const rows = all.map(({ id, role, name, expiresAt, label = "" }) => [id, role, name, moment(expiresAt), label]);
      cli.print(all, () =>
        all.length ? table(rows, ["id", "role", "name", "expires", "label"]) : "There are no tokens.",
      );
    });

  command
    .command("revoke")
    .description("end a token, in every process")
    .argument("<id>", "its id, or the token itself")
    .action(async (id: string) => {
      const ended = await (await cli.space({ lenient: true })).tokens.revoke(id);
      cli.print(ended, () => `Revoked ${ended.id}, of the ${ended.role} ${ended.name}.`);
    });
};
