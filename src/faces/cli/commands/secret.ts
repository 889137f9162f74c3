import { type Define, UsageError } from "../cli.ts";
import { NOT_AN_ARGUMENT, readSecret } from "../secret-input.ts";
import { paint, table } from "../terminal.ts";
import { moment } from "../views/time.ts";

export const define: Define = (command, cli) => {
  command
    .command("set")
    .description("set or rotate a secret, from a prompt or standard input")
    .argument("<name>", "the NAME in ${secret:NAME}")
    .allowExcessArguments()
    .action(async (name: string, _options, { args }) => {
      if (args.length > 1 || name.includes("=")) throw new UsageError(NOT_AN_ARGUMENT);
      const { secrets } = await cli.space({ lenient: true });
      const value = await readSecret(`the value of ${name}`, cli);
      const rotated = secrets.list().some((secret) => secret.name === name);
      await secrets.set(name, value);
      cli.print(
        { name, rotated },
        () => `${rotated ? "Rotated" : "Set"} ${name}. The config names it as \${secret:${name}}.`,
      );
    });

  command
    .command("list", { isDefault: true })
    .description("list the secrets' names")
    .action(async () => {
      const all = (await cli.space({ lenient: true })).secrets.list();
      const rows = all.map(({ name, updatedAt, readable }) => [
        name,
        moment(updatedAt) + (readable ? "" : paint("red", "  damaged")),
      ]);
      cli.print(all, () => (all.length ? table(rows, ["name", "set"]) : "No secrets are set."));
    });

  command
    .command("remove")
    .description("remove a secret")
    .argument("<name>")
    .action(async (name: string) => {
      await (await cli.space({ lenient: true })).secrets.remove(name);
      cli.print({ name, removed: true }, () => `Removed ${name}.`);
    });
};
