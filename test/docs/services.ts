// What stands on loopback for each address in the manual, until the running test ends.

import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { expect, onTestFinished } from "vitest";
import { listen, startProvider } from "../secrets/provider.ts";
import { startService } from "../secrets/service.ts";
import { toyEndpoint } from "../support/embedders.ts";
import { startModel } from "../support/model-server.ts";
import { freePort } from "../support/postgres.js";
import { listen as serve } from "../support/servers.ts";
import { crmServer } from "./folder/server.js";

/** The value of every secret, which the CRM and the billing service ask for. */
export const CREDENTIAL = "credential-7c1d9e4b20";

const guarded = (handle) => (request, response) =>
  request.headers.authorization === `Bearer ${CREDENTIAL}` ? handle(request, response) : response.writeHead(401).end();

function billing(state) {
  const invoice = { id: "in_1", amount: 40 };
  const send = (response, body, status = 200) =>
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  const api = guarded(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://billing");
    const route = `${request.method} ${pathname}`;
    if (route === "GET /v1/invoices") return send(response, { invoices: [invoice] });
    if (route === "GET /v1/invoices/in_1") return send(response, invoice);
    const asked = ({ requestId }) => requestId === searchParams.get("requestId");
    if (route === "GET /v1/refunds") return send(response, { refunds: state.refunds.filter(asked) });
    if (route !== "POST /v1/refunds") return send(response, { message: `No ${route}` }, 404);
    const refund = JSON.parse(await text(request));
    if (state.refundStatus === 422) return send(response, { message: "The invoice is not paid." }, 422);
    state.refunds.push({ ...refund, id: `re_${state.refunds.length + 1}` });
    return send(response, state.refunds.at(-1), state.refundStatus);
  });
  return (request, response) => {
    if (request.url !== "/token") return api(request, response);
    const known = request.headers.authorization === `Basic ${btoa(`gateway:${CREDENTIAL}`)}`;
    return send(response, { access_token: CREDENTIAL, token_type: "Bearer", expires_in: 3600 }, known ? 200 : 401);
  };
}

/** Asked anything, the model refunds the invoice, and then says so. */
function refundingModel({ request, last }) {
  if (last) return "It is refunded.";
  const { name } = request.tools.map((tool) => tool.function ?? tool).find((tool) => /refund$/i.test(tool.name));
  return [[name, { body: { invoiceId: "in_1", amount: 40 } }]];
}

/** `localise` gives a text with the manual's addresses replaced. Any request for another host fails the test. */
export async function startServices() {
  const state = { refunds: [], refundStatus: 200, crm: {}, posts: [], port: await freePort() };
  const provider = await startProvider({ audience: "https://tools.example.com/mcp" });
  const [model, embedder] = [await startModel(refundingModel), await toyEndpoint()];
  const inbox = await listen(async (request, response) => {
    state.posts.push(`${request.url} ${await text(request)}`);
    response.end();
  });
  const addresses = {
    "https://billing.example": await listen(billing(state)),
    "https://crm.example": await listen(guarded(toNodeHandler(createMcpHandler(() => crmServer(state.crm))))),
    "https://tracker.example": (await startService({ provider })).url,
    "https://login.example.com/": provider.issuer,
    "embedder:\n  url: http://127.0.0.1:11434/v1": `embedder:\n  url: ${embedder.settings.url}`,
    "http://127.0.0.1:11434/v1": model.url,
    "http://127.0.0.1:4318": inbox,
    "127.0.0.1:7700": `127.0.0.1:${state.port}`,
  };
  const localise = (code) => Object.entries(addresses).reduce((all, [from, to]) => all.replaceAll(from, to), code);

  const strays = [];
  const proxy = createServer((request) => request.socket.destroy(void strays.push(request.url)));
  proxy.on("connect", (request) => request.socket.destroy(void strays.push(request.url)));
  onTestFinished(() => void expect(strays, "hosts with nothing to stand for them").toEqual([]));
  return Object.assign(state, {
    provider,
    model,
    embedder,
    inbox,
    localise,
    proxy: new URL(await serve(proxy)).origin,
  });
}
