// Since 2026, an HTTP request repeats parts of its body in headers, for whatever routes it on the way: its method,
// the name that it is about, and the arguments that the tool's schema marks with `x-mcp-header`.

import { isObject, type JsonObject, valueAt } from "./json.ts";

const MARK = "x-mcp-header";
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const PLAIN = /^[!-~](?:[ -~\t]*[!-~])?$/;
const ENCODED = /^=\?base64\?.*\?=$/;
/** Keywords that hold values, in which the mark means nothing. */
const VALUES = new Set(["const", "default", "enum", "examples"]);

export function headerValue(text: string): string {
  return PLAIN.test(text) && !ENCODED.test(text) ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}

/** For each header, the path of its argument. Throws when the marks break the protocol's rules. */
export function markedArguments(input: JsonObject): Map<string, string[]> {
  const marked = new Map<string, string[]>();
  const visit = (schema: unknown, path: string[] | undefined): void => {
    if (typeof schema !== "object" || schema === null) return;
    for (const [keyword, value] of Object.entries(schema)) {
      if (keyword === "properties" && isObject(value)) {
        for (const [name, property] of Object.entries(value)) visit(property, path && [...path, name]);
      } else if (keyword === MARK) {
        const header = `mcp-param-${value}`.toLowerCase();
        const fault = (why: string) => new Error(`its ${MARK} ${JSON.stringify(value)} ${why}`);
        if (typeof value !== "string" || !TOKEN.test(value)) throw fault("is not a header's name");
        if (!path?.length) throw fault("is not on a plain property");
        if (!["string", "integer", "boolean"].includes((schema as JsonObject).type as string)) {
          throw fault("is on a property that is not a string, an integer or a boolean");
        }
        if (marked.has(header)) throw fault("is used twice");
        marked.set(header, path);
      } else if (!VALUES.has(keyword)) visit(value, undefined);
    }
  };
  visit(input, []);
  return marked;
}

export function argumentHeaders(marked: Map<string, string[]>, input: unknown): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const [header, path] of marked) {
    const value = valueAt(input, path);
    if (value !== undefined && typeof value !== "object") headers[header] = headerValue(String(value));
  }
  return headers;
}
