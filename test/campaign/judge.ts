// Holds what callers were told, and what the store says, against what the bank really did.

import { createKernel } from "../../src/index.ts";

export function tallyOf(answers) {
  const tally = {};
  for (const { outcome } of answers) {
    const kind = outcome.replayed ? "replayed" : outcome.status === "refused" ? outcome.error.code : outcome.status;
    tally[kind] = (tally[kind] ?? 0) + 1;
  }
  return tally;
}

async function readStore(config, folder) {
  const bare = { ...config, sources: {}, operators: {}, skills: {} };
  const kernel = await createKernel(bare, { folder, lenient: true, jobs: false, log: () => {} });
  const [{ used }] = await kernel.budgets();
  const journal = new Map();
  for (
    let page = await kernel.calls({ limit: 1000 });
    page;
    page = page.next && (await kernel.calls({ limit: 1000, before: page.next }))
  ) {
    for (const entry of page.results) journal.set(entry.id, entry);
  }
  await kernel.close();
  return { used, journal };
}

/** A run's first write has the request's id with `-first` after it, and its last has the id itself. */
export async function judge({ bank, answers, limit, config, folder }) {
  const violations = [];
  const made = new Map();
  for (const { requestId } of bank.effects) made.set(requestId, (made.get(requestId) ?? 0) + 1);
  for (const [requestId, count] of made) if (count > 1) violations.push(`made twice: ${requestId}`);
  const cents = bank.effects.reduce((sum, { amount }) => sum + Math.round(amount * 100), 0);
  if (cents > limit * 100) violations.push(`over budget: ${cents / 100} of ${limit}`);

  const { used, journal } = await readStore(config, folder);
  if (Math.round(used * 100) < cents)
    violations.push(`uncharged: ${cents / 100} was spent, and the ledger has ${used}`);
  const entries = [...journal.values()];
  const inDoubt = new Set(entries.filter(({ status }) => status === "unknown").map(({ parent }) => parent));
  for (const { id, status, reason } of entries) {
    if (status === "pending" && !(reason === "paused" && inDoubt.has(id))) violations.push(`never ended: ${id}`);
  }
  for (const { requestId, outcome } of answers) {
    const { id, status, error } = outcome;
    const recorded = journal.get(id)?.status;
    // With the store down, a refusal cannot be recorded, and a write's real outcome is recorded later.
    const storeDown = error?.code === "unavailable" && /store|PostgreSQL/.test(error.message);
    const excused = (storeDown && status !== "unknown") || (recorded && (storeDown || status === "pending"));
    if (recorded !== status && !excused)
      violations.push(`not in the journal, which has ${recorded}: ${JSON.stringify(outcome)}`);
    if (status === "ok" && !made.has(requestId)) violations.push(`ok with no effect: ${requestId}`);
  }
  const admitted = new Set(
    answers.filter(({ outcome }) => outcome.status !== "refused").map(({ requestId }) => requestId),
  );
  for (const requestId of made.keys()) {
    if (!admitted.has(requestId.replace(/-first$/, ""))) violations.push(`refused, but made: ${requestId}`);
  }
  return violations;
}
