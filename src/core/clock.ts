/** The time that expiry, leases and budget periods go by. Tests move it. */
export type Clock = () => number;

/** Timers fire at once when asked to wait longer than this. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The wait before try number `attempt + 1`: doubling from `baseMs` to at most `maxMs`, with jitter. */
export function backoff(attempt: number, baseMs: number, maxMs: number): number {
  const ceiling = Math.min(maxMs, baseMs * 2 ** (attempt - 1));
  return ceiling / 2 + (Math.random() * ceiling) / 2;
}

/** A Retry-After header, in seconds or as a date, as milliseconds from now. */
export function retryAfterMs(header: string | null | undefined): number | undefined {
  if (!header) return undefined;
  const ms = /^\s*\d+(\.\d+)?\s*$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}
