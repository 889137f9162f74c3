// A turn is the work that answers one message. Its calls are counted in the store, one transaction each, so a
// parallel batch cannot overshoot the limit, in this process or across several.

import type { Refused } from "../../core/outcome.ts";
import { table } from "../../core/records.ts";
import type { CallOptions } from "../api.ts";
import type { Call } from "./call.ts";

const turns = table<{ calls: number }>("turn");
const KEPT_MS = 86_400_000;

export async function takeTurn(call: Call, turn: NonNullable<CallOptions["turn"]>): Promise<Refused | undefined> {
  const { runtime, caller, entry } = call;
  const kind = runtime.registry.get(call.name)?.kind;
  if (kind === "builtin" || kind === "plan") return undefined;
  const limit = turn.bulk ? runtime.settings.turns.bulkLimit : runtime.settings.turns.limit;
  const id = runtime.vault.hash(JSON.stringify(["turn", caller.name, entry.conversation, turn.id]));
  const taken = await runtime.store.transact((tx) => {
    const calls = tx.get(turns, id)?.calls ?? 0;
    if (calls < limit) tx.put(turns, id, { calls: calls + 1 }, tx.now + KEPT_MS);
    return calls < limit;
  });
  if (taken) return undefined;
  const message = `This turn has made its ${limit} tool calls, so this one was not made. Tell the person what is done and what is left, and go on when they say so.`;
  return call.refuse("turn_limit", message, { details: { rule: "turns", limit } });
}
