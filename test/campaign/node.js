// One process of the write campaign. It makes the calls that it is sent, and kills itself at a call's crash point.

const { createKernel, defineOperator, Failure } = await import(process.argv[2]);
const config = JSON.parse(process.argv[3]);

const crashPoints = new Map();
const reach = (point, requestId) => crashPoints.get(requestId) === point && process.kill(process.pid, "SIGKILL");

/** The same refund as the bank's own operator, as a function, so that it can die on either side of its request. */
const refund = defineOperator({
  name: "refund",
  description: "Refunds through the bank.",
  input: { type: "object", properties: { body: { type: "object", additionalProperties: true } } },
  async run({ body }, { signal }) {
    reach("before dispatch", body.requestId);
    const reply = await fetch(`${config.sources.bank.baseUrl}/refunds`, {
      method: "POST",
      body: JSON.stringify(body),
      signal,
    });
    const data = await reply.json();
    reach("before settlement", body.requestId);
    if (!reply.ok) throw new Failure(data.message, { delivery: reply.status === 400 ? "rejected" : "lost" });
    return data;
  },
});

const kernel = await createKernel(
  { ...config, operators: [refund, config.operators] },
  { log: () => {}, startMs: 60_000 },
);
kernel.on("entry", ({ status, input = "" }) => {
  reach(status === "pending" ? "after the intent" : "before the answer", /"requestId":"(\w+)"/.exec(input)?.[1]);
});

process.on("message", async ({ ticket, operator, body, key, crash }) => {
  if (crash) crashPoints.set(body.requestId, crash);
  const outcome = kernel.agent().call(operator, { body }, { key });
  if (crash === "during admission") setImmediate(reach, crash, body.requestId);
  process.send({ ticket, outcome: await outcome });
});
process.on("disconnect", () => kernel.close());
process.send({ ready: true });
