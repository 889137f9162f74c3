import { onTestFinished } from "vitest";
import { createKernel, defineOperator } from "../../src/index.ts";
import { scratch } from "./paths.ts";
import { storeFor } from "./stores.ts";

/** A kernel on a store of its own, closed when the test ends. Give the same `folder` to share the store. */
export async function openKernel(config, { folder = scratch(), ...options } = {}) {
  const logs = [];
  const store = await storeFor(folder);
  const kernel = await createKernel(
    { ...store, ...config },
    { folder, log: (line) => logs.push(line), startMs: 60_000, ...options },
  );
  onTestFinished(() => kernel.close({ graceMs: 0 }));
  const reload = kernel.reload.bind(kernel);
  return Object.assign(kernel, { logs, reload: (next) => reload(next && { ...store, ...next }) });
}

const anything = { type: "object", additionalProperties: true };

export const read = (name, run = (input) => input, settings = {}) =>
  defineOperator({ name, description: name, effect: "read", input: anything, run, ...settings });

export const write = (name, run = (input) => input, settings = {}) =>
  defineOperator({ name, description: name, input: anything, run, ...settings });

/** A clock that runs, and can be moved on. */
export function movableClock(start = Date.now()) {
  let offset = start - Date.now();
  const clock = () => Date.now() + offset;
  clock.advance = (ms) => {
    offset += ms;
  };
  return clock;
}

/** A promise that the test settles. */
export function latch() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(opened, { open });
}

export const never = () => new Promise(() => {});
export const codeOf = (outcome) => outcome.error?.code ?? outcome.reason ?? outcome.status;
export const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));
