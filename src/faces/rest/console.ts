// The console's files, which the build puts in dist/console. They hold no data, so they need no token.

import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";

/** With Trusted Types required and no policy allowed, no string can become markup or script, even by mistake. */
const PAGE_POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
  "frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
  "require-trusted-types-for 'script'; trusted-types 'none'";

/** A widget may run its own inline script, in an origin of its own, and can load and send nothing. */
const WIDGET_POLICY =
  "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; " +
  "img-src data:; font-src data:; media-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'";

export const CONSOLE_FILES = {
  "/": ["index.html", "text/html", PAGE_POLICY],
  "/console/main.js": ["main.js", "text/javascript", PAGE_POLICY],
  "/console/main.css": ["main.css", "text/css", PAGE_POLICY],
  "/console/icon.svg": ["icon.svg", "image/svg+xml", PAGE_POLICY],
  "/console/widget.html": ["widget.html", "text/html", WIDGET_POLICY],
} as const;

/** Three levels up is the package's root, from the source and from the build alike. */
const FOLDER = new URL("../../../dist/console/", import.meta.url);

export async function sendConsoleFile(
  [name, type, policy]: (typeof CONSOLE_FILES)[keyof typeof CONSOLE_FILES],
  incoming: IncomingMessage,
  outgoing: ServerResponse,
): Promise<void> {
  const body = await readFile(new URL(name, FOLDER));
  const etag = `"${createHash("sha256").update(body).digest("base64url")}"`;
  outgoing.writeHead(incoming.headers["if-none-match"] === etag ? 304 : 200, {
    etag,
    "content-type": `${type}; charset=utf-8`,
    "content-security-policy": policy,
    "cache-control": "no-cache",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
  });
  outgoing.end(body);
}
