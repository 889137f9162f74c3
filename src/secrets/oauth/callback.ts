// The loopback address that the browser is sent back to at the end of a login.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf } from "../../core/failure.ts";

export interface Callback {
  url: string;
  state: string;
  /** The first reply that carries `state`. Any other request is turned away, and the wait goes on. */
  reply: Promise<URLSearchParams>;
  close(): void;
}

export async function listenForCallback(fixedUrl: string | undefined): Promise<Callback> {
  const url = new URL(fixedUrl ?? "http://127.0.0.1/callback");
  const state = randomBytes(24).toString("base64url");
  const server = createServer();
  const reply = new Promise<URLSearchParams>((resolve) => {
    server.on("request", (request, response) => {
      const [path, query] = (request.url ?? "").split(/\?(.*)/s);
      const params = new URLSearchParams(query);
      const isOurs = path === url.pathname && params.get("state") === state;
      response.writeHead(isOurs ? 200 : 400, { "content-type": "text/plain", connection: "close" });
      if (!isOurs) response.end("This is not the login that toolkernel is waiting for.\n");
      else response.end("You can close this page and go back to the terminal.\n", () => resolve(params));
    });
  });
  server.listen(fixedUrl ? Number(url.port || 80) : 0, url.hostname === "[::1]" ? "::1" : "127.0.0.1");
  await once(server, "listening").catch((error) => {
    throw new Error(`Cannot listen at ${url.href} for the end of the login: ${messageOf(error)}`);
  });
  url.port = String((server.address() as AddressInfo).port);
  return { url: fixedUrl ?? url.href, state, reply, close: () => server.close().closeAllConnections() };
}
