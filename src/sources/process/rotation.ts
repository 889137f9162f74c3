// A secret in a child's arguments or environment is read once, at its start, so a new value takes a new child.

import type { Credentials } from "../../core/connection.ts";

/** Throws an `unsent` Failure when a secret is not set. */
export const expandAll = (credentials: Credentials, templates: Readonly<Record<string, string>>) =>
  Object.fromEntries(Object.entries(templates).map(([name, template]) => [name, credentials.expand(template)]));

/** Hears of every change of credentials, and whether it touched `templates`. Returns a function that stops it. */
export function onRotation(
  credentials: Credentials,
  templates: readonly string[],
  listener: (touched: boolean) => void,
) {
  const read = () => {
    try {
      return JSON.stringify(templates.map((template) => credentials.expand(template)));
    } catch {
      return undefined;
    }
  };
  let inUse = read();
  return credentials.onChange(() => {
    const before = inUse;
    inUse = read();
    listener(inUse !== before);
  });
}
