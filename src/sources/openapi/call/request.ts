// From an operator's input to an HTTP request, without its credential. All that depends only on the operation is
// worked out once, at its first call.

import { unescape as percentDecode } from "node:querystring";
import type { Authorization } from "../../../core/connection.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import type { Argument, Input, Reserved } from "../import/input.ts";
import type { Payload } from "./body.ts";
import { inline, type Pair, pairs, percentEncode, queryOf, unsendable, verbatim } from "./styles.ts";
import type { Request } from "./transport.ts";

interface Blueprint {
  method: string;
  base: URL;
  accept: string;
  input: Input;
  reserved: Reserved;
  path(input: JsonObject): string;
  body(input: JsonObject): Payload | undefined;
}

const SENDABLE = /^[\t -~\xa0-\xff]*$/;

const withQuery = (path: string, query: string) => (query ? `${path}${path.includes("?") ? "&" : "?"}${query}` : path);

/** An exploded object's keys become names of their own, and must not stand in for a credential or a parameter. */
function checkNames(found: Pair[], argument: Argument, { input, reserved }: Blueprint): void {
  for (const [written] of found) {
    const name = percentDecode(written).replace(/\[.*/s, "").trim().toLowerCase();
    if (name === argument.name.replace(/\[.*/s, "").toLowerCase()) continue;
    const isOther = input.arguments.some((other) => other.in === argument.in && other.name.toLowerCase() === name);
    if (isOther || name === "_method" || reserved.has(`${argument.in} ${name}`)) {
      throw unsendable(`${argument.key} cannot have the key "${name}", which means something else in this request.`);
    }
  }
}

export function requestWriter(blueprint: Blueprint): (input: JsonObject) => Request {
  const { method, base, accept } = blueprint;
  const { origin } = base;
  const prefix = base.pathname.replace(/\/+$/, "");
  const others = blueprint.input.arguments.filter((argument) => argument.in !== "path");
  return (input) => {
    const headers: Record<string, string> = { accept };
    const query: Pair[] = [];
    const cookies: string[] = [];
    for (const argument of others) {
      const value = Object.hasOwn(input, argument.key) ? input[argument.key] : undefined;
      if (value === undefined || (value === null && !argument.required)) continue;
      if (argument.in === "header") {
        const text = inline(argument.name, value, argument, verbatim);
        if (!SENDABLE.test(text))
          throw unsendable(`${argument.key} is a header, and cannot hold a line break or a character beyond Latin-1.`);
        headers[argument.name.toLowerCase()] = text;
        continue;
      }
      const found = pairs(argument.name, value, argument, percentEncode);
      if (found.length === 0 && method === "DELETE") {
        throw unsendable(
          `${argument.key} is empty. It would not be sent, and the service might then delete everything.`,
        );
      }
      if (isObject(value)) checkNames(found, argument, blueprint);
      for (const pair of found) {
        if (argument.in === "query") query.push(pair);
        else cookies.push(pair.join("="));
      }
    }
    if (cookies.length > 0) headers.cookie = [headers.cookie ?? [], cookies].flat().join("; ");
    const payload = blueprint.body(input);
    if (payload) headers["content-type"] = payload.type;
    return {
      origin,
      method,
      path: withQuery(prefix + blueprint.path(input), queryOf(query)),
      headers,
      body: payload?.content,
    };
  };
}

/** The request with its credential, which has the last word over everything but the body's type. */
export function authorized(request: Request, { headers: secret, query }: Authorization): Request {
  const headers = { ...request.headers, ...secret };
  const { cookie, "content-type": type } = request.headers;
  if (cookie && secret.cookie) headers.cookie = `${secret.cookie}; ${cookie}`;
  if (type) headers["content-type"] = type;
  const missing = query && Object.entries(query).map((pair) => pair.map(percentEncode).join("="));
  const path = missing
    ? withQuery(request.path, missing.filter((pair) => !request.path.split(/[?&]/).includes(pair)).join("&"))
    : request.path;
  return { ...request, headers, path };
}
