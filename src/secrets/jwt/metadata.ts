// What tells an MCP client where to get a token (RFC 9728). Whoever asks has none yet, so the host that they asked
// decides which Space answers, and no Space's provider is shown at another's address.

import type { JsonObject } from "../../core/json.ts";
import type { JwtSettings } from "./settings.ts";

export const METADATA_PATH = "/.well-known/oauth-protected-resource";

/** The gateway's public MCP address, where the settings give it. */
export const publicUrl = (jwt: JwtSettings | undefined) =>
  jwt?.resource ?? (jwt && /^https?:\/\//.test(jwt.audience) && URL.canParse(jwt.audience) ? jwt.audience : undefined);

/**
 * The document to serve at `METADATA_PATH`, and the WWW-Authenticate header for a 401. `spaces` holds each Space's
 * settings, the root's first; `host` is the request's Host header. Undefined where no JWTs are taken.
 */
export function protectedResource(
  spaces: readonly (JwtSettings | undefined)[],
  host: string,
): { metadata: JsonObject; challenge: string } | undefined {
  const isAtHost = (jwt: JwtSettings | undefined) => URL.parse(publicUrl(jwt) ?? "")?.host === host.toLowerCase();
  const jwt = spaces.find(isAtHost) ?? spaces[0];
  const resource = publicUrl(jwt) ?? `http://${host}/mcp`;
  const url = URL.parse(resource);
  if (!jwt || !url) return undefined;
  const scoped = jwt.scopes.length > 0;
  const place = url.origin + METADATA_PATH + url.pathname.replace(/\/$/, "");
  return {
    metadata: {
      resource,
      resource_name: "toolkernel",
      authorization_servers: [jwt.issuer],
      bearer_methods_supported: ["header"],
      ...(scoped && { scopes_supported: jwt.scopes }),
    },
    challenge: `Bearer resource_metadata="${place}"${scoped ? `, scope="${jwt.scopes.join(" ")}"` : ""}`,
  };
}
