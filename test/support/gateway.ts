// A gateway in this process, and the official clients to talk to it.

import { request } from "node:http";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { onTestFinished } from "vitest";
import { createKernel } from "../../src/app/kernel.ts";
import { serveHttp } from "../../src/faces/server.ts";
import { root, scratch } from "./paths.ts";

export const TOKEN = "token-of-the-main-agent";
export const OTHER_TOKEN = "token-of-the-other-agent";
export const MODERN = "2026-07-28";

/** A source that runs the conformance fixture, and speaks to it in one revision. */
export const fixtureServer = (protocol = MODERN) => ({
  command: process.execPath,
  args: [join(root, "test/fixtures/conformance-server.js")],
  protocol,
  relay: ["elicitation", "sampling", "logging", "roots"],
});

/** Has the agents `main`, with `agent` laid over it, and `other`; both may call everything. Stops with the test. */
export async function startGateway({ agent, ...config } = {}, { folder = scratch(), ...http } = {}) {
  const grants = { allow: ["*"], confirm: "never" };
  const agents = { main: { token: TOKEN, ...grants, ...agent }, other: { token: OTHER_TOKEN, ...grants } };
  const kernel = await createKernel({ agents, ...config }, { folder, log() {}, startMs: 60_000 });
  const server = await serveHttp(kernel, http);
  const stop = () => server.close().then(() => kernel.close());
  onTestFinished(stop);
  return { kernel, server, stop, folder, url: `${server.url}/mcp` };
}

const info = { name: "test", version: "1" };

/** The official TypeScript clients, each in an era that it speaks. */
export const CLIENTS = ["v1", "v2 in 2025", "v2 in 2026"];

/** `elicit`, if given, answers forms. The client gets `call(name, input, _meta, requestOptions)`. */
export async function connect(url, kind, { token = TOKEN, elicit, capabilities: more, transport } = {}) {
  const capabilities = { ...(elicit && { elicitation: {} }), ...more };
  const http = { requestInit: { headers: { authorization: `Bearer ${token}` } } };
  const v1 = kind === "v1";
  const versionNegotiation = { mode: kind === "v2 in 2026" ? { pin: MODERN } : "legacy" };
  const client = v1 ? new ClientV1(info, { capabilities }) : new Client(info, { capabilities, versionNegotiation });
  if (elicit) client.setRequestHandler(v1 ? ElicitRequestSchema : "elicitation/create", ({ params }) => elicit(params));
  await client.connect(transport ?? new (v1 ? TransportV1 : StreamableHTTPClientTransport)(new URL(url), http));
  onTestFinished(() => client.close());
  client.call = (name, input = {}, _meta = undefined, options = undefined) =>
    client.callTool({ name, arguments: input, _meta }, ...(v1 ? [undefined, options] : [options]));
  return client;
}

export const outcomeOf = (result) => result._meta["toolkernel/outcome"];
export const textOf = (result) => result.content.map((block) => block.text).join("\n");

/** One HTTP request, with any header. Resolves to `{ status, headers, text, json }`; `json` is the last message. */
export function send(url, { method = "POST", headers, body, signal } = {}) {
  const all = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json", ...headers };
  const given = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { method, headers: given, signal }, async (incoming) => {
      const text = Buffer.concat(await incoming.toArray().catch(() => [])).toString();
      const last = text.split("\ndata: ").at(-1);
      const json = /^[{[]/.test(last) ? JSON.parse(last) : undefined;
      resolve({ status: incoming.statusCode, headers: incoming.headers, text, json });
    });
    outgoing.on("error", reject).end(typeof body === "object" && !Buffer.isBuffer(body) ? JSON.stringify(body) : body);
  });
}

/** One 2026 request, with the headers that it needs. */
export function sendModern(url, method, params = {}, { capabilities = {}, headers, signal } = {}) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": capabilities,
    ...params._meta,
  };
  const name = params.name ?? params.uri ?? params.taskId;
  return send(url, {
    headers: { "mcp-protocol-version": MODERN, "mcp-method": method, "mcp-name": name, ...headers },
    body: { jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } },
    signal,
  });
}

/** Begins a 2025 session. `post` sends a request in it. */
export async function openSession(url, { version = "2025-11-25", capabilities = {} } = {}) {
  const params = { protocolVersion: version, capabilities, clientInfo: info };
  const opened = await send(url, { body: { jsonrpc: "2.0", id: 0, method: "initialize", params } });
  const headers = { "mcp-session-id": opened.headers["mcp-session-id"] };
  let id = 0;
  const post = (method, params, more) =>
    send(url, {
      ...more,
      headers: { ...headers, ...more?.headers },
      body: { jsonrpc: "2.0", id: ++id, method, params },
    });
  return { headers, post, result: opened.json.result };
}
