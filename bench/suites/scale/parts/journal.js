// A long journal, on each store. Filling it is most of these parts' time.

import { join } from "node:path";
import { hasPostgres, sql, startPostgres } from "../../../../test/support/postgres.js";
import { fillJournal } from "../../console/journal.js";

const DAY_MS = 86_400_000;
const FOUND = '"attempts"';
const NONE = '"total":0';

const FILTERS = {
  "no filter": [{}, FOUND],
  agent: [{ agent: "agent3" }, FOUND],
  operator: [{ operator: "tool1" }, FOUND],
  "status ok": [{ status: "ok" }, FOUND],
  "status failed": [{ status: "failed" }, FOUND],
  resource: [{ resource: "re_50" }, FOUND],
  parent: [{ parent: "call_3" }, FOUND],
  conversation: [{ conversation: "chat_3" }, FOUND],
  "one past day": [{ since: new Date(Date.now() - 6 * DAY_MS), until: new Date(Date.now() - 5 * DAY_MS) }, FOUND],
  "agent, operator and status, none": [{ agent: "agent0", operator: "tool1", status: "refused" }, NONE],
  "status ok, after a long outage": [{ operator: "down", status: "ok" }, NONE],
};

function query([filter, expect]) {
  const as = (time) =>
    Object.fromEntries(
      Object.entries(filter).map(([key, value]) => [key, value instanceof Date ? time(value) : value]),
    );
  return {
    expect,
    library: (_, kernel) => kernel.calls(as(Number)),
    rest: ["admin", `/v1/calls?${new URLSearchParams(as((time) => time.toISOString()))}`],
  };
}

const queries = Object.fromEntries(Object.entries(FILTERS).map(([name, each]) => [name, query(each)]));
const work = {
  ...queries,
  agent: { ...queries.agent, cli: ["log", "--agent", "agent3"] },
  follow: { expect: FOUND, rest: ["admin", "/v1/changes?cursor=5000"] },
  "export a day as JSON Lines": { expect: FOUND, first: true, rest: ["admin", "/v1/export?since=1d"] },
  "export a day as CSV": { expect: "tool1", first: true, rest: ["admin", "/v1/export?since=1d&format=csv"] },
};
const sizes = [10_000, 100_000, 1_000_000];

export const journal = {
  sizes,
  unit: "entries",
  async scene(size, folder) {
    const store = join(folder, "state.db");
    await fillJournal(store, size);
    return { config: { store }, work };
  },
};

export const postgres = {
  sizes,
  unit: "entries",
  missing: !hasPostgres && "PostgreSQL",
  async scene(size) {
    const { url, close } = await startPostgres({ fsync: "off" });
    await fillJournal(url, size);
    await sql(url, "ANALYZE");
    return { config: { store: url }, work, close };
  },
};
