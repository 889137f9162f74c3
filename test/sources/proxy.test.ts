import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { fetchOut } from "../../src/network/proxy.ts";
import { connect, documentOf, serve } from "../openapi/service.ts";
import { withSources } from "../support/sources.ts";

const document = documentOf({ "/ping": { get: { operationId: "ping" } } });

/** The hosts below exist only at the proxy. */
function useProxy(variable, value) {
  for (const name of ["http_proxy", "https_proxy", "no_proxy"]) {
    vi.stubEnv(name, undefined);
    vi.stubEnv(name.toUpperCase(), undefined);
  }
  vi.stubEnv(variable, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test("a service, and the server that gives its token, are reached through HTTP_PROXY", async () => {
  const token = { access_token: "granted-token", token_type: "Bearer" };
  const proxy = await serve(({ url }) => ({ json: url.endsWith("/token") ? token : { pong: true } }));
  useProxy("HTTP_PROXY", new URL(proxy.url).host);
  const auth = {
    oauth: "client_credentials",
    clientId: "a",
    clientSecret: "long-enough",
    tokenUrl: "http://id.test/token",
  };
  const { call } = await connect(document, { source: { baseUrl: "http://billing.test", auth } });
  expect((await call("ping")).data).toEqual({ pong: true });
  expect(proxy.requests.map(({ url }) => url)).toEqual(["http://id.test/token", "http://billing.test/ping"]);
  expect(proxy.requests[1].headers).toMatchObject({ host: "billing.test", authorization: "Bearer granted-token" });
});

test("loopback is reached directly", async () => {
  const proxy = await serve();
  useProxy("HTTP_PROXY", proxy.url);
  const { call, service, requests } = await connect(document);
  await call("ping");
  await fetchOut(service.url);
  expect([requests.length, proxy.requests.length]).toEqual([2, 0]);
});

test("https is tunnelled through HTTPS_PROXY, and a write that the proxy turns away was never sent", async () => {
  const tunnels = new Set();
  const proxy = createServer().on("connect", ({ url }, socket) => {
    tunnels.add(url);
    socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  useProxy("HTTPS_PROXY", `http://127.0.0.1:${proxy.address().port}`);

  const paying = documentOf({ "/pay": { post: { operationId: "pay" } } });
  const { call } = await connect(paying, { source: { baseUrl: "https://billing.test" } });
  expect(await call("pay")).toMatchObject({ status: "refused", error: { message: expect.stringContaining("403") } });
  const { status } = await withSources({ crm: { url: "https://crm.test/mcp" } });
  expect(status().health.reason).toContain("403");
  expect([...tunnels]).toEqual(["billing.test:443", "crm.test:443"]);
});
