// Durations, sizes, rates and addresses as people write them in settings.

import * as z from "zod";

const MILLISECONDS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const BYTES: Record<string, number> = { b: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 };
const TIME_UNIT = "ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?";
const DURATION = new RegExp(`^(\\d+(?:\\.\\d+)?) ?(${TIME_UNIT})$`);
const RATE = new RegExp(`^([1-9]\\d*) ?/ ?([1-9]\\d*)? ?(${TIME_UNIT})$`);
const SIZE = /^(\d+(?:\.\d+)?) ?((?:[kKmMgG]i?)?[bB])$/;

const millisecondsIn = (unit = "") => MILLISECONDS[(unit === "ms" ? unit : unit[0]) as keyof typeof MILLISECONDS];

function quantity(pattern: RegExp, error: string, scale: (unit: string) => number) {
  return z
    .union([z.string().regex(pattern, error), z.number()], error)
    .transform((value) => {
      if (typeof value === "number") return value;
      const [, amount, unit = ""] = pattern.exec(value) ?? [];
      return Math.round(Number(amount) * scale(unit));
    })
    .refine((value) => value > 0, "must be more than zero");
}

/** `500ms`, `10s`, `5m`, `2h`, `7d`, or a number of milliseconds. */
export const duration = quantity(DURATION, "expected a duration such as 500ms, 10s, 5m, 2h or 7d", millisecondsIn);

/** `100kB`, `4MB`, `1GiB`, or a number of bytes. */
export const size = quantity(SIZE, "expected a size such as 100kB or 4MB", (unit) => BYTES[unit.toLowerCase()] ?? 1);

export interface Rate {
  calls: number;
  windowMs: number;
  text: string;
}

const RATE_ERROR = "expected a rate such as 20/s, 100/m or 5/10s";

export const rate = z
  .string(RATE_ERROR)
  .regex(RATE, RATE_ERROR)
  .transform((text): Rate => {
    const [, calls, count = 1, unit] = RATE.exec(text) ?? [];
    return { calls: Number(calls), windowMs: Number(count) * millisecondsIn(unit), text };
  });

export const webUrl = z.url({ protocol: /^https?$/, error: "expected a URL that starts with http:// or https://" });

/** A list of texts, in which one alone needs no brackets. */
export const oneOrMore = z.union([
  z
    .string()
    .min(1)
    .transform((one) => [one]),
  z.array(z.string().min(1)).min(1),
]);

export function formatDuration(ms: number): string {
  const [unit, length] = Object.entries(MILLISECONDS).findLast(([, length]) => ms >= length) ?? ["ms", 1];
  return `${Number((ms / length).toFixed(1))}${unit}`;
}

export function formatSize(bytes: number): string {
  const [unit, length] = bytes >= 1e6 ? ["MB", 1e6] : bytes >= 1e3 ? ["kB", 1e3] : ["bytes", 1];
  return `${Number((bytes / length).toFixed(1))} ${unit}`;
}
