// Ways to try an example that several pages share. A trial is given the desk and the example's text.

import { join } from "node:path";
import { expect } from "vitest";
import { consent } from "../secrets/provider.ts";
import { writeFiles } from "../secrets/service.ts";
import { examplesOn } from "./pages.ts";

export const refund = (amount, requestId = "T-1") => ({ body: { requestId, invoiceId: "in_1", amount } });
export const exampleWith = (page, text) => examplesOn(page).find(({ code }) => code.includes(text)).code;

/** Runs a command after `prepare`, and checks what it prints. */
export const after = (prepare, pattern, options) => async (desk, code) => {
  await prepare(desk, code);
  expect(await desk.run(code, options)).toMatch(pattern);
};
export const prints = (pattern, options) => after(() => {}, pattern, options);

/** Loads a config, and has its first agent make a call. */
export const answers =
  (name, input, outcome, around = (code) => code) =>
  (desk, code) =>
    desk.load(around(code), async (kernel) => {
      expect(await kernel.agent().call(name, input)).toMatchObject(outcome);
    });

/** Output as a page shows it, where `...` stands for any text. */
export const shown = (code) =>
  new RegExp(
    code
      .trim()
      .replace(/[^\w\s]/g, "\\$&")
      .replaceAll("\\.\\.\\.", ".*"),
  );

export const serving = (config) => async (desk) => {
  desk.save(config);
  await desk.keep();
};

export const GETTING_STARTED = {
  "toolkernel init": after(({ home, folder }) => {
    const mcpServers = { crm: { command: "node", args: [join(folder, "server.js")] } };
    writeFiles(home, { ".cursor/mcp.json": JSON.stringify({ mcpServers }) });
  }, /crm +up +6 +1.*"mcpServers"/s),
  "toolkernel serve": (desk, code) => desk.keep(code),
  "toolkernel log --follow": async (desk, code) => {
    await desk.run(`toolkernel call crm_search '{"query": "Acme"}'`);
    const log = await desk.keep(code, /crm_search/);
    await desk.run(`toolkernel call crm_getContact '{"id": "c_1"}'`);
    await expect.poll(() => log.output).toContain("crm_getContact");
  },
};

export const guardsRefunds = (desk, code) =>
  desk.load(code, async (kernel) => {
    const call = (...given) => kernel.agent().call("billing_createRefund", refund(...given));
    expect([await call(40), await call(400, "T-2")]).toMatchObject([{ status: "ok" }, { reason: "approval" }]);
  });

export const logsIn = async (desk, code) => {
  const login = await desk.keep(code, /paste here/);
  await fetch(await consent(/^http\S+/m.exec(login.output)[0], "someone"));
  expect([await login.ended, login.output]).toEqual([0, expect.stringContaining("Logged in to tracker")]);
};
