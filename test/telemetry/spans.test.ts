import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { expect, onTestFinished, test } from "vitest";
import { openTelemetry } from "../../src/telemetry/spans.ts";
import { serve } from "../support/command-line.ts";
import { openKernel, read, write } from "../support/kernel.ts";
import { scratch } from "../support/paths.ts";
import { listen } from "../support/servers.ts";
import { freeAddress, has, startReceiver } from "./programs.ts";

const TOKEN = "the-token-of-the-support-agent";
const [TRACE, CALLER] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];

/** `serve`, with a skill of two steps in front of a service that notes each request's trace context. */
async function gateway(env, ...args) {
  const heard = [];
  const service = await listen(
    createServer(({ headers }, response) => {
      heard.push(headers.traceparent);
      response.writeHead(200, { "content-type": "application/json" }).end('{"private":"a-private-result"}');
    }),
  );
  const cwd = scratch();
  const get = { operationId: "read", responses: { 200: { description: "ok" } } };
  writeFileSync(
    join(cwd, "api.json"),
    JSON.stringify({ openapi: "3.1.0", info: { title: "crm", version: "1" }, paths: { "/read": { get } } }),
  );
  const config = {
    sources: { crm: { openapi: "./api.json", baseUrl: new URL(service).origin } },
    skills: { twice: { description: "Reads twice.", steps: ["one", "two"].map((id) => ({ id, call: "crm_read" })) } },
    agents: { support: { token: TOKEN, allow: ["*"] } },
  };
  writeFileSync(join(cwd, "toolkernel.yaml"), JSON.stringify(config));
  const server = await serve(args, { cwd, env });
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${TOKEN}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { requestInit }));
  const result = await client.callTool({
    name: "twice",
    arguments: {},
    _meta: { traceparent: `00-${TRACE}-${CALLER}-01` },
  });
  expect(result.isError).toBeFalsy();
  await client.close();
  server.child.kill();
  const { code, stderr } = await server.ended;
  expect(code).toBe(0);
  return { heard, stderr };
}

test.runIf(has("otlp-receiver"))(
  "a real OTLP receiver gets a skill as one trace, from its caller to its tools",
  async () => {
    const receiver = await startReceiver();
    const { heard } = await gateway({ OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url, OTEL_SERVICE_NAME: "tools" });
    await expect.poll(receiver.spans).toHaveLength(3);
    const [one, two, run] = receiver.spans();
    expect(run).toMatchObject({
      name: "tools/call twice",
      kind: 2,
      traceId: TRACE,
      parentSpanId: CALLER,
      "service.name": "tools",
      "mcp.method.name": "tools/call",
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.agent.name": "support",
    });
    for (const step of [one, two])
      expect(step).toMatchObject({ name: "execute_tool crm_read", traceId: TRACE, parentSpanId: run.spanId });
    expect(heard.sort()).toEqual([one, two].map(({ spanId }) => `00-${TRACE}-${spanId}-01`).sort());
    expect(JSON.stringify(receiver.spans())).not.toContain("a-private-result");
  },
);

test("with no endpoint nothing of OpenTelemetry is loaded, and the caller's context still goes upstream", async () => {
  const hooks = join(scratch(), "hooks.mjs");
  const tell = 'if (name.startsWith("@opentelemetry")) writeSync(2, "LOADED " + name);';
  writeFileSync(
    hooks,
    `import { writeSync } from "node:fs"; export function resolve(name, more, next) { ${tell} return next(name, more); }`,
  );
  const NODE_OPTIONS = `--no-warnings --experimental-loader ${pathToFileURL(hooks)}`;
  const off = await gateway({ NODE_OPTIONS });
  expect(off.stderr).not.toContain("LOADED");
  expect(off.heard).toEqual(Array(2).fill(`00-${TRACE}-${CALLER}-01`));

  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://${await freeAddress()}`, OTEL_EXPORTER_OTLP_TIMEOUT: "500" };
  const unreachable = await gateway({ NODE_OPTIONS, ...env });
  expect(unreachable.stderr).toContain("LOADED");
  expect(unreachable.stderr).toMatch(/"level":"warn","message":"Spans: /);
});

test("without the SDK, the gateway says what to install and serves", async () => {
  const hooks = join(scratch(), "hooks.mjs");
  writeFileSync(
    hooks,
    'export const resolve = (name, more, next) => next(name.replace("sdk-trace-node", "absent"), more);',
  );
  const NODE_OPTIONS = `--no-warnings --experimental-loader ${pathToFileURL(hooks)}`;
  const { stderr } = await gateway({ NODE_OPTIONS, OTEL_EXPORTER_OTLP_ENDPOINT: `http://${await freeAddress()}` });
  expect(stderr).toContain("npm install @opentelemetry/sdk-trace-node");
});

test("--log-calls writes a line of JSON for each call, without its result", async () => {
  const { stderr } = await gateway({}, "--log-calls");
  const lines = stderr.trim().split("\n").map(JSON.parse);
  expect(
    lines
      .filter(({ message }) => message === "call")
      .map(({ operator, status }) => `${operator} ${status}`)
      .sort(),
  ).toEqual(["crm_read ok", "crm_read ok", "twice ok"]);
  expect(stderr).not.toContain("a-private-result");
  expect((await gateway({}, "--log-calls", "--log-level", "warn")).stderr).not.toContain('"info"');
});

test("in a program, a call joins the active span, and stays in its trace through an approval", async () => {
  const exporter = new InMemorySpanExporter();
  const provider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  provider.register();
  onTestFinished(() => provider.shutdown());
  const operators = [
    write("pay", () => trace.getActiveSpan().spanContext().spanId),
    read("fail", ({ card }) => Promise.reject(new Error(`${card} was declined`)), { mask: ["card"] }),
  ];
  const kernel = await openKernel(
    { operators, agents: { support: { allow: ["*"], ask: ["pay"] } } },
    { tracing: openTelemetry() },
  );
  const agent = kernel.agent();
  const [turn, { id }] = await trace
    .getTracer("test")
    .startActiveSpan("turn", async (span) => [span, await agent.call("pay", {})]);
  await kernel.approve(id);
  const paid = await agent.status(id, { waitMs: 30_000 });
  await agent.call("fail", { card: "4242424242424242" });
  await agent.call("made up");

  const [asked, ran, failed, unknown] = ["pending", "ok", "failed", "refused"].map((status) =>
    exporter.getFinishedSpans().find(({ attributes }) => attributes["toolkernel.status"] === status),
  );
  expect(asked.parentSpanContext.spanId).toBe(turn.spanContext().spanId);
  expect(ran.parentSpanContext.spanId).toBe(asked.spanContext().spanId);
  expect(paid.data).toBe(ran.spanContext().spanId);
  expect(failed.attributes["error.type"]).toBe("tool_error");
  expect(failed.status).toEqual({ code: 2, message: expect.stringMatching(/^\D+ was declined/) });
  expect(unknown.name).toBe("execute_tool");
});
