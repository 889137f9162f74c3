// Keeps web pages away from a server on the user's own machine or network. A page on another site gives itself away
// by its Origin, and one that has pointed its own name at this address (DNS rebinding) by its Host.

import { isIP } from "node:net";
import type { Kernel } from "../../app/types.ts";
import { matches } from "../../core/names.ts";
import { publicUrl } from "../../secrets/jwt/metadata.ts";
import { jwtSettingsOf } from "./bearer.ts";

const HOST = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/;

function publicUrls(kernel: Kernel): URL[] {
  const given = [kernel.config.http.publicUrl, ...jwtSettingsOf(kernel).map(publicUrl)];
  return given.flatMap((url) => (url && URL.canParse(url) ? [new URL(url)] : []));
}

/** Why a request with this Host header is refused, if it is. */
export function refuseHost(kernel: Kernel, boundHost: string, header = ""): string | undefined {
  const [, address, name = address ?? ""] = HOST.exec(header.toLowerCase()) ?? [];
  // An address cannot be rebound: only a name can.
  if (name === "localhost" || isIP(name)) return undefined;
  const fits = (pattern: string) => name !== "" && matches(pattern.toLowerCase(), name.replace(/\.$/, ""));
  if (fits(boundHost) || kernel.config.http.allowedHosts.some(fits)) return undefined;
  if (publicUrls(kernel).some((url) => fits(url.hostname))) return undefined;
  return `This server does not answer as ${JSON.stringify(name || header)}. If it should, add the name to http.allowedHosts.`;
}

/** Why a request with this Origin header is refused, if it is. */
export function refuseOrigin(kernel: Kernel, header: string, host = ""): string | undefined {
  const origin = header.toLowerCase();
  if (origin === `http://${host.toLowerCase()}` || origin === `https://${host.toLowerCase()}`) return undefined;
  const allowed = [...kernel.config.http.allowedOrigins, ...publicUrls(kernel).map((url) => url.origin)];
  if (allowed.some((pattern) => matches(pattern.toLowerCase().replace(/\/$/, ""), origin))) return undefined;
  return `Pages from ${JSON.stringify(header)} may not call this server. If they should, add it to http.allowedOrigins.`;
}
