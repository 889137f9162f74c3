// The way out of this machine. Node ignores HTTPS_PROXY, HTTP_PROXY and NO_PROXY, and on many company networks nothing
// else gets through. Loopback is never sent to a proxy, which would reach itself. undici is loaded only when needed.

import type { Dispatcher } from "undici";

export interface Outlet {
  dispatch: Dispatcher["dispatch"];
  destroy(): Promise<unknown>;
}

const LOOPBACK = /^(localhost|.+\.localhost|127(\.\d+){3}|\[::1\])$/;
const isLoopback = (url: string | URL) => LOOPBACK.test(new URL(url).hostname);

/** As for curl, a proxy with no scheme speaks HTTP. */
function proxyIn(variable: string): string {
  const given = (process.env[variable.toLowerCase()] || process.env[variable] || "").trim();
  const url = given === "" || given.includes("://") ? given : `http://${given}`;
  // The value may hold a password, so it is not shown.
  if (url && !URL.canParse(url)) throw new Error(`${variable} is not a URL such as http://proxy.example:3128`);
  return url;
}

function proxies() {
  const named = { httpProxy: proxyIn("HTTP_PROXY"), httpsProxy: proxyIn("HTTPS_PROXY") };
  return named.httpProxy || named.httpsProxy ? named : undefined;
}

/** Connections that have no timeouts of their own: a call's is the kernel's, and a stream may be quiet for hours. */
export async function openOutlet(): Promise<Outlet> {
  const { Agent, EnvHttpProxyAgent } = await import("undici");
  const options = { headersTimeout: 0, bodyTimeout: 0 };
  const direct = new Agent(options);
  const named = proxies();
  if (!named) return direct;
  // Proxies commonly allow a tunnel only to port 443, so plain HTTP is forwarded.
  const proxied = new EnvHttpProxyAgent({ ...options, ...named, proxyTunnel: false });
  return {
    dispatch: (request, handler) =>
      isLoopback(request.origin as string | URL)
        ? direct.dispatch(request, handler)
        : proxied.dispatch({ ...request, ...options }, handler),
    destroy: () => Promise.all([direct.destroy(), proxied.destroy()]),
  };
}

let shared: Promise<Outlet> | undefined;

/** `fetch`, through the proxy where there is one. */
export async function fetchOut(url: string | URL, init?: RequestInit): Promise<Response> {
  if (isLoopback(url) || !proxies()) return fetch(url, init);
  shared ??= openOutlet();
  return fetch(url, { ...init, dispatcher: await shared } as RequestInit);
}
