// Where a source's calls go, and which parts of a request belong to its credential.

import type { Service } from "../../core/connection.ts";
import { ConfigError } from "../../core/failure.ts";
import type { Reserved } from "./import/input.ts";
import type { Entry, Outline } from "./import/outline.ts";
import type { Server } from "./import/service.ts";
import type { OpenApiSettings } from "./settings.ts";

const credentialsOf = (settings: OpenApiSettings) => [settings, ...Object.values(settings.credentials ?? {})];
const trimmed = (url: string) => new URL(url).href.replace(/\/+$/, "");

/**
 * Whether a credential may go to a server on the document's word alone. One that is fetched can change at any
 * time, so it may name only its own origin; and a variable's default is often a stranger's host.
 */
function isVouchedFor({ url, guessed }: Server, settings: OpenApiSettings, home: URL): boolean {
  if (!credentialsOf(settings).some(({ auth, headers }) => auth ?? headers)) return true;
  const { origin, hostname } = new URL(url);
  if (settings.baseUrl && origin === new URL(settings.baseUrl).origin) return true;
  if (home.protocol !== "file:") return origin === home.origin;
  return !guessed || /^(localhost|127\.[\d.]+|\[::1\])$/.test(hostname);
}

/** Undefined when neither the settings nor the document give one. */
export function baseUrlOf({ server }: Outline, settings: OpenApiSettings, home: URL): string | undefined {
  if (settings.baseUrl || !server || isVouchedFor(server, settings, home)) return settings.baseUrl ?? server?.url;
  const message = `The document would have the credential sent to ${server.url}. Set baseUrl to that, or to the right address.`;
  throw new ConfigError([{ path: ["baseUrl"], message }]);
}

/** An operation's own server is used unless `baseUrl` has moved the service away from where the document has it. */
export function ownServerOf(
  entry: Entry,
  outline: Outline,
  settings: OpenApiSettings,
  home: URL,
): { url: string } | { reason: string } | undefined {
  const { server } = entry;
  if (!server || (settings.baseUrl && trimmed(settings.baseUrl) !== (outline.server && trimmed(outline.server.url))))
    return undefined;
  if (isVouchedFor(server, settings, home)) return server;
  return {
    reason: `${entry.method} ${entry.path} cannot be offered: it would send the credential to ${server.url}. Give it a source of its own with that baseUrl.`,
  };
}

export function serviceOf(url: string, { security }: Outline, settings: OpenApiSettings, home: URL): Service {
  const auths = credentialsOf(settings).flatMap(({ auth }) => auth ?? []);
  const key = auths.find((auth) => "apiKey" in auth);
  const apiKey = security.apiKeys.find(
    ({ name, in: place }) => (key?.name ?? name).toLowerCase() === name.toLowerCase() && (key?.in ?? place) === place,
  );
  const flow = security.oauth[auths.find((auth) => "oauth" in auth)?.oauth ?? ""] ?? Object.values(security.oauth)[0];
  const absolute = (link?: string) => {
    const full = link && URL.canParse(link, url) && new URL(link, `${trimmed(url)}/`).href;
    return full && isVouchedFor({ url: full, guessed: false }, settings, home) ? full : undefined;
  };
  return {
    url,
    apiKey,
    oauth: flow && { tokenUrl: absolute(flow.tokenUrl), authorizationUrl: absolute(flow.authorizationUrl) },
  };
}

/** The parameters that only a credential may fill: those of the document's schemes, and those that the settings give. */
export function reservedOf({ security }: Outline, settings: OpenApiSettings): Reserved {
  const reserved = security.apiKeys.map((key) => `${key.in} ${key.name}`);
  for (const { headers = {}, auth } of credentialsOf(settings)) {
    for (const [name, value] of Object.entries(headers)) {
      reserved.push(`header ${name}`);
      if (name.toLowerCase() === "cookie")
        reserved.push(...value.split(";").map((pair) => `cookie ${pair.split("=")[0]?.trim()}`));
    }
    if (auth && "apiKey" in auth && auth.name) reserved.push(`${auth.in ?? "header"} ${auth.name}`);
  }
  if (reserved.some((place) => place.startsWith("cookie "))) reserved.push("header cookie");
  return new Set(reserved.map((place) => place.toLowerCase()));
}
