/** The time that expiry, leases and budget periods go by. Tests move it. */
export type Clock = () => number;

/** Timers fire at once when asked to wait longer than this. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Waits for `work`, or for `ms` at most, and says whether it ended in time. The work goes on either way. */
export async function within(ms: number, work: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, Math.min(ms, LONGEST_TIMER_MS), false);
  });
  return Promise.race([work.then(() => true), late]).finally(() => clearTimeout(timer));
}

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
