// A turn is the work that answers one message. Its calls are counted in the store, one transaction each, so a
// parallel batch cannot overshoot the limit, in this process or across several. A turn that pauses hands what it made
// and what it held back to the conversation's next turn, which is how "continue" repeats no write.

import type { Refused } from "../../core/outcome.ts";
import { type Transaction, table, type Vault } from "../../core/records.ts";
import type { CallOptions } from "../api.ts";
import type { Call } from "./call.ts";
import { type Item, itemList } from "./items.ts";

interface Counted extends Item {
  call: string;
  /** A hash of the operator and the arguments. */
  same: string;
  /** A hash of its idempotency key. */
  key?: string | undefined;
}

interface Turn {
  calls: number;
  bulk: boolean;
  paused: boolean;
  /** Its own calls come last, after those of the paused turns that led to it. */
  made: Counted[];
  /** Calls that were held back, and have not been made since. */
  left: Counted[];
}

const turns = table<Turn>("turn");
/** By conversation, the turn that has paused and has not been followed by another. */
const pauses = table<string>("turn_pause");
/** By conversation, the runs of plans that are on a bulk step. */
const bulkWork = table<string[]>("turn_bulk");

const KEPT_MS = 7 * 86_400_000;
const MOST_REMEMBERED = 1000;

export const conversationKey = (vault: Vault, agent: string, conversation: string | undefined) =>
  vault.hash(JSON.stringify(["conversation", agent, conversation]));

/** Says whether `work` needs the higher limit. The conversation's turns have it while any work does. */
export function markBulk(tx: Transaction, conversation: string, work: string, bulk: boolean): void {
  const before = tx.get(bulkWork, conversation);
  const all = [...(before ?? []).filter((each) => each !== work), ...(bulk ? [work] : [])].slice(-20);
  if (all.length > 0) tx.put(bulkWork, conversation, all, tx.now + KEPT_MS);
  else if (before) tx.delete(bulkWork, conversation);
}

/** The turn, which on its first call takes over from one that had paused. */
function turnAt(tx: Transaction, id: string, conversation: string): Turn {
  const known = tx.get(turns, id);
  if (known) return known;
  const pausedId = tx.get(pauses, conversation);
  const { bulk = false, made = [], left = [] } = (pausedId && tx.get(turns, pausedId)) || {};
  const turn = { calls: 0, paused: false, bulk, made, left };
  if (pausedId) tx.delete(pauses, conversation);
  tx.put(turns, id, turn, tx.now + KEPT_MS);
  return turn;
}

/** The write before the pause that this one repeats. Work that had already made it twice means to repeat it. */
function repeated({ made, left, calls }: Turn, { same, key }: Counted): Counted | undefined {
  const alike = made.filter((each) => each.same === same);
  const [earlier] = alike;
  if (!earlier || alike.length > 1 || left.some((each) => each.same === same)) return undefined;
  // With the same key it is a retry, which the key answers.
  return made.indexOf(earlier) < made.length - calls && (!key || key !== earlier.key) ? earlier : undefined;
}

function pauseOf(call: Call, { made, left, calls }: Turn): Refused {
  const message = [
    `This turn has made its ${calls} tool calls, so it pauses here. Call no more tools in this turn.`,
    "Tell the person, item by item, what is done and what is left, and go on from there when they say so.",
    `Made, each with its own result (${made.length}): ${itemList(made, left)}.`,
    `Not made (${left.length}, and any that you have not asked for yet): ${itemList(left, made)}.`,
  ].join("\n");
  const details = { rule: "turns", limit: calls, made: made.length, left: left.length };
  return call.refuse("turn_limit", message, { details });
}

/** Counts a call that has been vetted, whether or not it passed. */
export async function takeTurn(call: Call, mark: NonNullable<CallOptions["turn"]>): Promise<Refused | undefined> {
  const { runtime, caller, entry, options } = call;
  const { store, vault, settings } = runtime;
  const { kind, source } = runtime.registry.get(call.name) ?? {};
  const conversation = conversationKey(vault, caller.name, entry.conversation);
  const id = vault.hash(`turn ${conversation} ${mark.id}`);
  if (kind === "builtin" || kind === "plan") {
    // These are free, but a plan stays on its step until the person has answered a pause.
    const turn = source === "plans" ? await store.get(turns, id) : undefined;
    return turn?.paused ? pauseOf(call, turn) : undefined;
  }

  const item: Counted = {
    operator: entry.operator,
    input: entry.input,
    call: call.id,
    same: vault.hash(`${entry.operator} ${entry.inputHash}`),
    key: options.key === undefined ? undefined : vault.hash(`key ${options.key}`),
  };
  const count = (tx: Transaction, guarded: boolean): { repeats?: Counted; paused?: Turn } => {
    const turn = turnAt(tx, id, conversation);
    const repeats = guarded && repeated(turn, item);
    if (repeats) return { repeats };
    const bulk = turn.bulk || mark.bulk === true || tx.get(bulkWork, conversation) !== undefined;
    const paused = turn.calls >= (bulk ? settings.turns.bulkLimit : settings.turns.limit);
    const left = turn.left.filter(({ same }) => same !== item.same);
    const next = paused
      ? { ...turn, bulk, paused, left: [...left, item].slice(0, MOST_REMEMBERED) }
      : { calls: turn.calls + 1, bulk, paused, left, made: [...turn.made, item].slice(-MOST_REMEMBERED) };
    tx.put(turns, id, next, tx.now + KEPT_MS);
    // Callers that mark no conversation cannot be told apart, so nothing passes from one of their turns to another.
    if (paused && entry.conversation) tx.put(pauses, conversation, id, tx.now + KEPT_MS);
    return paused ? { paused: next } : {};
  };

  let counted = await store.transact((tx) => count(tx, entry.effect === "write"));
  if (counted.repeats) {
    const earlier = counted.repeats.call;
    const status = (await store.entry(earlier))?.status ?? "pending";
    if (status !== "refused" && status !== "failed") {
      const message = `This call was made before the pause (${earlier}: ${status}), and is not made twice. Go on with the items that are left.`;
      return call.refuse("duplicate", message, { details: { call: earlier } });
    }
    counted = await store.transact((tx) => count(tx, false));
  }
  return counted.paused && pauseOf(call, counted.paused);
}
