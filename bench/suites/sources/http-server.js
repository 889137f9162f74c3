// A Streamable HTTP server with one tool, which costs as little as one can. `node http-server.js PORT`

import { createServer } from "node:http";

const inputSchema = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };
const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "echo", version: "1" },
  }),
  "tools/list": () => ({ tools: [{ name: "echo", inputSchema, annotations: { readOnlyHint: true } }] }),
  "tools/call": (params) => ({ content: [{ type: "text", text: params.arguments.text }] }),
};

createServer((request, response) => {
  if (request.method !== "POST") return void response.writeHead(405).end();
  let body = "";
  request.on("data", (chunk) => {
    body += chunk;
  });
  request.on("end", () => {
    const { id, method, params } = JSON.parse(body);
    if (!results[method]) return void response.writeHead(id === undefined ? 202 : 400).end();
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ jsonrpc: "2.0", id, result: results[method](params) }));
  });
}).listen(Number(process.argv[2]), "127.0.0.1");
