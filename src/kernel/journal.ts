// Reading the journal. Most calls that hold something end within milliseconds, so their first entry is kept in their
// record alone. It is copied to the journal if the call lasts, or as soon as anyone reads that.

import { RequestError } from "../core/failure.ts";
import type { JournalEntry, JournalFilter, JournalPage } from "../core/journal.ts";
import type { SpaceStore } from "../store/space-store.ts";
import { idFloor } from "./call/ids.ts";
import type { Runtime } from "./runtime.ts";
import { openCalls } from "./state/tables.ts";
import { save } from "./state/transitions.ts";

const MOST = 1000;
/** By then a call has been listed by its process, or adopted. */
const UNLISTED_FOR_MS = 30_000;

async function list(store: SpaceStore, ids: readonly string[]): Promise<void> {
  if (ids.length === 0) return;
  await store.transact((tx) => {
    for (const id of ids) {
      const open = tx.get(openCalls, id);
      if (open?.unlisted) save(tx, open);
    }
  });
}

async function listYoung(store: SpaceStore, now: number): Promise<void> {
  const young = await store.list(openCalls, { after: idFloor(now - UNLISTED_FOR_MS) });
  const ids = young.flatMap(({ id, value }) => (value.unlisted ? id : []));
  // A store that cannot be written can still be read.
  await list(store, ids).catch(() => {});
}

/** Lists this process's calls. */
export async function listRunning({ store, running }: Runtime): Promise<void> {
  const calls = [...running.values()].filter(({ open }) => open?.unlisted);
  await list(
    store,
    calls.map(({ id }) => id),
  );
  for (const call of calls) call.open &&= { ...call.open, unlisted: undefined };
}

export async function readEntry(store: SpaceStore, id: string): Promise<JournalEntry | undefined> {
  // The call may end between the first two reads.
  return (await store.entry(id)) ?? (await store.get(openCalls, id))?.entry ?? store.entry(id);
}

/** One page of the journal. Times become bounds on ids, which every index ends in. */
export async function readJournal({ store, clock }: Runtime, filter: JournalFilter = {}): Promise<JournalPage> {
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
  const isFirst = before === undefined && after === undefined;
  if (isFirst) await listYoung(store, clock());
  const found = await store.entries({ ...facets, ...page }, limit + 1);
  const results = found.slice(0, limit);
  const whole = found.length <= limit && isFirst;
  const total = whole ? results.length : await store.count({ ...facets, ...span }, MOST + 1);
  return {
    results,
    total: Math.min(total, MOST),
    ...(total > MOST && { totalIsFloor: true }),
    ...(found.length > limit && { next: results.at(-1)?.id }),
  };
}
