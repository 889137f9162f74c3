// The calls of a process whose lease has lapsed. What was never sent may run, and a sent write becomes unknown.
// Any process can do this much, since it runs nothing: it only leaves calls ready for one that has their operators.

import type { JournalEntry } from "../../core/journal.ts";
import { pacer } from "../../core/pace.ts";
import type { StoreTransaction } from "../../store/batch.ts";
import type { Runtime } from "../runtime.ts";
import { leases } from "../state/lease.ts";
import { type OpenCall, openCalls, steps } from "../state/tables.ts";
import { park, withEvent } from "../state/transitions.ts";
import { endCall } from "./cancel.ts";

const PAGE = 250;

export async function* allOpenCalls({ store }: Runtime): AsyncGenerator<OpenCall> {
  const pace = pacer();
  for (let after: string | undefined = ""; after !== undefined; ) {
    const rows: { id: string; value: OpenCall }[] = await store.list(openCalls, { after, limit: PAGE });
    for (const { value } of rows) yield value;
    after = rows[PAGE - 1]?.id;
    await pace();
  }
}

function adopt(tx: StoreTransaction, runtime: Runtime, open: OpenCall): JournalEntry {
  const { id, effect } = open.entry;
  const message = "The process that was running this call ended.";
  const goesOn = open.substitute
    ? tx.get(steps, `${id}/substitute`) !== undefined
    : open.durable || (open.waited && open.request !== undefined && !open.sent && !open.cancel);
  if (goesOn) {
    const entry = withEvent(open.entry, { at: tx.now, type: "adopted", message });
    const unheard = open.unheard || !open.waited || undefined;
    return park(tx, { ...open, entry, unheard, state: "ready", owner: "", fence: open.fence + 1 }, tx.now).entry;
  }
  // A read may have reached its tool, and so have cost what it reserved.
  const read = effect === "read" ? { status: "failed" as const, fate: "spent" as const } : {};
  return endCall(tx, runtime, open, { code: "crashed", message }, { type: "adopted" }, { ...read, interrupted: true });
}

export async function adoptOrphans(runtime: Runtime): Promise<void> {
  const { store, lease, clock, events, alerts } = runtime;
  const lapsed = (await store.list(leases)).filter(
    ({ id, value }) => id !== lease.owner && lease.hasLapsed(value, clock()),
  );
  if (lapsed.length === 0) return;
  const orphans: string[] = [];
  for await (const { state, owner, entry } of allOpenCalls(runtime)) {
    if (state === "running" && lapsed.some(({ id }) => id === owner)) orphans.push(entry.id);
  }
  // All in one transaction, so that no run is taken up while one of its steps still looks alive.
  const entries = await store.transact((tx) => {
    const gone = lapsed.filter(({ id, value }) => tx.get(leases, id)?.until === value.until).map(({ id }) => id);
    for (const id of gone) tx.delete(leases, id);
    return orphans.flatMap((id) => {
      const open = tx.get(openCalls, id);
      return open?.state === "running" && gone.includes(open.owner) ? adopt(tx, runtime, open) : [];
    });
  });
  for (const entry of entries) {
    events.emit("entry", entry);
    if (entry.status === "unknown") alerts.unknown(entry);
  }
}
