// Reads every page of a list. There is no limit on pages, only on what they add up to.

import { isObject, type JsonObject } from "../../core/json.ts";
import { tooLarge } from "./transport.ts";

/** What a page counts as at least, so that endless empty pages reach the limit too. */
const PAGE_BYTES = 1000;

/** The items under `field`, each once. A cursor that has been seen before ends the list. */
export async function allPages(
  field: string,
  limit: number,
  read: (params: JsonObject) => Promise<JsonObject>,
): Promise<JsonObject[]> {
  const items = new Map<string, JsonObject>();
  const cursors = new Set<unknown>([undefined, null, ""]);
  let bytes = 0;
  for (let params: JsonObject = {}; ; ) {
    const { [field]: page, nextCursor: cursor } = await read(params);
    for (const item of Array.isArray(page) ? page.filter(isObject) : []) {
      const text = JSON.stringify(item);
      bytes += text.length;
      items.set(text, item);
    }
    if (cursors.has(cursor)) return [...items.values()];
    bytes += PAGE_BYTES + String(cursor).length;
    if (bytes > limit) throw tooLarge(limit);
    cursors.add(cursor);
    params = { cursor };
  }
}
