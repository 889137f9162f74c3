// The gateway's log, on standard error: text for a person at a terminal, and one JSON object a line for anything else.

import type { LogLine } from "../../../app/log.ts";
import type { Kernel } from "../../../app/types.ts";
import { stringifyJson } from "../../../core/json.ts";
import type { LogLevel } from "../../../core/log.ts";
import { visibleJson } from "../../visible.ts";
import type { Cli } from "../cli.ts";
import { paint } from "../terminal.ts";
import { moment } from "./time.ts";

export const LOG_LEVELS: readonly LogLevel[] = ["debug", "info", "warn", "error"];

export function serverLog(cli: Cli, options: { logFormat?: string; logLevel?: LogLevel } = {}) {
  const { logFormat = cli.json || !process.stderr.isTTY ? "json" : "text" } = options;
  const least = LOG_LEVELS.indexOf(options.logLevel ?? (process.env.TOOLKERNEL_DEBUG ? "debug" : "info"));
  return (line: LogLine): void => {
    if (LOG_LEVELS.indexOf(line.level) < least) return;
    const { time, level, message, ...rest } = line;
    const more = () =>
      Object.entries(rest).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${stringifyJson(value)}`));
    const label = () => paint(level === "error" ? "red" : level === "warn" ? "yellow" : "dim", level);
    cli.note(
      logFormat === "json"
        ? visibleJson(stringifyJson({ time, level, message, ...rest }))
        : // Later lines are indented, so that a tool's text cannot pose as a log line.
          [paint("dim", moment(Date.parse(time))), label(), message.replaceAll("\n", "\n  "), ...more()].join(" "),
    );
  };
}

/** Gives a function that starts logging the calls of each Space that it has not met before. */
export function callLogger(kernel: Kernel): () => void {
  const heard = new WeakSet<object>();
  return () => {
    for (const space of kernel.spaces().filter((each) => !heard.has(each))) {
      heard.add(space);
      space.on("entry", ({ id, agent, operator, status, reason, error, durationMs, attempts, parent }) => {
        if (status === "pending" && reason === "running") return;
        const code = error?.code;
        space.log.info("call", { call: id, agent, operator, status, reason, code, durationMs, attempts, parent });
      });
    }
  };
}
