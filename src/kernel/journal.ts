import { RequestError } from "../core/failure.ts";
import type { JournalFilter, JournalPage } from "../core/journal.ts";
import type { SpaceStore } from "../store/space-store.ts";
import { idFloor } from "./call/ids.ts";

const MOST = 1000;

/** One page of the journal. Times become bounds on ids, which every index ends in. */
export async function readJournal(store: SpaceStore, filter: JournalFilter = {}): Promise<JournalPage> {
  const { since, until, before, after, limit = 50, ...facets } = filter;
  if (!Number.isInteger(limit) || limit < 1 || limit > MOST) {
    throw new RequestError("invalid_input", `limit must be a whole number from 1 to ${MOST}.`);
  }
  const span = {
    after: since === undefined ? undefined : idFloor(since),
    before: until === undefined ? undefined : idFloor(until + 1),
  };
  const page = {
    after: [span.after, after]
      .filter((id) => id !== undefined)
      .sort()
      .at(-1),
    before: [span.before, before]
      .filter((id) => id !== undefined)
      .sort()
      .at(0),
  };
  const found = await store.entries({ ...facets, ...page }, limit + 1);
  const results = found.slice(0, limit);
  const whole = found.length <= limit && before === undefined && after === undefined;
  const total = whole ? results.length : await store.count({ ...facets, ...span }, MOST + 1);
  return {
    results,
    total: Math.min(total, MOST),
    ...(total > MOST && { totalIsFloor: true }),
    ...(found.length > limit && { next: results.at(-1)?.id }),
  };
}
