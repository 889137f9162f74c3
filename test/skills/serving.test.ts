import { expect, test } from "vitest";
import { CLIENTS, connect, outcomeOf, send, startGateway } from "../support/gateway.ts";
import { gate, job, shop } from "./shop.ts";

const config = job(
  "[{ id: a, call: look, with: { tag: a } }, { id: b, call: mark, with: { tag: b } }]",
  `version: 2
return: { first: "\${{ steps.a.tag }}" }
earlier: [{ version: 1, description: Old., steps: [{ id: a, call: look, with: { tag: a } }], return: { first: old } }]`,
);

test.each(CLIENTS)(
  "the MCP client %s gets a skill's progress, its typed result, and the version that it asks for",
  async (kind) => {
    const { url } = await startGateway({ ...config, operators: shop().operators });
    const client = await connect(url, kind);
    const { tools } = await client.listTools();
    expect(tools.find(({ name }) => name === "job").outputSchema).toMatchObject({
      properties: { first: { type: "string" } },
    });
    const steps = [];
    const result = await client.call("job", {}, undefined, { onprogress: ({ message }) => steps.push(message) });
    expect([outcomeOf(result).status, result.structuredContent]).toEqual(["ok", { first: "a" }]);
    expect(steps[0]).toBe("a");
    expect((await client.call("job", {}, { "toolkernel/version": 1 })).structuredContent).toEqual({ first: "old" });
  },
);

test("over REST, a skill runs as a job whose progress and result can be fetched", async () => {
  const held = gate();
  const { server } = await startGateway({
    ...config,
    operators: shop({ b: (given) => held.opened.then(() => given) }).operators,
  });
  const { status, json } = await send(`${server.url}/v1/operators/job/call`, {
    body: {},
    headers: { prefer: "respond-async" },
  });
  expect(status).toBe(202);
  const now = async () => (await send(`${server.url}/v1/calls/${json.id}`, { method: "GET" })).json;
  await expect.poll(now).toMatchObject({ status: "pending", progress: { progress: 1, total: 2 } });
  held.open();
  await expect.poll(now).toMatchObject({ status: "ok", data: { first: "a" } });
  expect((await send(`${server.url}/v1/operators/job/call?version=1`, { body: {} })).json.data).toEqual({
    first: "old",
  });
});
