// The authorization code flow with PKCE. It needs a person and a browser, so it never starts inside a call.

import { hash, randomBytes } from "node:crypto";
import { registerClient, validateAuthorizationResponseIssuer } from "@modelcontextprotocol/client";
import { messageOf } from "../../core/failure.ts";
import type { Account } from "./account.ts";
import { listenForCallback } from "./callback.ts";
import { type AuthorizationServer, fetchUntil } from "./discovery.ts";
import { type Client, joinScopes, RENEWAL_MS } from "./grants.ts";

export interface LoginOptions {
  /** The agent whose own credential this is. Without it, the source's. */
  agent?: string | undefined;
  /** Sends the person to `url`. Their browser comes back to `redirectUrl`, on this machine. */
  visit(url: string, redirectUrl: string): unknown;
  /** By default, the login is given up after ten minutes. */
  signal?: AbortSignal;
}

const PATIENCE_MS = 600_000;

/** A registration is made anew at each login, so that it is never shown to a server other than the one that made it. */
async function clientFor(account: Account, server: AuthorizationServer, redirectUrl: string): Promise<Client> {
  const configured = account.client();
  if (configured) return configured;
  const { issuer, metadata, scope } = server;
  const { clientMetadataUrl } = account.settings;
  if (clientMetadataUrl && metadata?.client_id_metadata_document_supported) return { id: clientMetadataUrl };
  const remedy = `Register a client with it, and set auth.clientId and auth.redirectUrl.`;
  if (!issuer || (metadata && !metadata.registration_endpoint)) {
    throw new Error(`The authorization server does not register clients by itself. ${remedy}`);
  }
  const ways = ["none", "client_secret_basic", "client_secret_post"];
  const clientMetadata = {
    client_name: "toolkernel",
    application_type: "native",
    redirect_uris: [redirectUrl],
    response_types: ["code"],
    grant_types: ["authorization_code", "refresh_token"].filter(
      (type) => metadata?.grant_types_supported?.includes(type) ?? true,
    ),
    token_endpoint_auth_method: ways.find((way) => server.endpoint.methods?.includes(way) ?? true),
  };
  const fetchFn = fetchUntil(AbortSignal.timeout(RENEWAL_MS));
  const made = await registerClient(issuer, { metadata, clientMetadata, fetchFn, ...(scope && { scope }) }).catch(
    (error) => {
      throw new Error(`${issuer} did not register a client (${messageOf(error)}). ${remedy}`);
    },
  );
  return { id: made.client_id, secret: made.client_secret, method: made.token_endpoint_auth_method };
}

function codeFrom(reply: URLSearchParams, { metadata }: AuthorizationServer): string {
  validateAuthorizationResponseIssuer({
    iss: reply.get("iss") ?? undefined,
    expectedIssuer: metadata?.issuer,
    issParameterSupported: metadata?.authorization_response_iss_parameter_supported === true,
  });
  const code = reply.get("code");
  if (code) return code;
  const why = [reply.get("error") ?? "no code came back", reply.get("error_description")].filter(Boolean);
  throw new Error(`The login was refused (${why.join(": ")}).`);
}

export async function logIn(account: Account, { visit, signal = AbortSignal.timeout(PATIENCE_MS) }: LoginOptions) {
  const found = await account.server(AbortSignal.timeout(RENEWAL_MS));
  const { metadata, endpoint, authorizationUrl } = found;
  if (!authorizationUrl)
    throw new Error("The service does not say where people log in. Set auth.issuer or auth.authorizationUrl.");
  if (metadata?.code_challenge_methods_supported?.includes("S256") === false) {
    throw new Error("The authorization server does not support PKCE with S256, which a login needs.");
  }
  // Asked for alone, offline access would take the place of the server's default scopes.
  const offline = found.scope && metadata?.scopes_supported?.includes("offline_access") ? "offline_access" : undefined;
  const server = { ...found, scope: joinScopes(found.scope, offline) };
  const callback = await listenForCallback(account.settings.redirectUrl);
  try {
    const client = await clientFor(account, server, callback.url);
    const verifier = randomBytes(32).toString("base64url");
    const url = new URL(authorizationUrl);
    const query = {
      // OpenID Connect gives a refresh token only with fresh consent.
      prompt: server.scope?.split(" ").includes("offline_access") ? "consent" : undefined,
      ...account.params(),
      response_type: "code",
      client_id: client.id,
      redirect_uri: callback.url,
      state: callback.state,
      code_challenge: hash("sha256", verifier, "base64url"),
      code_challenge_method: "S256",
      scope: server.scope,
      resource: endpoint.resource,
    };
    for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value);
    const reply = await new Promise<URLSearchParams>((resolve, reject) => {
      const giveUp = () => reject(new Error("The login was not finished."));
      if (signal.aborted) return giveUp();
      signal.addEventListener("abort", giveUp);
      callback.reply.then(resolve);
      Promise.resolve(visit(url.href, callback.url)).catch(reject);
    });
    const params = {
      grant_type: "authorization_code",
      code: codeFrom(reply, server),
      code_verifier: verifier,
      redirect_uri: callback.url,
    };
    const grant = await account.obtain({ endpoint, client, params, signal: AbortSignal.timeout(RENEWAL_MS) });
    const tokens = grant.tokens && { ...grant.tokens, scope: grant.tokens.scope ?? server.scope };
    await account.grants.logIn(account.id, { ...grant, tokens });
    return {
      scopes: tokens?.scope?.split(" ") ?? [],
      expiresAt: tokens?.expiresAt,
      renews: tokens?.refresh !== undefined,
    };
  } finally {
    callback.close();
  }
}
