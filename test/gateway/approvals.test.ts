import { describe, expect, test } from "vitest";
import { CLIENTS, connect, OTHER_TOKEN, outcomeOf, sendModern, startGateway, textOf } from "../support/gateway.ts";
import { testOperators } from "../support/operators.ts";

const YES = { action: "accept", content: { approve: true } };
const steps = [1, 2].map((amount) => ({ id: `refund${amount}`, call: "refund", with: { amount } }));
const skills = { twice: { version: 1, description: "Refunds twice.", input: { type: "object" }, steps } };

async function guarded({ approvals = "client", operators, seen } = testOperators(), http = undefined) {
  return { seen, ...(await startGateway({ operators, skills, agent: { approvals, ask: ["refund"] } }, http)) };
}

describe.each(CLIENTS)("the person at the %s client", (kind) => {
  test("is shown the exact arguments, and an approved call runs once and gives its result", async () => {
    const { url, kernel, seen } = await guarded();
    const shown = [];
    const client = await connect(url, kind, { elicit: ({ message }) => shown.push(message) && YES });
    const result = await client.call("refund", { amount: 250, note: "a\u202eb" });
    expect(result.structuredContent).toEqual({ refundId: 1 });
    expect(seen.refunds).toEqual([250]);
    expect(shown).toEqual([expect.stringMatching(/main asks to call refund.*"amount": 250.*a\\u202eb.*Paused by/s)]);
    const { events } = await kernel.entry(outcomeOf(result).id);
    expect(events).toContainEqual(expect.objectContaining({ type: "approved", by: "client" }));
  });

  test("can reject with a reason, and a form that is closed or left blank approves nothing", async () => {
    const { url, kernel, seen } = await guarded();
    const answers = [
      { action: "accept", content: { approve: false, reason: "Too much." } },
      { action: "decline" },
      { action: "cancel" },
    ];
    const client = await connect(url, kind, { elicit: () => answers.shift() });
    expect(textOf(await client.call("refund", { amount: 1 }))).toContain("Too much.");
    expect(outcomeOf(await client.call("refund", { amount: 2 })).error.code).toBe("rejected");
    expect(outcomeOf(await client.call("refund", { amount: 3 }))).toMatchObject({
      status: "pending",
      reason: "approval",
    });
    expect((await kernel.approvals()).map(({ input }) => input)).toEqual([{ amount: 3 }]);
    expect(seen.refunds).toEqual([]);
  });

  test("is asked about each guarded step of a skill, and about no other call", async () => {
    const { url, kernel, seen } = await guarded();
    await kernel.agent("main").call("refund", { amount: 99 });
    let asked = 0;
    const client = await connect(url, kind, { elicit: () => ++asked && YES });
    expect(outcomeOf(await client.call("twice")).status).toBe("ok");
    expect([asked, seen.refunds]).toEqual([2, [1, 2]]);
  });

  test("is not asked when only admins may approve, and the agent collects the result later", async () => {
    const { url, kernel, seen } = await guarded({ ...testOperators(), approvals: "admins" });
    const client = await connect(url, kind, { elicit: () => YES });
    const pending = await client.call("refund", { amount: 5 });
    expect([pending.isError, outcomeOf(pending).status, seen.refunds]).toEqual([true, "pending", []]);
    const { id } = outcomeOf(pending);
    await kernel.approve(id);
    await expect.poll(async () => textOf(await client.call("toolkernel_status", { id }))).toContain("refundId");
    expect(seen.refunds).toEqual([5]);
  });
});

describe("the state that a 2026 client carries", () => {
  const call = async (url, amount, more, headers) => {
    const params = { name: "refund", arguments: { amount }, ...more };
    return (await sendModern(url, "tools/call", params, { capabilities: { elicitation: {} }, headers })).json;
  };
  const inputResponses = { approval: YES };

  test("approves only the call that it was made for, and that only once", async () => {
    const { url, seen } = await guarded();
    expect((await call(url, 5, { inputResponses })).result.resultType).toBe("input_required");
    const { requestState } = (await call(url, 5)).result;
    const changed = `${requestState.slice(0, 30)}${requestState[30] === "A" ? "B" : "A"}${requestState.slice(31)}`;
    const refusals = [
      await call(url, 5, { inputResponses, requestState: changed }),
      await call(url, 5000, { inputResponses, requestState }),
      await call(url, 5, { inputResponses, requestState }, { authorization: `Bearer ${OTHER_TOKEN}` }),
    ];
    expect(refusals.map(({ error }) => error.code)).toEqual([-32602, -32602, -32602]);
    expect(seen.refunds).toEqual([]);

    const thrice = await Promise.all([1, 2, 3].map(() => call(url, 5, { inputResponses, requestState })));
    expect(thrice.map(({ result }) => result.structuredContent.refundId)).toEqual([1, 1, 1]);
    expect(seen.refunds).toEqual([5]);
  });

  test("still works after the gateway has restarted", async () => {
    const tools = testOperators();
    const first = await guarded(tools);
    const { requestState } = (await call(first.url, 5)).result;
    await first.stop();
    const { url } = await guarded(tools, { folder: first.folder });
    expect((await call(url, 5, { inputResponses, requestState })).result.structuredContent).toEqual({ refundId: 1 });
  });
});
