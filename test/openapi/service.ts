// A scripted HTTP service on loopback, and a kernel in front of it.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { createKernel } from "../../src/app/kernel.ts";
import { scratch } from "../support/paths.ts";

/** `answer(request)` gives `{ status, headers, json | body }`, or nothing to leave the request unanswered. */
export async function serve(answer = (_request) => ({ json: {} })) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { method, url, headers, socket } = incoming;
    const bytes = await buffer(incoming);
    const request = { method, url, headers, socket, bytes, text: bytes.toString() };
    requests.push(request);
    const reply = await answer(request);
    if (!reply) return;
    const type = "json" in reply && { "content-type": "application/json" };
    response.writeHead(reply.status ?? 200, { ...type, ...reply.headers });
    response.end(type ? JSON.stringify(reply.json) : reply.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

export const documentOf = (paths, more = {}) => ({
  openapi: "3.0.3",
  info: { title: "Test", version: "1" },
  paths,
  ...more,
});
export const json = (schema) => ({ content: { "application/json": { schema } } });
export const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
export const text = { type: "string" };

/** A kernel whose one source, `api`, has these settings, and whose agent may call all of it. */
export async function open(source, { folder = scratch(), ...config } = {}) {
  const logs = [];
  const agents = { tester: { allow: ["*"], confirm: "never" } };
  const log = (line) => logs.push(line);
  const kernel = await createKernel({ sources: { api: source }, agents, ...config }, { folder, log, startMs: 120_000 });
  onTestFinished(() => kernel.close());
  const agent = kernel.agent("tester");
  return {
    kernel,
    agent,
    logs,
    call: (name, input = {}, options = {}) => agent.call(`api_${name}`, input, options),
    contract: (name) => kernel.catalog.get(`api_${name}`).contract,
    names: () => kernel.catalog.all().flatMap(({ source, tool }) => (source === "api" ? tool : [])),
    status: () => kernel.sources().find(({ name }) => name === "api"),
  };
}

/** Serves `answer`, and opens `document` with that server as its base URL. */
export async function connect(document, { answer, source, ...config } = {}) {
  const folder = scratch();
  const service = await serve(answer);
  writeFileSync(join(folder, "api.json"), JSON.stringify(document));
  const opened = await open({ openapi: "api.json", baseUrl: service.url, ...source }, { folder, ...config });
  return { ...opened, service, requests: service.requests, last: () => service.requests.at(-1) };
}
