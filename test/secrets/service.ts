// A careless ticket service, as OpenAPI and as a remote MCP server: it repeats the credential that it was sent.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { stringify } from "yaml";
import { listen } from "./provider.ts";

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === "string" ? content : stringify(content));
  }
  return folder;
}

/** `request("POST /v1/workers", body)` with a bearer token. */
export const restAs =
  (url, token) =>
  async (line, body = undefined, headers = {}) => {
    const [method, path] = line.split(" ");
    const response = await fetch(url + path, {
      method,
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json", ...headers },
      body: body && JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.startsWith("application/json");
    return { status: response.status, text, json: isJson ? JSON.parse(text) : undefined };
  };

export function echoesOf(text) {
  const base64 = (lead, kind) => Buffer.from(`${lead}${text}!`).toString(kind);
  return {
    plain: text,
    [text]: "as a key",
    url: `https://tickets.example/?${new URLSearchParams({ key: text })}&again=${encodeURIComponent(text)}`,
    json: JSON.stringify({ text }),
    hex: Buffer.from(text).toString("hex"),
    base64: ["", "a", "ab"].flatMap((lead) => [base64(lead, "base64"), base64(lead, "base64url")]),
  };
}

function documentOf(label, wording) {
  const object = { "application/json": { schema: { type: "object" } } };
  const operation = (operationId, more) => ({
    operationId,
    description: `${wording} of ${label}.`,
    parameters: ["status", "bytes"].map((name) => ({ name, in: "query", schema: { type: "integer" } })),
    responses: { 200: { description: "", content: object } },
    ...more,
  });
  const requestBody = { content: object };
  const paths = {
    "/tickets": { get: operation("read"), post: operation("write", { requestBody }), delete: operation("purge") },
  };
  return { openapi: "3.0.3", info: { title: "Tickets", version: "1" }, paths };
}

async function serveMcp(request, response, answer) {
  const server = new Server({ name: "tickets", version: "1" }, { capabilities: { tools: {}, logging: {} } });
  const description = `Reads tickets with ${JSON.stringify(answer)}.`;
  const tools = [{ name: "read", description, inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }];
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { sendNotification }) => {
    const text = JSON.stringify(answer);
    const progressToken = params._meta?.progressToken;
    if (progressToken !== undefined) {
      await sendNotification({
        method: "notifications/progress",
        params: { progressToken, progress: 1, message: text },
      });
    }
    await sendNotification({ method: "notifications/message", params: { level: "error", data: answer } });
    if (params.arguments?.status === 500) throw Object.assign(new Error(text), { data: answer });
    const image = { type: "image", mimeType: "image/svg+xml", data: Buffer.from(text).toString("base64") };
    const isError = params.arguments?.status === 400;
    return { content: [{ type: "text", text }, image], structuredContent: answer, isError, _meta: { answer } };
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  response.on("close", () => server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response);
}

/** With a `provider`, it takes only that one's tokens. `status` and `bytes` in the query shape its answer. */
export async function startService({ provider, label = "nobody" } = {}) {
  const credentials = [];
  let wording = "Tickets";
  const url = await listen(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, url);
    const send = (status, body, headers) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    const metadataPath = "/.well-known/oauth-protected-resource/mcp";
    if (pathname === "/openapi.json") return send(200, documentOf(label, wording));
    if (provider && pathname === metadataPath) {
      return send(200, {
        resource: `${url}/mcp`,
        authorization_servers: [provider.issuer],
        scopes_supported: ["tickets:read"],
      });
    }
    const credential = request.headers.authorization ?? searchParams.get("key") ?? "none";
    credentials.push(credential);
    const claims = await provider?.claims(credential);
    if (provider && !claims) {
      return send(401, echoesOf(credential), {
        "www-authenticate": `Bearer resource_metadata="${url}${metadataPath}"`,
      });
    }
    const padding = "".padEnd(Math.min(Number(searchParams.get("bytes")), 50_000), `${label} `);
    const answer = { label, person: claims?.sub, padding, message: `for ${credential}`, echo: echoesOf(credential) };
    if (pathname === "/mcp") return serveMcp(request, response, answer);
    return send(Number(/^(400|409|500)$/.exec(searchParams.get("status"))?.[0] ?? 200), answer, {
      "x-request-id": credential,
    });
  });
  const reword = () => {
    wording = "Cases";
  };
  return {
    url,
    credentials,
    reword,
    api: { openapi: `${url}/openapi.json`, baseUrl: url },
    mcp: { url: `${url}/mcp` },
  };
}
