// The least that an MCP client must do, in either era, so that the server is what is measured.

import { httpClient } from "./http.js";

export const ERAS = ["2025-11-25", "2026-07-28"];
const clientInfo = { name: "bench", version: "1" };

/** The result in a reply that is JSON or an event stream. Throws when it is anything but a result for its request. */
export function resultOf({ status, body, id }) {
  const text = body.toString();
  const json = text.startsWith("{") ? text : text.slice(text.lastIndexOf("data: {") + 6);
  const message = status === 200 ? JSON.parse(json) : undefined;
  if (!message?.result || message.id !== id) throw new Error(`HTTP ${status}: ${text.slice(0, 300)}`);
  return message.result;
}

/** Connects to what a launcher gave. */
export async function mcpClient({ port, token, path = "/mcp" }, era = ERAS[0]) {
  const http = httpClient(port);
  const modern = era === ERAS[1];
  const envelope = modern && {
    "io.modelcontextprotocol/protocolVersion": era,
    "io.modelcontextprotocol/clientInfo": clientInfo,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  let headers = `Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: ${era}\r\n`;
  if (token) headers += `Authorization: Bearer ${token}\r\n`;
  let lastId = 0;

  /** Resolves to the unparsed reply, for `resultOf`. */
  async function request(method, params = {}, meta = undefined) {
    const id = ++lastId;
    const routing = modern ? `Mcp-Method: ${method}\r\n${params.name ? `Mcp-Name: ${params.name}\r\n` : ""}` : "";
    params._meta = modern && meta ? { ...envelope, ...meta } : envelope || meta;
    const reply = await http.post(path, headers + routing, JSON.stringify({ jsonrpc: "2.0", id, method, params }));
    reply.id = id;
    return reply;
  }

  if (!modern) {
    const reply = await request("initialize", { protocolVersion: era, capabilities: {}, clientInfo });
    resultOf(reply);
    const session = /^mcp-session-id: (\S+)/im.exec(reply.head)?.[1];
    if (session) headers += `Mcp-Session-Id: ${session}\r\n`;
    await http.post(path, headers, JSON.stringify({ jsonrpc: "2.0", method: "notifications/initialized" }));
  }

  /** Resolves to the tool's result, and throws when that is an error. */
  async function call(name, input, meta) {
    const result = resultOf(await request("tools/call", { name, arguments: input }, meta));
    if (result.isError) throw new Error(`${name}: ${JSON.stringify(result.content).slice(0, 300)}`);
    return result;
  }

  return { request, call, close: http.close };
}
