import { type Define, UsageError } from "../cli.ts";
import { NOT_AN_ARGUMENT, readSecret } from "../secret-input.ts";
import { count } from "../terminal.ts";

export const define: Define = (command, cli) => {
  command
    .command("add")
    .description("let a new master key open the store too, from a prompt or standard input")
    .allowExcessArguments()
    .action(async (_options, { args }) => {
      if (args.length > 0) throw new UsageError(NOT_AN_ARGUMENT);
      const { masterKeys } = await cli.kernel({ lenient: true });
      await masterKeys.add(await readSecret("the new key", cli));
      cli.print(
        { added: true },
        () => "The new key opens the store. Set TOOLKERNEL_KEY to it everywhere, then run `toolkernel key retire`.",
      );
    });

  command
    .command("retire")
    .description("under the new master key, stop every older one from opening the store")
    .action(async () => {
      const retired = await (await cli.kernel({ lenient: true })).masterKeys.retire();
      cli.print({ retired }, () => `Retired ${count(retired, "older key")}. Only the present one opens the store.`);
    });
};
