// A kernel around some sources, for tests of the sources themselves.

import { readFileSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { createKernel } from "../../src/app/kernel.ts";
import { scratch } from "./paths.ts";

const anything = { allow: ["*"], confirm: "never" };

/** Agents `ada` and `bob` may call everything. Nothing is retried or held back as a twin, so each call is one request. */
export async function withSources(sources, { folder = scratch(), ...config } = {}) {
  const logged = [];
  const kernel = await createKernel(
    {
      sources,
      operators: { "*": { retry: 0, idempotency: "off" } },
      agents: { ada: anything, bob: anything },
      ...config,
    },
    { folder, startMs: 60_000, log: (line) => logged.push(line) },
  );
  onTestFinished(() => kernel.close());
  const ada = kernel.agent("ada");
  const status = (name = Object.keys(sources)[0]) => kernel.sources().find((source) => source.name === name);
  return {
    kernel,
    folder,
    logged,
    ada,
    bob: kernel.agent("bob"),
    status,
    names: () => kernel.catalog.all().flatMap(({ name, kind }) => (kind === "builtin" ? [] : name)),
    until: (state, name) => expect.poll(() => status(name).health.state).toBe(state),
    /** The data of a call that must succeed. */
    async data(name, input = {}, options = {}) {
      const outcome = await ada.call(name, input, options);
      expect(outcome.error).toBeUndefined();
      return outcome.data;
    },
  };
}

/** A caller's client, which gives one answer to everything and remembers what it was asked and told. */
export function clientAnswering(answer, capabilities = { elicitation: {}, sampling: {}, roots: {} }) {
  const asked = [];
  const told = [];
  const request = async (method, params) => {
    asked.push({ method, params });
    return answer;
  };
  return { capabilities, asked, told, request, notify: (method, params) => told.push({ method, params }) };
}

/** A process that has ended, and that nobody has collected yet, is not running. */
export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
