// Credentials that are written in the config: headers, a bearer token, a password or an API key.

import type { Authorization, Credential, Service } from "../core/connection.ts";
import { unusable } from "../core/failure.ts";
import { credentialsInHeader } from "../core/redaction/credentials.ts";

const SENDABLE = /^[\t -~\x80-\xff]*$/;

/** The headers of a source that are no credential, such as an API version: an agent with its own still sends them. */
export function plainHeaders(headers: Credential["headers"] = {}): Record<string, string> {
  const isPlain = ([name, value]: [string, string]) =>
    credentialsInHeader(name.toLowerCase(), value).length === 0 && !value.includes("${secret:");
  return Object.fromEntries(Object.entries(headers).filter(isPlain));
}

/** What to send for `credential`, leaving OAuth aside. `hide` is given every part of it that is secret. */
export function fixedAuthorization(
  { headers: written = {}, auth }: Credential,
  service: Service,
  expand: (template: string) => string,
  hide: (secret: string, part: string) => void,
): Authorization {
  const headers: Record<string, string> = {};
  let query: Record<string, string> | undefined;
  for (const [name, template] of Object.entries(written)) headers[name.toLowerCase()] = expand(template).trim();
  if (auth && "bearer" in auth) headers.authorization = `Bearer ${expand(auth.bearer).trim()}`;
  if (auth && "username" in auth) {
    headers.authorization = `Basic ${Buffer.from(`${expand(auth.username)}:${expand(auth.password)}`).toString("base64")}`;
  }
  if (auth && "clientSecret" in auth && auth.clientSecret) hide(expand(auth.clientSecret), "clientSecret");
  if (auth && "apiKey" in auth) {
    const key = expand(auth.apiKey).trim();
    hide(key, "apiKey");
    const name = auth.name ?? service.apiKey?.name;
    const place = auth.in ?? service.apiKey?.in ?? "header";
    if (!name)
      throw unusable(
        "The service does not say where its API key goes. Set auth.name, and auth.in unless it is a header.",
      );
    if (place === "query") query = { [name]: key };
    else if (place === "cookie") headers.cookie = [headers.cookie, `${name}=${key}`].filter(Boolean).join("; ");
    else headers[name.toLowerCase()] = key;
  }
  for (const [name, value] of Object.entries(headers)) {
    for (const [index, secret] of credentialsInHeader(name, value).entries()) hide(secret, `${name} ${index}`);
    if (!SENDABLE.test(value))
      throw unusable(`The ${name} header holds a line break or another character that HTTP cannot carry.`);
  }
  return query ? { headers, query } : { headers };
}
