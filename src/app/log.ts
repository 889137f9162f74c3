// A Space's log. Every line is scrubbed, and a warning that keeps coming is written once in a while, with a count.

import type { JsonObject } from "../core/json.ts";
import type { Log, LogLevel } from "../core/log.ts";
import type { Scrubber } from "../core/redaction/scrubber.ts";

export interface LogLine extends JsonObject {
  time: string;
  level: LogLevel;
  message: string;
}

const QUIET_MS = 30_000;
const MOST_REMEMBERED = 1000;

/** Warnings and errors, as JSON on standard error. */
export function defaultSink(line: LogLine): void {
  if (line.level === "warn" || line.level === "error") process.stderr.write(`${JSON.stringify(line)}\n`);
}

export function openLog(sink: (line: LogLine) => void, scrubber: Scrubber, context: JsonObject): Log {
  const recent = new Map<string, { until: number; repeats: number }>();
  const write = (level: LogLevel) => (message: string, fields?: JsonObject) => {
    const now = Date.now();
    let repeats = 0;
    if (level === "warn" || level === "error") {
      const key = `${fields?.source} ${message.slice(0, 200)}`;
      const seen = recent.get(key);
      if (seen && now < seen.until) return void seen.repeats++;
      if (recent.size >= MOST_REMEMBERED) recent.clear();
      recent.set(key, { until: now + QUIET_MS, repeats: 0 });
      repeats = seen?.repeats ?? 0;
    }
    try {
      sink(
        scrubber.value({
          ...context,
          ...fields,
          ...(repeats > 0 && { repeats }),
          time: new Date(now).toISOString(),
          level,
          message,
        }),
      );
    } catch {
      // A log that cannot be written must not fail the call that wrote to it.
    }
  };
  return { debug: write("debug"), info: write("info"), warn: write("warn"), error: write("error") };
}

/** The same log, with fields added to every line. */
export function withFields(log: Log, added: JsonObject): Log {
  const write = (level: LogLevel) => (message: string, fields?: JsonObject) =>
    log[level](message, { ...added, ...fields });
  return { debug: write("debug"), info: write("info"), warn: write("warn"), error: write("error") };
}
