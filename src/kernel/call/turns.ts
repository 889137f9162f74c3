// A turn is the work that answers one message. Its calls are counted in the store, one transaction each, so a
// parallel batch cannot overshoot the limit, in this process or across several. A turn that pauses hands what it made
// and what it held back to the turn that goes on with it, which is how "continue" repeats no write.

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
/** By conversation, the turn that has paused, until another takes up its work. */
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

/** The turn. It takes over from one that has paused at its first call of that work, so a question may come between. */
function turnFor(tx: Transaction, id: string, conversation: string, item: Counted, writes: boolean): Turn {
  const own = tx.get(turns, id) ?? { calls: 0, bulk: false, paused: false, made: [], left: [] };
  const pausedId = tx.get(pauses, conversation);
  const before = pausedId !== undefined && pausedId !== id && !own.paused ? tx.get(turns, pausedId) : undefined;
  const resumes =
    before?.left.some(({ operator }) => operator === item.operator) ||
    (writes && before?.made.some(({ same }) => same === item.same));
  if (!before || !resumes) return own;
  const turn = { ...own, bulk: own.bulk || before.bulk, made: [...before.made, ...own.made], left: before.left };
  tx.delete(pauses, conversation);
  tx.put(turns, id, turn, tx.now + KEPT_MS);
  return turn;
}

/** The calls that this one would repeat, if one of them is from before a pause. */
function repeated({ made, left, calls }: Turn, { same, key }: Counted): Counted[] {
  const first = made.findIndex((each) => each.same === same);
  if (first < 0 || first >= made.length - calls || left.some((each) => each.same === same)) return [];
  const alike = made.filter((each) => each.same === same);
  // With the same key it is a retry, which the key answers.
  return key && alike.some((each) => each.key === key) ? [] : alike;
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
  const { kind, source } = call.target?.listing ?? {};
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
  const writes = entry.effect === "write";
  const count = (tx: Transaction, guarded: boolean): { turn: Turn; repeats?: Counted[] } => {
    const turn = turnFor(tx, id, conversation, item, writes);
    const repeats = guarded ? repeated(turn, item) : [];
    if (repeats.length > 0) return { turn, repeats };
    const bulk = turn.bulk || mark.bulk === true || tx.get(bulkWork, conversation) !== undefined;
    const paused = turn.calls >= (bulk ? settings.turns.bulkLimit : settings.turns.limit);
    const left = turn.left.filter(({ same }) => same !== item.same);
    const next = paused
      ? { ...turn, bulk, paused, left: [...left, item].slice(0, MOST_REMEMBERED) }
      : { calls: turn.calls + 1, bulk, paused, left, made: [...turn.made, item].slice(-MOST_REMEMBERED) };
    tx.put(turns, id, next, tx.now + KEPT_MS);
    // Callers that mark no conversation cannot be told apart, so nothing passes from one of their turns to another.
    if (paused && entry.conversation) tx.put(pauses, conversation, id, tx.now + KEPT_MS);
    return { turn: next };
  };

  let { turn, repeats } = await store.transact((tx) => count(tx, writes));
  if (repeats) {
    const statuses = await Promise.all(repeats.map(async (each) => (await store.entry(each.call))?.status));
    const [earlier, twice] = repeats.filter((_, at) => statuses[at] !== "refused" && statuses[at] !== "failed");
    // Work that has already made this write twice means to repeat it.
    if (earlier && !twice) {
      const left = turn.left.length > 0 ? `, starting with ${itemList(turn.left, turn.made)}` : "";
      const message = `This call was made before the pause (${earlier.call}), and is not made twice. Go on with what is left${left}.`;
      return call.refuse("duplicate", message, { details: { call: earlier.call } });
    }
    ({ turn } = await store.transact((tx) => count(tx, false)));
  }
  return turn.paused ? pauseOf(call, turn) : undefined;
}
