import type { Define } from "../cli.ts";
import { table } from "../terminal.ts";
import { moment } from "../views/time.ts";

export const define: Define = (command, cli) => {
  command.action(async () => {
    const alerts = await (await cli.space()).alerts();
    const rows = alerts.toReversed().map(({ at, type, message }) => [moment(at), type, message]);
    cli.print(alerts, () => (rows.length ? table(rows, ["time", "type", "alert"]) : "No alerts in the last week."));
  });
};
