// Credentials that are written in the config: headers, a bearer token, a password or an API key.

import type { Authorization, Credential, Service } from "../core/connection.ts";
import { Failure } from "../core/failure.ts";
import type { Scrubber } from "../core/redaction/scrubber.ts";

const CREDENTIAL_HEADER = /auth|token|secret|passw|cookie|credential|signature|(?<!idempotency-)key$/;
const SENDABLE = /^[\t -~\x80-\xff]*$/;

/** No retry mends a credential, so the breaker and the backoff are left out of it. */
export const unusable = (message: string) =>
  new Failure(message, { code: "unavailable", delivery: "unsent", transient: false });

/** What to send for `credential`, leaving OAuth aside. Every part that is secret is given to the scrubber. */
export function fixedAuthorization(
  { headers: written = {}, auth }: Credential,
  service: Service,
  expand: (template: string) => string,
  hide: Scrubber["add"],
): Authorization {
  const headers: Record<string, string> = {};
  let query: Record<string, string> | undefined;
  const secret = (value: string, part: string) => {
    hide(value, part);
    return value;
  };
  for (const [spelt, template] of Object.entries(written)) {
    const name = spelt.toLowerCase();
    const value = expand(template).trim();
    headers[name] = value;
    if (name === "cookie")
      for (const pair of value.split(";")) hide(pair.slice(pair.indexOf("=") + 1), pair.split("=")[0]);
    else if (CREDENTIAL_HEADER.test(name)) hide(value.replace(/^[A-Za-z-]+ +/, ""), name);
  }
  if (auth && "bearer" in auth) headers.authorization = `Bearer ${secret(expand(auth.bearer).trim(), "bearer")}`;
  if (auth && "username" in auth) {
    const password = secret(expand(auth.password), "password");
    // Some services take their key as the user name, with no password.
    const username = password.length > 1 ? expand(auth.username) : secret(expand(auth.username), "username");
    headers.authorization = `Basic ${secret(Buffer.from(`${username}:${password}`).toString("base64"), "basic")}`;
  }
  if (auth && "apiKey" in auth) {
    const key = secret(expand(auth.apiKey).trim(), "apiKey");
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
    if (!SENDABLE.test(value))
      throw unusable(`The ${name} header holds a line break or another character that HTTP cannot carry.`);
  }
  return query ? { headers, query } : { headers };
}
