import type { KernelOptions } from "../../../app/types.ts";
import { stringifyJson } from "../../../core/json.ts";
import { visibleJson } from "../../visible.ts";
import type { Cli } from "../cli.ts";
import { paint } from "../terminal.ts";
import { moment } from "./time.ts";

/** The gateway's log, on standard error: text, or under `--json` one object a line. */
export function serverLog(cli: Cli): KernelOptions["log"] {
  return (line) => {
    if (line.level === "debug" && !process.env.TOOLKERNEL_DEBUG) return;
    if (cli.json) return cli.note(visibleJson(stringifyJson(line)));
    const { time, level, message, ...rest } = line;
    const more = Object.entries(rest).map(([name, value]) => `${name}=${stringifyJson(value)}`);
    const label = paint(level === "error" ? "red" : level === "warn" ? "yellow" : "dim", level);
    // Later lines are indented, so that a tool's text cannot pose as a log line.
    cli.note([paint("dim", moment(Date.parse(time))), label, message.replaceAll("\n", "\n  "), ...more].join(" "));
  };
}
