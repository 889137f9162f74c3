import { relative } from "node:path";
import { RequestError } from "../../../core/failure.ts";
import { acceptChanges } from "../../../review/changes.ts";
import type { Reviewable } from "../../../review/reviewable.ts";
import { decisionOf } from "../arguments.ts";
import { type Define, EXIT, UsageError } from "../cli.ts";
import { count, paint, sections } from "../terminal.ts";
import { changeText } from "../views/changes.ts";

async function writeLock(space: Reviewable): Promise<string> {
  const sources = space.sources();
  for (const { name, health } of sources) {
    if (health.state === "up" || (await space.contracts.stored(name)).length > 0) continue;
    throw new RequestError("conflict", `${name} has never been reached, so its contracts cannot be locked.`);
  }
  return space.contracts.writeLock(sources.map(({ name }) => name));
}

export const define: Define = (command, cli) => {
  command
    .argument("[names...]", "operators, patterns or sources; by default, every change")
    .option("--digest <digests...>", "take only the contracts that `check` showed with these digests")
    .option("--force", "take a change even if it breaks a skill, a rule or a setting")
    .option("--lock", "write the pinned contracts to toolkernel.lock, and accept nothing")
    .action(async (names: string[], { digest, force, lock }) => {
      if (lock && names.length > 0) throw new UsageError("--lock writes every source's contracts, and takes no names.");
      const space = await cli.space({ sources: "all", lenient: true });
      if (lock) {
        const file = await writeLock(space);
        return cli.print({ file }, () => `Wrote ${relative(process.cwd(), file)}. Commit it.`);
      }
      const result = await acceptChanges(space, { names, digests: digest, force, by: decisionOf({}).by });
      const { accepted, changes, breaks } = result;
      if (!accepted) cli.exitCode = EXIT.failed;
      const shown = new Set(changes.flatMap((change) => change.breaks.map(({ message }) => message)));
      const together = breaks.filter(({ message }) => !shown.has(message));
      const taken = changes.length === 0 ? "No contract has changed." : `Accepted ${count(changes.length, "change")}.`;
      cli.print(result, () =>
        sections(
          ...changes.map(changeText),
          ...together.map(({ consumer, message }) => `${paint("red", "breaks")} ${consumer}: ${message}`),
          accepted ? taken : "Nothing was accepted. Mend what it breaks, or take it anyway with --force.",
        ),
      );
    });
};
