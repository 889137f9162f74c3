// A real authorization server (oidc-provider) on loopback, a service that trusts it, and a person with a browser.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { jwtVerify, SignJWT } from "jose";
import Provider from "oidc-provider";
import { onTestFinished, vi } from "vitest";

export const MACHINE = { clientId: "machine", clientSecret: "m4chine+secret/with:odd%5f0c7a91d3e6b248" };
export const APP = { clientId: "app", clientSecret: "app-secret-7c1d9e", redirectUrl: "http://127.0.0.1/callback" };
const SCOPES = "tickets:read tickets:write";

const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

export async function listen(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Refresh tokens rotate, and one that is used twice revokes its grant. */
export async function startProvider({ audience = "https://tickets.example", seconds = 3600 } = {}) {
  const state = { requests: [], issued: [], down: false, seconds, gate: undefined };
  let handle;
  const issuer = await listen(async (request, response) => {
    if (state.down) return response.writeHead(503).end();
    if (request.url === "/token") await state.gate?.();
    handle(request, response);
  });
  const grantless = { redirect_uris: [], response_types: [], grant_types: ["client_credentials"] };
  // It warns that its memory store and its login pages are for development.
  const quiet = vi.spyOn(console, "warn").mockImplementation(() => {});
  const provider = new Provider(issuer, {
    clients: [
      { client_id: MACHINE.clientId, client_secret: MACHINE.clientSecret, ...grantless },
      { client_id: "robot", client_secret: "robot-secret", ...grantless },
      {
        client_id: APP.clientId,
        client_secret: APP.clientSecret,
        application_type: "native",
        redirect_uris: [APP.redirectUrl],
        grant_types: ["authorization_code", "refresh_token"],
      },
    ],
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    cookies: { keys: [randomUUID()] },
    scopes: ["offline_access", ...SCOPES.split(" ")],
    ttl: {
      AccessToken: () => state.seconds,
      ClientCredentials: 3600,
      RefreshToken: 86_400,
      Grant: 86_400,
      Interaction: 600,
      Session: 600,
    },
    pkce: { required: () => true },
    rotateRefreshToken: true,
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    features: {
      clientCredentials: { enabled: true },
      registration: { enabled: true },
      resourceIndicators: {
        defaultResource: () => audience,
        useGrantedResource: () => true,
        getResourceServerInfo: (_context, resource) => ({
          scope: SCOPES,
          audience: resource,
          accessTokenFormat: "jwt",
        }),
      },
    },
  });
  quiet.mockRestore();
  provider.use(async (context, next) => {
    await next();
    if (context.path !== "/token") return;
    state.requests.push({ ...context.oidc.body, status: context.status });
    state.issued.push(...[context.body.access_token, context.body.refresh_token].filter(Boolean));
  });
  handle = provider.callback();
  return Object.assign(state, {
    issuer,
    count: (type) => state.requests.filter((request) => request.grant_type === type).length,
    /** The claims of the token in an Authorization header; undefined when the provider did not sign it. */
    claims: (header = "") =>
      jwtVerify(header.slice(7), publicKey, { issuer }).then(
        ({ payload }) => payload,
        () => undefined,
      ),
    sign: (claims) =>
      new SignJWT({ iss: issuer, aud: audience, ...claims })
        .setProtectedHeader({ alg: "RS256" })
        .setExpirationTime("1h")
        .sign(privateKey),
    withdraw: async () => {
      for (const token of state.issued) await (await provider.RefreshToken.find(token))?.destroy();
    },
  });
}

/** Follows a login address through the provider's own pages, and gives the address that it ends at. */
export async function consent(start, person) {
  const cookies = new Map();
  let url = new URL(start);
  let body;
  for (let hops = 0; hops < 12; hops++) {
    if (url.origin !== new URL(start).origin) return url;
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    const page = await response.text();
    const prompt = /name="prompt" value="(\w+)"/.exec(page)?.[1];
    if (!prompt && !response.headers.has("location")) throw new Error(`The provider showed: ${page}`);
    body = prompt && person ? new URLSearchParams({ prompt, login: person, password: "any" }) : undefined;
    url = new URL(response.headers.get("location") ?? (person ? url : `${url}/abort`), url);
  }
  throw new Error("The login went round in circles");
}

/** With no name, the person declines. */
export const browserOf = (person) => async (url) => fetch(await consent(url, person));
