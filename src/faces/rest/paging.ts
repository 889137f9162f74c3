// Every list is `{ results, total }`, with `next` while there is more: pass it back as `cursor`.

import * as z from "zod";
import { wholeNumber } from "../parameters.ts";

export const paging = z.strictObject({
  limit: wholeNumber(1, 1000).optional().describe("The most results in one page. By default 100."),
  cursor: wholeNumber(0).optional().describe("The `next` of the page before."),
});

export const listOf = <Item extends z.ZodType>(item: Item) =>
  z.object({ results: z.array(item).readonly(), total: z.int(), next: z.string().optional() });

export function pageOf<Item>(all: readonly Item[], { limit = 100, cursor = 0 }: z.output<typeof paging>) {
  const end = cursor + limit;
  return { results: all.slice(cursor, end), total: all.length, next: end < all.length ? String(end) : undefined };
}
