// Fencing. A process that was frozen may wake to find that its calls have been adopted: it must then neither
// settle them nor start any more of their steps.

import type { Transaction } from "../../core/records.ts";
import type { StoreTransaction } from "../../store/batch.ts";
import { endCall } from "../jobs/cancel.ts";
import type { Runtime } from "../runtime.ts";
import { type OpenCall, openCalls } from "../state/tables.ts";
import type { Call } from "./call.ts";

/** The call's record as it stands, with what others have added to it; undefined when it is no longer ours. */
export function currentRecord(tx: Transaction, call: Call): OpenCall | undefined {
  const open = tx.get(openCalls, call.id);
  return open?.state === "running" && open.fence === call.open?.fence ? open : undefined;
}

/** Whether the call is part of one that is no longer ours. */
export function isOrphaned(tx: Transaction, { parent }: Call): boolean {
  if (!parent) return false;
  return (parent.open !== undefined && !currentRecord(tx, parent)) || isOrphaned(tx, parent);
}

/** Whether a run that the call is part of went on from a step that is not on record, and might not go that way again. */
export const followsLostStep = ({ parent }: Call): boolean =>
  parent !== undefined && (parent.lostStep || followsLostStep(parent));

const RETRY_MS = 1000;

/** The store would not take a change to a call. The call stays ours, so it is offered again until it does. */
export function keepTrying(runtime: Runtime, commit: () => Promise<unknown>): void {
  if (runtime.phase === "halted") return;
  setTimeout(() => commit().catch(() => keepTrying(runtime, commit)), RETRY_MS).unref();
}

/** Changes the record of a call that is still ours, and says whether it was. */
export async function amend(
  call: Call,
  change: (open: OpenCall, tx: StoreTransaction) => OpenCall,
  options?: { durable: boolean },
): Promise<boolean> {
  const { store, lease } = call.runtime;
  const amended = await store.transact((tx) => {
    const current = currentRecord(tx, call);
    if (!current || isOrphaned(tx, call)) return undefined;
    const open = change(current, tx);
    tx.put(openCalls, call.id, open);
    return { open, ownedUntil: lease.hold(tx) };
  }, options);
  if (amended) Object.assign(call, amended);
  if (amended?.open.cancel) call.cancel();
  return amended !== undefined;
}

/** The commit that made a call's record failed, and may have landed all the same. No write was sent under it. */
export function withdraw({ runtime, id, entry }: Call): void {
  const read = entry.attempts > 0;
  const message = `The store failed as this call ${read ? "became a job" : "was admitted, so it was not sent"}.`;
  const ending = { interrupted: true, ...(read && { status: "failed" as const }) };
  keepTrying(runtime, () =>
    runtime.store.transact((tx) => {
      const open = tx.get(openCalls, id);
      if (open?.fence !== 1 || open.state === "held") return;
      const unsent = { ...open, sent: undefined, cancel: true as const };
      endCall(tx, runtime, unsent, { code: "unavailable", message }, { type: "withdrawn" }, ending);
    }),
  );
}
