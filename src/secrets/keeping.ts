import type { Clock } from "../core/clock.ts";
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
