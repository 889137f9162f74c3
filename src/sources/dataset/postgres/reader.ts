// Answers exact requests from one snapshot's tables.

import type { Value, View } from "../columns.ts";
import type { Found, Requests } from "../engine.ts";
import { column, fromFor, groupsIn, groupsSql, orderFor, totalFrom } from "../sql.ts";
import { rowsIn, type Stored } from "./layout.ts";
import type { Ask } from "./server.ts";

export const viewIn = ({ snapshot }: Stored, number: number) => snapshot.views[number] as View;

function matching(ask: Ask, stored: Stored, { view, where }: Requests["query" | "count"]) {
  const values: Value[] = [];
  const seen = viewIn(stored, view);
  const from = fromFor(rowsIn(stored), seen, where, values);
  async function count(): Promise<number> {
    if (!where && !seen.rows) return stored.snapshot.rowCount;
    return (await ask(`SELECT count(*) ${from}`, { values }))[0]?.[0] as number;
  }
  return { from, values, count };
}

export async function query(ask: Ask, stored: Stored, request: Requests["query"]): Promise<Found> {
  const { select, orderBy, offset, limit } = request;
  const { from, values, count } = matching(ask, stored, request);
  const order = orderFor(orderBy, stored.filled);
  const rows = await ask(`SELECT ${select.map(column).join()} ${from} ${order} LIMIT ${limit} OFFSET ?`, {
    values: [...values, offset],
  });
  return { rows, total: totalFrom(rows, request) ?? (await count()) };
}

export async function count(ask: Ask, stored: Stored, request: Requests["count"]): Promise<Found> {
  const { from, values, count } = matching(ask, stored, request);
  if (request.groupBy.length === 0) return { rows: [], total: await count() };
  return groupsIn(await ask(groupsSql(from, request), { values }));
}
