// Answers exact requests from one snapshot's tables.

import type { Condition, Value, View } from "../columns.ts";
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
  const page = (from: string, filled: number[], values: Value[]) =>
    ask(`SELECT ${select.map(column).join()} ${from} ${orderFor(orderBy, filled)} LIMIT ${limit} OFFSET ?`, {
      values: [...values, offset],
    });
  // An index, read backwards, has the nulls first. They belong last, so a full page of other rows is the right one.
  const [first] = orderBy;
  if (first?.descending && !stored.filled.includes(first.place)) {
    const valued: Condition = { test: "not", of: { test: "null", place: first.place } };
    const narrower = matching(ask, stored, {
      ...request,
      where: { test: "and", of: [valued, request.where ?? []].flat() },
    });
    const rows = await page(narrower.from, [...stored.filled, first.place], narrower.values);
    if (rows.length === limit) return { rows, total: await count() };
  }
  const rows = await page(from, stored.filled, values);
  return { rows, total: totalFrom(rows, request) ?? (await count()) };
}

export async function count(ask: Ask, stored: Stored, request: Requests["count"]): Promise<Found> {
  const { from, values, count } = matching(ask, stored, request);
  if (request.groupBy.length === 0) return { rows: [], total: await count() };
  return groupsIn(await ask(groupsSql(from, request), { values }));
}
