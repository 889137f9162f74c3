// stop and resume. Both end by showing the stops that hold.

import { noSuchOperator, stopTarget } from "../../space-view.ts";
import { decisionOf, reasonOption } from "../arguments.ts";
import { type Cli, type Define, UsageError } from "../cli.ts";
import { table } from "../terminal.ts";
import { moment } from "../views/time.ts";

/** The stop is made first, without waiting for a source. But one that stops nothing must not pass for success. */
async function undoIfMisspelt(cli: Cli, name: string): Promise<void> {
  const space = await cli.spaceWith(name, { lenient: true });
  if (space.catalog.get(name)) return;
  if (space.catalog.awaits(name)) return cli.warn(`The source of ${name} is down, so that name could not be checked.`);
  await space.resume(`operator:${name}`, decisionOf({ reason: "there is no such operator" }));
  throw noSuchOperator(space, undefined, name);
}

export const define: Define = (command, cli) => {
  const verb = command.name() as "stop" | "resume";
  command
    .argument("[target]", "writes, agent:NAME or operator:NAME")
    .option("-l, --list", "only list what is stopped")
    .addOption(reasonOption())
    .action(async (target: string | undefined, options) => {
      if ((target === undefined) === (options.list === undefined)) {
        throw new UsageError(`Say what to ${verb} (writes, agent:NAME or operator:NAME), or give --list alone.`);
      }
      // A mistake elsewhere in the config must not stand between an admin and the switch.
      const space = await cli.space({ lenient: true });
      if (target !== undefined) await space[verb](stopTarget(target), decisionOf(options));
      if (verb === "stop" && target?.startsWith("operator:"))
        await undoIfMisspelt(cli, target.slice("operator:".length));
      const stops = space.stops();
      const rows = stops.map((stop) => [stop.target, moment(stop.at), stop.by ?? "", stop.reason ?? ""]);
      cli.print(stops, () => (rows.length ? table(rows, ["stopped", "since", "by", "reason"]) : "Nothing is stopped."));
    });
};
