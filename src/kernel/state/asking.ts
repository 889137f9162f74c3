// How many of each agent's calls wait for a person. An agent in a loop could otherwise fill the store, and bury the
// requests that matter.

import { type Transaction, table } from "../../core/records.ts";

const asking = table<number>("asking");

export const requestsOf = (tx: Transaction, agent: string) => tx.get(asking, agent) ?? 0;

export function countRequest(tx: Transaction, agent: string, change: 1 | -1): void {
  const count = requestsOf(tx, agent) + change;
  if (count > 0) tx.put(asking, agent, count);
  else tx.delete(asking, agent);
}
