// A journal of made-up calls over the last week, written through the store itself.

import { join } from "node:path";
import { newCallId } from "../../../dist/kernel/call/ids.js";
import { openStore } from "../../../dist/store/store.js";
import { scratchFolder } from "../../harness/processes.js";

const WEEK_MS = 7 * 86_400_000;

/** A few agents and operators make most calls. The first agent never calls the second operator, and `down` always fails. */
function entryAt(n, at) {
  const skewed = (salt, kinds) => Math.floor(kinds * ((Math.imul(n + 1, salt) >>> 0) / 2 ** 32) ** 2);
  const [agent, operator] = [skewed(2654435761, 8), skewed(2246822519, 40)];
  const down = n % 10 === 9;
  const status = down || n % 50 === 7 ? "failed" : n % 25 === 3 ? "refused" : "ok";
  return {
    id: newCallId(at),
    at,
    agent: `agent${agent}`,
    operator: down ? "down" : `tool${agent === 0 && operator === 1 ? 2 : operator}`,
    status,
    attempts: 1,
    durationMs: 1 + (n % 90),
    input: `{"customerId":"cus_${n}"}`,
    ...(status === "ok" ? { output: `{"id":"re_${n}"}` } : { error: { code: "tool_error", message: "It failed." } }),
    ...(n % 10 === 0 && { resource: `re_${n}` }),
    ...(n % 4 === 0 && { conversation: `chat_${n >> 8}` }),
    ...(n % 20 === 1 && { parent: `call_${n >> 8}` }),
  };
}

/** Puts that many calls in the store at `location`. */
export async function fillJournal(location, calls) {
  const store = await openStore(location, Date.now);
  const space = await store.space("default");
  const start = Date.now() - WEEK_MS;
  for (let first = 0; first < calls; first += 5000) {
    await space.transact((tx) => {
      for (let n = first; n < first + 5000; n++) tx.journal(entryAt(n, start + Math.floor((n / calls) * WEEK_MS)));
    });
  }
  await store.close();
}

/** Gives a folder whose default store holds that many calls. */
export async function journalOf(calls) {
  const folder = scratchFolder();
  await fillJournal(join(folder, ".toolkernel/state.db"), calls);
  return folder;
}
