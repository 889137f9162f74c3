// Finds out what became of an unknown write, by a read that the config names. Finding nothing proves little, since
// the write may still be on its way: only `absent` frees the key.

import { messageOf } from "../../core/failure.ts";
import type { Outcome } from "../../core/outcome.ts";
import { Call } from "../call/call.ts";
import { enter } from "../call/path.ts";
import type { Caller } from "../policy/caller.ts";
import type { Runtime } from "../runtime.ts";
import { upstreamKeyOf } from "../state/keys.ts";
import { type OpenCall, openCalls, type Request } from "../state/tables.ts";
import { unseal } from "../state/transitions.ts";
import { resolve } from "./decisions.ts";

/** Resolves to the write's outcome when the lookup settled it. Never rejects. */
export async function reconcile(runtime: Runtime, caller: Caller, open: OpenCall): Promise<Outcome | undefined> {
  const { id, operator, conversation, inputHash } = open.entry;
  const write = runtime.registry.find(operator);
  const lookup = write?.expressions.reconcile;
  if (!lookup || !open.request) return undefined;
  try {
    const { input, hidden } = unseal<Request>(runtime.vault, open.request);
    const key = upstreamKeyOf(open.keys, inputHash ?? "") ?? id;
    const call = new Call(
      runtime,
      caller,
      lookup.call,
      lookup.with.evaluate({ input, key }),
      { conversation },
      { patient: true, hidden, mask: write.hidden },
    );
    call.entry.parent = id;
    const answer = await enter(call);
    if (answer.status !== "ok") throw new Error(answer.status === "pending" ? answer.message : answer.error.message);
    const scope = { input, result: answer.data };
    const decision = { by: `the lookup ${lookup.call}` };
    if (lookup.found.evaluate(scope) === true) {
      return await resolve(runtime, id, "ok", { ...decision, data: lookup.result?.evaluate(scope) ?? answer.data });
    }
    return lookup.absent?.evaluate(scope) === true ? await resolve(runtime, id, "failed", decision) : undefined;
  } catch (error) {
    const still = await runtime.store.get(openCalls, id).catch(() => undefined);
    if (still)
      runtime.log.warn(`The reconcile lookup of ${operator} did not settle a write: ${messageOf(error)}`, { call: id });
    return undefined;
  }
}
