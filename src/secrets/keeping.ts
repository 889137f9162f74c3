import type { Clock } from "../core/clock.ts";
import { Failure } from "../core/failure.ts";
import type { Log } from "../core/log.ts";
import type { Records, Vault } from "../core/records.ts";
import type { Scrubber } from "../core/redaction/scrubber.ts";

/** What one Space keeps its credentials with. */
export interface Keeping {
  records: Records;
  vault: Vault;
  scrubber: Scrubber;
  log: Log;
  clock?: Clock;
}

/** A credential that only a person can mend, so that no retry is spent on it. */
export const unusable = (message: string) =>
  new Failure(message, { code: "unavailable", delivery: "unsent", transient: false });
