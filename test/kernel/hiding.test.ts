// Masked and omitted values, on the routes by which one call's data reaches another's entry or error.

import { expect, test } from "vitest";
import * as z from "zod";
import { Failure } from "../../src/index.ts";
import { never, openKernel, read, times, write } from "../support/kernel.ts";

const SSN = "078-05-1120";
const all = { a: { allow: ["*"], confirm: "never" } };
const down = () => Promise.reject(new Failure("It is down.", { code: "unavailable", delivery: "unsent" }));
const journalOf = async (kernel) => JSON.stringify(await kernel.calls());

test.each(["mask", "omit"])("an operator's %s holds in the entry of its fallback", async (setting) => {
  const operators = [
    read("live", down, { retry: false, fallback: "copy", [setting]: ["ssn"] }),
    read("copy", () => ({ name: "Ada", ssn: SSN })),
  ];
  const kernel = await openKernel({ operators, agents: all });
  expect((await kernel.agent().call("live")).servedBy).toBe("copy");
  expect(await journalOf(kernel)).not.toContain(SSN);
});

test("an operator's mask holds in the entry of its batch", async () => {
  const batch = { call: "many", with: '{"all": inputs.map(each, each.card)}', results: "result.people" };
  const operators = [
    read("one", () => ({}), { rateLimit: "1/h", batch, mask: ["card", "ssn"] }),
    read("many", ({ all }) => ({ people: all.map(() => ({ ssn: SSN })) })),
  ];
  const kernel = await openKernel({ operators, agents: all });
  const outcomes = await times(3, (n) => kernel.agent().call("one", { card: `4242-000${n}` }));
  expect(outcomes[2].servedBy).toBe("many");
  expect(await journalOf(kernel)).not.toMatch(/4242-|078-05/);
});

test("a write's mask holds in the entry of its reconcile lookup", async () => {
  const reconcile = { call: "find", with: { number: "${{ input.ssn }}" }, found: "true" };
  const operators = [write("enrol", never, { timeout: "5ms", mask: ["ssn"], reconcile }), read("find")];
  const kernel = await openKernel({ operators, agents: all });
  expect((await kernel.agent().call("enrol", { ssn: SSN })).status).toBe("ok");
  expect(await journalOf(kernel)).not.toContain(SSN);
});

test("a step's mask holds in later steps after the run has paused", async () => {
  const steps = [
    { id: "person", call: "look" },
    { id: "sign", call: "sign" },
    { id: "file", call: "file", with: { number: "${{ steps.person.ssn }}" } },
  ];
  const kernel = await openKernel({
    operators: [read("look", () => ({ ssn: SSN }), { mask: ["ssn"] }), write("sign"), write("file")],
    skills: { enrol: { description: "Enrols.", input: { type: "object" }, steps } },
    agents: { a: { ...all.a, ask: ["sign"] } },
  });
  const { id } = await kernel.agent().call("enrol");
  await kernel.approve((await kernel.approvals())[0].id);
  expect((await kernel.agent().status(id, { waitMs: 30_000 })).status).toBe("ok");
  expect(await journalOf(kernel)).not.toContain(SSN);
});

test("a step's mask holds in a later step that waits for approval", async () => {
  const steps = [
    { id: "person", call: "look" },
    { id: "file", call: "file", with: { number: "${{ steps.person.ssn }}" } },
  ];
  const kernel = await openKernel({
    operators: [read("look", () => ({ ssn: SSN }), { mask: ["ssn"] }), write("file")],
    skills: { enrol: { description: "Enrols.", input: { type: "object" }, steps } },
    agents: { a: { ...all.a, ask: ["file"] } },
  });
  const { id } = await kernel.agent().call("enrol");
  await kernel.approve((await kernel.approvals())[0].id);
  expect((await kernel.agent().status(id, { waitMs: 30_000 })).status).toBe("ok");
  expect(await journalOf(kernel)).not.toContain(SSN);
});

test.each([
  ["read", "omit"],
  ["write", "omit"],
  ["read", "mask"],
  ["write", "mask"],
])("the complaint about a %s's invalid result does not quote a field under %s", async (effect, setting) => {
  const output = z.object({ ssn: z.string().refine(() => false, { error: ({ input }) => `${input} is not known` }) });
  const operators = [{ read, write }[effect]("person", () => ({ ssn: SSN }), { output, [setting]: ["ssn"] })];
  const kernel = await openKernel({ operators, agents: all });
  const outcome = JSON.stringify(await kernel.agent().call("person"));
  expect(outcome).toContain("does not fit");
  expect((setting === "omit" ? outcome : "") + (await journalOf(kernel))).not.toContain(SSN);
});
