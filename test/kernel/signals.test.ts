import { getEventListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { latch, openKernel, read, times } from "../support/kernel.ts";

function leakWarnings() {
  const heard = [];
  const hear = ({ name, message }) => name === "MaxListenersExceededWarning" && heard.push(message);
  process.on("warning", hear);
  onTestFinished(() => void process.off("warning", hear));
  return heard;
}

test("any number of calls, and of waits for them, can share one signal", async () => {
  const warnings = leakWarnings();
  const gate = latch();
  const kernel = await openKernel({ operators: [read("slow", () => gate)], agents: { a: { allow: ["slow"] } } });
  const agent = kernel.agent();
  const [calling, waiting] = [new AbortController().signal, new AbortController().signal];
  const { id } = await agent.call("slow", {}, { background: true });
  const all = Promise.all([
    times(20, () => agent.call("slow", {}, { signal: calling })),
    times(20, () => agent.status(id, { waitMs: 60_000, signal: waiting })),
  ]);
  await expect.poll(() => getEventListeners(waiting, "abort").length).toBeGreaterThan(10);
  gate.open();
  await all;
  expect([warnings, getEventListeners(calling, "abort"), getEventListeners(waiting, "abort")]).toEqual([[], [], []]);
});

test("an operator can give its own signal, or one that it makes, to any number of calls and waits", async () => {
  const warnings = leakWarnings();
  const many = read("many", async (_, { call, signal }) => {
    const own = new AbortController().signal;
    await Promise.all([times(20, () => call("one", {}, { signal: own })), times(20, () => sleep(1, null, { signal }))]);
  });
  const kernel = await openKernel({ operators: [many, read("one")], agents: { a: { allow: ["*"] } } });
  expect([(await kernel.agent().call("many")).status, warnings]).toEqual(["ok", []]);
});
