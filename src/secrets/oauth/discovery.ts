// Where a service's authorization server is: from the settings, from the service's own description, or by the
// discovery that MCP describes. The MCP SDK is heavy, so it is loaded only for that last case.

import type { AuthorizationServerMetadata } from "@modelcontextprotocol/client";
import type { OAuthSettings, Service } from "../../core/connection.ts";
import { Failure, unusable } from "../../core/failure.ts";
import { fetchOut } from "../../network/proxy.ts";
import { unreachable } from "./exchange.ts";
import type { Demand, TokenEndpoint } from "./grants.ts";

export interface AuthorizationServer {
  issuer?: string | undefined;
  metadata?: AuthorizationServerMetadata | undefined;
  endpoint: TokenEndpoint;
  authorizationUrl: string | undefined;
  /** The scopes that the service says it has. */
  scope?: string | undefined;
}

/** `fetch` for the MCP SDK's OAuth functions, which have no deadline of their own. */
export const fetchUntil = (signal: AbortSignal) => (url: string | URL, init?: RequestInit) =>
  fetchOut(url, { ...init, signal });

/** An address that was not written in the config must be https, unless the one that led to it was not. */
function secure(url: string, from: string): string {
  const { protocol } = new URL(url);
  if (protocol === "https:" || (protocol === "http:" && new URL(from).protocol === "http:")) return url;
  throw unusable(`The OAuth address ${url} is not https. If it is right, set it under auth.`);
}

async function discover(settings: OAuthSettings, service: Service, demand: Demand, signal: AbortSignal) {
  const sdk = await import("@modelcontextprotocol/client");
  const from = settings.issuer ?? service.url;
  const fetchFn = (url: string | URL, init?: RequestInit) => fetchUntil(signal)(secure(String(url), from), init);
  const where = { resourceMetadataUrl: demand.resourceMetadata };
  // Servers of the first MCP revisions publish no resource metadata, and are their own authorization server.
  const resource = service.discover
    ? await sdk.discoverOAuthProtectedResourceMetadata(service.url, where, fetchUntil(signal)).catch((error) => {
        if (error instanceof TypeError || signal.aborted || /^HTTP 5/.test(error.message)) throw error;
      })
    : undefined;
  if (
    resource &&
    !sdk.checkResourceAllowed({ requestedResource: service.url, configuredResource: resource.resource })
  ) {
    throw unusable(`The service's OAuth metadata describes another resource, ${resource.resource}.`);
  }
  const issuer = settings.issuer ?? resource?.authorization_servers?.[0] ?? new URL(service.url).origin;
  const metadata = await sdk.discoverAuthorizationServerMetadata(issuer, { fetchFn });
  if (!metadata && (settings.issuer || resource))
    throw unusable(`${issuer} publishes no OAuth metadata. Set auth.tokenUrl.`);
  return {
    issuer,
    metadata,
    endpoint: {
      url: secure(metadata?.token_endpoint ?? new URL("/token", issuer).href, from),
      methods: metadata?.token_endpoint_auth_methods_supported,
      resource:
        resource?.resource ?? (service.discover && sdk.resourceUrlFromServerUrl(service.url).href.split("?")[0]),
    },
    authorizationUrl: secure(metadata?.authorization_endpoint ?? new URL("/authorize", issuer).href, from),
    scope: resource?.scopes_supported?.join(" "),
  };
}

export async function findServer(
  settings: OAuthSettings,
  service: Service,
  demand: Demand,
  signal: AbortSignal,
): Promise<AuthorizationServer> {
  const described = (url: string | undefined) => url && secure(new URL(url, service.url).href, service.url);
  const params = settings.params ?? {};
  if (settings.tokenUrl || !(settings.issuer || service.discover)) {
    const url = settings.tokenUrl ?? described(service.oauth?.tokenUrl);
    if (!url) throw unusable("The service does not say where its tokens come from. Set auth.issuer or auth.tokenUrl.");
    const resource = params.resource ?? (service.discover && service.url.replace(/[?#].*/, ""));
    const authorizationUrl =
      settings.authorizationUrl ??
      (settings.oauth === "authorization_code" ? described(service.oauth?.authorizationUrl) : undefined);
    return { endpoint: { url, resource }, authorizationUrl };
  }
  const server = await discover(settings, service, demand, signal).catch((thrown) => {
    throw thrown instanceof Failure ? thrown : unreachable(settings.issuer ?? service.url, thrown);
  });
  return {
    ...server,
    endpoint: { ...server.endpoint, resource: params.resource ?? server.endpoint.resource },
    authorizationUrl: settings.authorizationUrl ?? server.authorizationUrl,
  };
}
