import {
  CallToolResultSchema,
  CreateTaskResultSchema,
  ProgressNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, test } from "vitest";
import { connect, OTHER_TOKEN, outcomeOf, sendModern, startGateway, textOf } from "../support/gateway.ts";
import { testOperators } from "../support/operators.ts";

const YES = { action: "accept", content: { approve: true } };

async function start() {
  const { operators, ...control } = testOperators();
  return { ...control, ...(await startGateway({ operators, agent: { approvals: "client", ask: ["refund"] } })) };
}

describe("in 2025-11-25", () => {
  async function begin(client, name, input = {}) {
    const stream = client.experimental.tasks.callToolStream({ name, arguments: input }, undefined, { task: {} });
    const { task } = (await stream.next()).value;
    await stream.return();
    return task;
  }

  test("a call runs as a task, which only its own agent can follow, from any session", async () => {
    const { url, release } = await start();
    const { taskId, status } = await begin(await connect(url, "v1"), "wait");
    expect(status).toBe("working");
    const other = await connect(url, "v1", { token: OTHER_TOKEN });
    expect(other.getServerCapabilities().tasks).toEqual({ cancel: {}, requests: { tools: { call: {} } } });
    await expect(other.experimental.tasks.getTask(taskId)).rejects.toThrow("no such task");
    await expect(other.experimental.tasks.cancelTask(taskId)).rejects.toThrow("no such task");

    const { tasks } = (await connect(url, "v1")).experimental;
    expect((await tasks.getTask(taskId)).status).toBe("working");
    const result = tasks.getTaskResult(taskId, CallToolResultSchema);
    release();
    expect(textOf(await result)).toBe("released");
    expect((await tasks.getTask(taskId)).status).toBe("completed");
    await expect(tasks.cancelTask(taskId)).rejects.toThrow("already ended");
  });

  test("a task's progress goes on reaching its caller after the task has been made", async () => {
    const { url, release } = await start();
    const client = await connect(url, "v1");
    const heard = [];
    client.setNotificationHandler(ProgressNotificationSchema, ({ params }) => void heard.push(params));
    const params = { name: "wait", task: {}, _meta: { progressToken: "mine" } };
    await client.request({ method: "tools/call", params }, CreateTaskResultSchema);
    await client.ping();
    release();
    await expect.poll(() => heard.at(-1)).toEqual({ progressToken: "mine", progress: 2, total: 2 });
  });

  test("cancelling a task stops its tool, and a refused call is a failed task that says why", async () => {
    const { url, seen } = await start();
    const client = await connect(url, "v1");
    const { tasks } = client.experimental;
    const { taskId } = await begin(client, "wait");
    await expect.poll(() => seen.waiting).toBe(1);
    expect((await tasks.cancelTask(taskId)).status).toBe("cancelled");
    await expect.poll(() => seen.aborted).toBe(1);
    expect((await tasks.getTask(taskId)).status).toBe("cancelled");

    const refused = await begin(client, "refund", { amount: "five" });
    expect(await tasks.getTask(refused.taskId)).toMatchObject({
      status: "failed",
      statusMessage: expect.stringContaining("amount"),
    });
    expect(outcomeOf(await tasks.getTaskResult(refused.taskId, CallToolResultSchema)).error.code).toBe("invalid_input");
  });

  test("a task that needs approval asks for input, and the person is asked while its result is awaited", async () => {
    const { url, seen } = await start();
    const client = await connect(url, "v1", { elicit: () => YES });
    const { taskId } = await begin(client, "refund", { amount: 5 });
    await expect.poll(async () => (await client.experimental.tasks.getTask(taskId)).status).toBe("input_required");
    const result = await client.experimental.tasks.getTaskResult(taskId, CallToolResultSchema);
    expect([result.structuredContent, seen.refunds]).toEqual([{ refundId: 1 }, [5]]);
  });
});

describe("with the 2026 extension", () => {
  const capabilities = { extensions: { "io.modelcontextprotocol/tasks": {} } };
  const _meta = { "toolkernel/background": true };
  const asker = (url, more) => async (method, params) =>
    (await sendModern(url, method, params, { capabilities: { ...capabilities, ...more } })).json.result;

  test("a call that ends is answered at once, and one that is pending becomes a task", async () => {
    const { url, kernel } = await start();
    const ask = asker(url);
    expect((await ask("tools/call", { name: "echo" })).resultType).toBe("complete");
    const { resultType, taskId } = await ask("tools/call", { name: "refund", arguments: { amount: 5 } });
    expect(resultType).toBe("task");
    expect(await ask("tasks/get", { taskId })).toMatchObject({
      status: "working",
      statusMessage: expect.stringContaining("approval"),
    });
    await kernel.approve(taskId);
    const completed = { status: "completed", result: { structuredContent: { refundId: 1 } } };
    await expect.poll(() => ask("tasks/get", { taskId })).toMatchObject(completed);
  });

  test("a background call can be cancelled, and a client without the extension gets no task", async () => {
    const { url, seen, release } = await start();
    const ask = asker(url);
    const { taskId } = await ask("tools/call", { name: "wait", _meta });
    await expect.poll(() => seen.waiting).toBe(1);
    const without = await sendModern(url, "tasks/get", { taskId });
    expect([without.status, without.json.error.code]).toEqual([400, -32021]);
    await ask("tasks/cancel", { taskId });
    await expect.poll(async () => (await ask("tasks/get", { taskId })).status).toBe("cancelled");
    expect(outcomeOf((await sendModern(url, "tools/call", { name: "wait", _meta })).json.result).status).toBe(
      "pending",
    );
    release();
  });

  test("the person answers a task's approval through tasks/update, which reaches no other call", async () => {
    const { url, seen } = await start();
    const ask = asker(url, { elicitation: {} });
    const { taskId } = await asker(url)("tools/call", { name: "refund", arguments: { amount: 5 } });
    const other = await asker(url)("tools/call", { name: "refund", arguments: { amount: 6 } });
    const { status, inputRequests } = await ask("tasks/get", { taskId });
    expect(status).toBe("input_required");
    await ask("tasks/update", {
      taskId,
      inputResponses: { [Object.keys(inputRequests)[0]]: YES, [other.taskId]: YES },
    });
    await expect.poll(async () => (await ask("tasks/get", { taskId })).status).toBe("completed");
    expect((await ask("tasks/get", { taskId: other.taskId })).status).toBe("input_required");
    expect(seen.refunds).toEqual([5]);
  });
});
