import { expect, test } from "vitest";
import { codeOf, openKernel, read, write } from "../support/kernel.ts";

const amount = { type: "object", properties: { amount: { type: "number" } } };
const operators = [
  read("getUser"),
  read("getSalary", undefined, { requires: ["pii:read"] }),
  read("getSecret"),
  read("listUsers"),
  write("pay", undefined, { input: amount }),
];
const agentWith = async (settings) => (await openKernel({ operators, agents: { a: settings } })).agent();
const names = (agent) => agent.list().map(({ name }) => name);

test("only allow grants: what it does not match is neither listed nor run", async () => {
  const agent = await agentWith({ allow: ["get*"], deny: ["*Secret"] });
  expect(names(agent)).toEqual(["getUser"]);
  const outcomes = await Promise.all(["listUsers", "getSecret", "getSalary"].map((name) => agent.call(name)));
  expect(outcomes.map(({ status, error }) => [status, error.code, error.details.rule])).toEqual([
    ["refused", "denied", "agents.a.allow"],
    ["refused", "denied", "agents.a.deny[0] (*Secret)"],
    ["refused", "denied", "operators.getSalary.requires"],
  ]);
  expect(names(await agentWith({}))).toEqual([]);
});

test("a capability opens what requires it", async () => {
  expect((await (await agentWith({ allow: ["get*"], capabilities: ["pii:read"] })).call("getSalary")).status).toBe(
    "ok",
  );
});

test("a rule that looks at arguments decides calls, and leaves the listing alone", async () => {
  const agent = await agentWith({
    allow: [{ match: "pay", when: "input.amount < 100" }],
    deny: [{ match: "pay", when: "input.amount == 13" }],
  });
  expect(names(agent)).toEqual(["pay"]);
  const codes = [];
  for (const amount of [5, 13, 100]) codes.push(codeOf(await agent.call("pay", { amount })));
  expect(codes).toEqual(["ok", "denied", "denied"]);
});

test.each(["deny", "ask"])("a when under %s that cannot be evaluated refuses", async (list) => {
  const agent = await agentWith({ allow: ["pay"], [list]: [{ match: "pay", when: "input.amount > 100" }] });
  expect((await agent.call("pay", {})).error).toMatchObject({
    code: "denied",
    message: expect.stringContaining("cannot be evaluated"),
  });
});

test("a misspelt name is answered with the nearest that the agent may call, and no other", async () => {
  const agent = await agentWith({ allow: ["getUser"] });
  expect((await agent.call("getUsr")).error.message).toContain("Did you mean getUser?");
  expect((await agent.call("getSecrt")).error.message).not.toContain("getSecret");
});

test("explain says why a call would run or not, and leaves no trace", async () => {
  const kernel = await openKernel({
    operators,
    agents: { a: { allow: ["pay"], ask: [{ match: "pay", when: "input.amount > 9" }] } },
  });
  const explain = (name, input) => kernel.agent().explain(name, input);
  expect((await explain("pay", { amount: 1 })).verdict).toBe("run");
  expect((await explain("pay", { amount: 10 })).checks.at(-1).message).toContain("agents.a.ask[0]");
  expect((await explain("pay", { amount: "x" })).checks.at(-1)).toMatchObject({
    stage: "validate input",
    passed: false,
  });
  expect((await explain("getUser")).error.code).toBe("denied");
  expect((await kernel.calls()).total).toBe(0);
});

test("settings merge field by field: an exact name, then the most literal pattern; protections add up", async () => {
  const settings = {
    "*": { timeout: "1s", retry: 1, risk: "high", mask: ["a"] },
    getUser: { timeout: "3s" },
    "get*": { timeout: "2s", retry: 2, mask: ["b"] },
  };
  const kernel = await openKernel({ operators: [...operators, settings] });
  expect(kernel.catalog.get("getUser")).toMatchObject({
    risk: "high",
    settings: { timeout: 3000, retry: 2, mask: ["a", "b"] },
  });
});

test("a deprecated operator answers with a warning, and a disabled one leaves the list", async () => {
  const kernel = await openKernel({ operators, agents: { a: { allow: ["*"] } } });
  const agent = kernel.agent();
  let changes = 0;
  agent.onListChanged(() => changes++);
  await kernel.setStatus("getUser", "deprecated", { replacedBy: "listUsers" });
  expect((await agent.call("getUser")).warnings).toEqual(["getUser is deprecated. Use listUsers."]);
  await kernel.setStatus("getUser", "disabled");
  expect([codeOf(await agent.call("getUser")), names(agent).includes("getUser")]).toEqual(["denied", false]);
  await kernel.setStatus("getUser", null);
  expect([codeOf(await agent.call("getUser")), changes]).toEqual(["ok", 3]);
});

test("a change of status is no news to an agent that lacks the operator, and outlasts a reload", async () => {
  const config = { operators, agents: { a: { allow: ["listUsers"] }, b: { allow: ["*"] } } };
  const kernel = await openKernel(config);
  const listed = kernel.agent("a").list();
  await kernel.setStatus("getUser", "disabled");
  expect(kernel.agent("a").list()).toBe(listed);
  await kernel.reload(config);
  expect(codeOf(await kernel.agent("b").call("getUser"))).toBe("denied");
});

test("an agent with a search catalog finds, reads and calls its tools through three built-in ones", async () => {
  const agent = await agentWith({ allow: ["getUser", "listUsers"], catalog: "search" });
  expect(agent.tools().map(({ name }) => name)).toEqual(
    ["call", "describe", "page", "search", "status"].map((name) => `toolkernel_${name}`),
  );
  expect(
    (await agent.call("toolkernel_search", { query: "get secret user" })).data.results.map(({ name }) => name),
  ).toEqual(["getUser", "listUsers"]);
  expect((await agent.call("toolkernel_describe", { name: "getUser" })).data.input.type).toBe("object");
  expect((await agent.call("toolkernel_call", { name: "getUser", input: { id: 1 } })).data).toEqual({ id: 1 });
  expect(codeOf(await agent.call("toolkernel_call", { name: "getSecret" }))).toBe("denied");
  expect(codeOf(await agent.call("toolkernel_describe", { name: "getSecret" }))).toBe("not_found");
});

test("an exact name spares a call from approval only where its own condition holds", async () => {
  const allow = ["*", { match: "pay", when: "input.amount <= 10" }];
  const agent = (await openKernel({ operators: [write("pay")], agents: { a: { allow } } })).agent();
  expect([await agent.call("pay", { amount: 10 }), await agent.call("pay", { amount: 11 })].map(codeOf)).toEqual([
    "ok",
    "approval",
  ]);
});
