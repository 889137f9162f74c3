// Whether a call has been made before: by its keys, or, with none, by a twin that has the same arguments.

import type { Transaction } from "../../core/records.ts";
import { type KeyHold, keyTable, type OpenCall, openCalls, receipts, results, twins } from "./tables.ts";

export interface Claim {
  agent: string;
  /** The hash of the arguments. */
  input: string;
  /** The business key first. */
  keys: KeyHold[];
  twin: string | undefined;
  /** Whether a twin that is still running, or whose caller had gone, makes this call a duplicate. */
  guarded: boolean;
}

export type Precedent =
  /** The same call: share its outcome. */
  | { kind: "same"; call: string; open: OpenCall | undefined; replay: boolean }
  | { kind: "conflict"; call: string }
  | { kind: "another's" }
  | { kind: "twin"; call: string; state: "running" | "unknown" | "unheard" };

function stillHolds(tx: Transaction, call: string): boolean {
  if (tx.get(openCalls, call)) return true;
  const result = tx.get(results, call);
  return result ? !result.freed : tx.get(receipts, call) !== undefined;
}

export function precedentOf(tx: Transaction, claim: Claim): Precedent | undefined {
  let same: string | undefined;
  const unbound: KeyHold[] = [];
  for (const key of claim.keys) {
    const earlier = tx.get(keyTable, key.id);
    if (!earlier || !stillHolds(tx, earlier.call)) unbound.push(key);
    else if (earlier.agent !== claim.agent) return { kind: "another's" };
    else if (earlier.input !== claim.input) return { kind: "conflict", call: earlier.call };
    else same ??= earlier.call;
  }
  if (same !== undefined) {
    // A new caller's key for a known business key is spent too: it cannot be used for other arguments.
    bindKeys(tx, unbound, same, claim.agent, claim.input);
    return { kind: "same", call: same, open: tx.get(openCalls, same), replay: true };
  }

  const twin = claim.twin === undefined ? undefined : tx.get(twins, claim.twin);
  if (!twin) return undefined;
  const open = tx.get(openCalls, twin.call);
  if (twin.ended === "unknown") return { kind: "twin", call: twin.call, state: "unknown" };
  if (twin.ended === "uncollected" || (!twin.ended && open?.asked)) {
    return { kind: "same", call: twin.call, open, replay: false };
  }
  return claim.guarded && (open || twin.ended)
    ? { kind: "twin", call: twin.call, state: twin.ended ?? "running" }
    : undefined;
}

/** Whether a key could expire while its call is still running. Such a key's time starts when the call ends. */
export const isBrief = ({ ttl }: KeyHold) => ttl !== undefined && ttl < 86_400_000;

/** What goes upstream for a keyed write: the same for every repeat of it, and another for other arguments. */
export const upstreamKeyOf = ([first]: readonly KeyHold[], input: string) => first && first.id + input;

/** With `forGood`, the keys cannot expire while their call is undecided. */
export function bindKeys(
  tx: Transaction,
  keys: readonly KeyHold[],
  call: string,
  agent: string,
  input: string,
  forGood = false,
): void {
  for (const { id, ttl } of keys) {
    tx.put(keyTable, id, { call, agent, input }, forGood || ttl === undefined ? undefined : tx.now + ttl);
  }
}

/** Binds an open call's keys afresh, leaving any that has expired and gone to another call. */
export function renewKeys(tx: Transaction, { keys, entry }: OpenCall, forGood: boolean): void {
  const own = keys.filter(({ id }) => (tx.get(keyTable, id)?.call ?? entry.id) === entry.id);
  bindKeys(tx, own, entry.id, entry.agent, entry.inputHash ?? "", forGood);
}

export function freeKeys(tx: Transaction, { keys, entry }: OpenCall): void {
  for (const { id } of keys) if (tx.get(keyTable, id)?.call === entry.id) tx.delete(keyTable, id);
}
