import { getEventListeners } from "node:events";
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
