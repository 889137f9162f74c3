// An HTTP service that never deduplicates, and counts its effects. A refund's `fault` says how it misbehaves.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";

const refund = {
  type: "object",
  properties: { requestId: { type: "string" }, amount: { type: "number" }, fault: { type: "string" } },
  required: ["amount"],
};
const answers = { 200: { description: "Done." } };
const document = {
  openapi: "3.0.3",
  info: { title: "Bank", version: "1" },
  paths: {
    "/refunds": {
      post: {
        operationId: "refund",
        requestBody: { required: true, content: { "application/json": { schema: refund } } },
        responses: answers,
      },
      get: {
        operationId: "findRefunds",
        parameters: [{ name: "requestId", in: "query", required: true, schema: { type: "string" } }],
        responses: answers,
      },
    },
  },
};

/** `faults` are used up first, one for each request. `onEffect` is awaited between the effect and the answer. */
export async function startBank(folder, { onEffect } = {}) {
  const bank = { effects: [], requests: [], faults: [] };
  const server = createServer(async (request, response) => {
    const reply = (status, body, headers) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    if (request.method === "GET") {
      const wanted = new URL(request.url, "http://bank").searchParams.get("requestId");
      return reply(200, { results: bank.effects.filter(({ requestId }) => requestId === wanted) });
    }
    const body = await json(request).catch(() => undefined);
    if (!body) return request.socket.destroy();
    const fault = bank.faults.shift() ?? body.fault;
    bank.requests.push({ ...body, key: request.headers["idempotency-key"] });
    if (fault === "400") return reply(400, { message: "No such invoice." });
    if (fault === "429") return reply(429, { message: "Slow down." }, { "retry-after": "60" });
    if (fault === "503 first") return reply(503, { message: "Restarting." });
    const effect = { id: `re_${bank.effects.length + 1}`, requestId: body.requestId, amount: body.amount };
    bank.effects.push(effect);
    await onEffect?.(body);
    if (fault === "hang") return undefined;
    if (fault === "reset") return request.socket.destroy();
    if (fault === "500" || fault === "409") return reply(Number(fault), { message: "Something broke." });
    return reply(200, effect);
  });
  server.keepAliveTimeout = 600_000;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const openapi = join(folder, "bank.json");
  writeFileSync(openapi, JSON.stringify(document));
  bank.source = { openapi, baseUrl: `http://127.0.0.1:${server.address().port}`, breaker: "off" };
  bank.close = () => {
    server.closeAllConnections();
    return new Promise((resolve) => server.close(resolve));
  };
  return bank;
}
