import { brotliCompressSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { connect, documentOf, json, text } from "./service.ts";

const thing = json({ type: "object", required: ["id"], properties: { id: text } });
const document = documentOf({
  "/any": { get: { operationId: "fetch" } },
  "/things": {
    get: { operationId: "read", responses: { 200: thing } },
    post: { operationId: "write", responses: { 200: thing, 204: {} } },
  },
});
const once = { "api_*": { retry: "off" } };
const answering = (reply, more = {}) => connect(document, { answer: () => reply, operators: once, ...more });
const inTurn =
  (...replies) =>
  () =>
    replies.length > 1 ? replies.shift() : replies[0];
const typed = (type, body, more = {}) => ({ headers: { "content-type": type, ...more }, body });

describe("a success", () => {
  const parts = '--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n--b--\r\n';
  test.each([
    ["gzip", typed("application/json", gzipSync('{"a":1}'), { "content-encoding": "gzip" }), { a: 1 }],
    ["brotli", typed("application/hal+json", brotliCompressSync('{"a":1}'), { "content-encoding": "br" }), { a: 1 }],
    ["text", typed("text/csv; charset=iso-8859-1", Buffer.from("é,1", "latin1")), "é,1"],
    ["a form", typed("application/x-www-form-urlencoded", "a=1&b=x+y"), { a: "1", b: "x y" }],
    ["multipart", typed("multipart/form-data; boundary=b", parts), { a: "1" }],
    ["bytes", typed("application/pdf", Buffer.from([0, 255])), { contentType: "application/pdf", base64: "AP8=" }],
  ])("in %s becomes data", async (_, reply, data) => {
    expect(await (await answering(reply)).call("fetch")).toMatchObject({ status: "ok", data });
  });

  test("that is an image stays an image", async () => {
    const { content } = await (await answering(typed("image/png", Buffer.from([137, 80])))).call("fetch");
    expect(content).toEqual([{ type: "image", mimeType: "image/png", data: "iVA=" }]);
  });

  test("with 204 is empty", async () => {
    const outcome = await (await answering({ status: 204 })).call("write");
    expect(outcome).toMatchObject({ status: "ok", data: null, empty: true });
    expect(outcome.warnings).toBeUndefined();
  });

  test("that departs from the document has a warning, and is an error under strict", async () => {
    const reply = { json: { id: 5 } };
    expect(await (await answering(reply)).call("read")).toMatchObject({
      status: "ok",
      data: { id: 5 },
      warnings: [expect.stringContaining("id")],
    });
    const strict = await answering(reply, { source: { strict: true } });
    expect(await strict.call("read")).toMatchObject({ status: "failed", error: { code: "invalid_output" } });
  });

  test("that inflates past the limit fails a read, and leaves a write ok with a warning", async () => {
    const { call } = await answering(
      typed("text/plain", gzipSync(Buffer.alloc(80_000_000), { level: 1 }), { "content-encoding": "gzip" }),
    );
    expect(await call("fetch")).toMatchObject({ status: "failed", error: { code: "too_large" } });
    expect(await call("write")).toMatchObject({ status: "ok", warnings: [expect.stringContaining("dropped")] });
  });
});

describe("an error", () => {
  test("keeps the service's status, message and request id", async () => {
    const body = { error: { message: "No such card", code: "missing" } };
    const { error } = await (await answering({ status: 402, headers: { "request-id": "req_1" }, json: body })).call(
      "write",
    );
    expect(error).toMatchObject({ code: "tool_error", message: expect.stringContaining("402: No such card") });
    expect(error.details).toMatchObject({ status: 402, message: "No such card", requestId: "req_1", body });
  });

  test.each([
    [400, "failed", 2],
    [409, "failed", 1],
    [408, "unknown", 1],
    [500, "unknown", 1],
    [503, "unknown", 1],
  ])("of %i leaves a write %s, and its key lets %i through", async (status, outcome, sent) => {
    const { call, requests } = await connect(document, { answer: () => ({ status }) });
    expect((await call("write", {}, { key: "k" })).status).toBe(outcome);
    await call("write", {}, { key: "k" });
    expect(requests).toHaveLength(sent);
  });

  test("of 429 has a read tried again, and otherwise tells the caller how long to wait", async () => {
    const limited = (seconds) => ({ status: 429, headers: { "retry-after": seconds } });
    const brief = await connect(document, { answer: inTurn(limited("0"), { json: { id: "1" } }) });
    expect((await brief.call("read")).status).toBe("ok");
    const { error } = await (await answering(limited("120"))).call("write");
    expect(error).toMatchObject({ code: "rate_limited", retryable: true, retryAfterMs: 120_000 });
  });

  test("in connecting refuses a write, and a connection that breaks leaves it unknown", async () => {
    const answer = ({ method, socket }) => (method === "GET" ? { json: {} } : void socket.destroy());
    const { call, requests } = await connect(document, { answer });
    await call("fetch");
    expect((await call("write")).status).toBe("unknown");
    expect(requests).toHaveLength(2);
    const down = await answering({});
    down.service.close();
    expect(await down.call("write")).toMatchObject({ status: "refused", error: { code: "unavailable" } });
  });

  test("is followed by a second write only with the same idempotency header", async () => {
    const operators = { api_write: { idempotency: { header: "Idempotency-Key" } } };
    const { call, requests } = await connect(document, {
      answer: inTurn({ status: 500 }, { json: { id: "1" } }),
      operators,
    });
    expect((await call("write")).status).toBe("ok");
    const [first, second] = requests.map(({ headers }) => headers["idempotency-key"]);
    expect(first).toMatch(/\w{8}/);
    expect(second).toBe(first);
  });

  test("by cancellation closes the connection", async () => {
    const { call, requests } = await answering(undefined);
    const cancel = new AbortController();
    const outcome = call("write", {}, { signal: cancel.signal });
    await expect.poll(() => requests.length).toBe(1);
    cancel.abort();
    expect((await outcome).status).toBe("unknown");
    await expect.poll(() => requests[0].socket.destroyed).toBe(true);
  });
});

describe("a 202", () => {
  const accepted = { status: 202, headers: { location: "/jobs/1", "retry-after": "0" }, json: {} };
  async function job(...polls) {
    const { call, agent, requests } = await connect(document, {
      answer: inTurn(accepted, ...polls),
      source: { auth: { bearer: "job-token-1234" } },
    });
    const pending = await call("write");
    expect(pending).toMatchObject({ status: "pending", reason: "running" });
    return { outcome: await agent.status(pending.id, { waitMs: 50_000 }), requests };
  }

  test("with a job is pending until the job ends, through a poll that fails", async () => {
    const { outcome, requests } = await job(
      { json: { status: "in_progress" } },
      { status: 503 },
      { json: { status: "done", n: 1 } },
    );
    expect(outcome).toMatchObject({ status: "ok", data: { status: "done", n: 1 } });
    expect(outcome.warnings).toBeUndefined();
    expect(requests.map(({ method, url }) => `${method} ${url}`)).toEqual([
      "POST /things",
      ...Array(3).fill("GET /jobs/1"),
    ]);
    expect(requests.at(-1).headers.authorization).toBe("Bearer job-token-1234");
  });

  test("ends with what the job redirects to", async () => {
    const { outcome } = await job(
      { status: 303, headers: { location: "/things/7" } },
      { json: { id: "7", status: "pending" } },
    );
    expect(outcome).toMatchObject({ status: "ok", data: { id: "7" } });
  });

  test("fails when its job fails, and is unknown when its job cannot be read", async () => {
    const failed = await job({ json: { status: "Failed", error: { message: "Disk full" } } });
    expect(failed.outcome).toMatchObject({
      status: "failed",
      error: { message: expect.stringContaining("Disk full") },
    });
    const gone = await job({ status: 404 });
    expect(gone.outcome.status).toBe("unknown");
    expect(gone.requests).toHaveLength(2);
  });

  test.each([{}, { location: "http://127.0.0.1:9/jobs/1" }])(
    "with the headers %j has no job to poll, and is ok",
    async (headers) => {
      const outcome = await (await answering({ status: 202, headers, json: { id: "1" } })).call("write");
      expect(outcome).toMatchObject({ status: "ok", data: { id: "1" }, warnings: [expect.stringContaining("202")] });
    },
  );
});
