// The one walk that redaction makes over a value. It copies only the objects on the way to a change, so a value
// with nothing to hide comes back as itself.

import { documentIn, type JsonObject, keepExact, setField, stringifyJson } from "../json.ts";

/** What `item` returns to drop a field. */
export const DROP = Symbol("drop");

/** An object or array with `item` applied to each of its own values, and `rename` to each of its keys. */
export function rewrite(
  holder: object,
  item: (value: unknown, key: string | undefined, holder: object) => unknown,
  rename?: (key: string) => string,
): unknown {
  if (Array.isArray(holder)) {
    let copy: unknown[] | undefined;
    for (let index = 0; index < holder.length; index++) {
      const next = item(holder[index], undefined, holder);
      if (Object.is(next, holder[index])) continue;
      copy ??= keepExact(holder, [...holder]);
      copy[index] = next;
    }
    return copy ?? holder;
  }
  const fields = holder as JsonObject;
  if (typeof fields.toJSON === "function") {
    const written: unknown = fields.toJSON();
    if (written !== holder) {
      const next = item(written, undefined, holder);
      return next === written ? holder : next;
    }
  }
  const keys = Object.keys(fields);
  let copy: JsonObject | undefined;
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index] as string;
    const value = fields[key];
    const next = item(value, key, holder);
    const name = rename ? rename(key) : key;
    if (!copy && Object.is(next, value) && name === key) continue;
    if (!copy) {
      copy = {};
      for (const earlier of keys.slice(0, index)) setField(copy, earlier, fields[earlier]);
    }
    if (next !== DROP) setField(copy, name, next);
  }
  return copy ? keepExact(holder, copy) : holder;
}

/** Whether `holder[key]` is the base64 of an MCP image, audio or blob, which clients refuse unless it stays base64. */
export const isBinary = (holder: object, key: string | undefined) =>
  key === "blob" ? "uri" in holder : key === "data" && "mimeType" in holder;

/** Applies `change` to the JSON document that `text` holds. Undefined when it holds none. */
export function rewriteDocument(text: string, change: (document: unknown) => unknown): string | undefined {
  const document = documentIn(text);
  if (document === undefined) return undefined;
  const next = change(document);
  return next === document ? text : stringifyJson(next, /^\s*.\r?\n( +)/.exec(text)?.[1]?.length);
}
