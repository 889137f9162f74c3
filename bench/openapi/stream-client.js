// A client for an MCP server that answers each call with 202, and sends the result on the session's event stream.

import { once } from "node:events";
import { get } from "node:http";
import { createInterface } from "node:readline";
import { httpClient } from "../harness/http.js";
import { ERAS } from "../harness/mcp-client.js";

export async function streamClient({ port }) {
  const http = httpClient(port);
  const waiting = new Map();
  let headers = "Accept: application/json, text/event-stream\r\n";
  let lastId = 0;
  const post = (message) => http.post("/mcp", headers, JSON.stringify({ jsonrpc: "2.0", ...message }));

  const params = { protocolVersion: ERAS[0], capabilities: {}, clientInfo: { name: "bench", version: "1" } };
  const [, session] = /^mcp-session-id: (\S+)/im.exec((await post({ id: 0, method: "initialize", params })).head);
  headers += `Mcp-Session-Id: ${session}\r\n`;
  await post({ method: "notifications/initialized" });
  const listening = get(`http://127.0.0.1:${port}/mcp`, {
    headers: { accept: "text/event-stream", "mcp-session-id": session },
  });
  // The stream ends when the server is stopped. Its headers come only with its first event.
  listening.on("error", () => {});
  listening.on("response", (stream) => {
    createInterface(stream)
      .on("error", () => {})
      .on("line", (line) => {
        if (!line.startsWith("data: {")) return;
        const { id, result } = JSON.parse(line.slice(6));
        waiting.get(id)?.(result);
        waiting.delete(id);
      });
  });
  await once(listening, "finish");

  async function call(name, input) {
    const id = ++lastId;
    const result = new Promise((resolve) => waiting.set(id, resolve));
    await post({ id, method: "tools/call", params: { name, arguments: input } });
    return result;
  }

  return { call, close: http.close };
}
