// Three Spaces in one gateway, with the same names for their agents, admins, sources, secrets and keys. Everything
// that is a Space's own carries its label, so that it can be recognised wherever it turns up.

import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { loadKernel } from "../../src/app/kernel.ts";
import { table } from "../../src/core/records.ts";
import { serve } from "../support/command-line.ts";
import { startModel } from "../support/model-server.ts";
import { scratch } from "../support/paths.ts";
import { APP, browserOf, startProvider } from "./provider.ts";
import { restAs, startService, writeFiles } from "./service.ts";

const LABELS = ["initech", "acme", "globex"];

function configOf(label, service, { issuer }, model) {
  const { clientId, clientSecret } = APP;
  return {
    sources: {
      tickets: { ...service.api, auth: { bearer: "${secret:tickets}" }, breaker: "off" },
      [`${label}desk`]: {
        ...service.api,
        auth: { oauth: "authorization_code", clientId, clientSecret, issuer, scopes: ["tickets:read"] },
      },
    },
    operators: { tickets_write: { cost: { [`${label}coin`]: 1 } }, [`${label}desk_read`]: { widget: "table" } },
    skills: { [`${label}skill`]: { description: "Reads.", steps: [{ id: `${label}step`, call: "tickets_read" }] } },
    plans: { [`${label}plan`]: { description: "Reads.", steps: ["Use tickets_read."] } },
    model: { url: model.url, name: `${label}model` },
    agents: {
      support: {
        token: "${AGENT_TOKEN}",
        allow: ["tickets_read", "tickets_write", "tickets_purge", `${label}desk_read`, `${label}plan`],
        budgets: [{ unit: `${label}coin`, limit: 1000 }],
      },
      [`${label}clerk`]: {},
    },
    admins: { ops: { token: "${ADMIN_TOKEN}" } },
    limits: { result: "20kB" },
  };
}

function tenantOf(label, space, service, url) {
  const tokens = { agent: `${label}-agent-token`, admin: `${label}-admin-token` };
  const [agent, admin] = [restAs(url, tokens.agent), restAs(url, tokens.admin)];
  const ids = new Set();
  async function call(name, input, status) {
    const { json } = await agent(`POST /v1/operators/tickets_${name}/call`, input, {
      "idempotency-key": `key-${ids.size}`,
    });
    expect(json).toMatchObject({ status });
    ids.add(json.id);
    return json.id;
  }
  return {
    ...{ label, space, service, tokens, agent, admin, ids },
    operator: `${label}desk_read`,
    /** Each makes something new for a probe to aim at. */
    cut: () => call("read", { bytes: 30_000 }, "ok"),
    pending: () => call("purge", { bytes: ids.size }, "pending"),
    failed: () => call("write", { status: 409, body: { n: ids.size } }, "failed"),
    unknown: () => call("write", { status: 500, body: { n: ids.size } }, "unknown"),
    written: () => call("write", { body: { n: ids.size } }, "ok"),
    planned: async () => (await agent(`POST /v1/operators/${label}plan/call?conversation=${label}talk`, {})).json.id,
    async asked() {
      const conversation = `${label}chat`;
      agent("POST /v1/chat", { message: "Write.", conversation }).catch(() => {});
      const waiting = async () => (await space.approvals()).find(({ worker }) => worker);
      await expect.poll(waiting).toBeDefined();
      return { conversation, id: (await waiting()).id };
    },
    token: async () => (await space.tokens.create({ role: "agent", name: "support", label })).id,
    secret: () => space.secrets.set(`${label}key`, "a-value").then(() => `${label}key`),
    stop: () => admin(`PUT /v1/stops/agent:${label}clerk`, {}).then(() => `agent:${label}clerk`),
    login: () => space.secrets.login(`${label}desk`, { visit: browserOf(label) }).then(() => `${label}desk`),
    /** Everything that a request could change, read from the store. */
    async state() {
      const tables = ["secrets", "tokens", "oauth_grants", "contract_pins"].map((name) =>
        space.records.list(table(name)),
      );
      const lists = ["calls?limit=1000", "approvals", "budgets", "stops", "operators"].map((path) =>
        admin(`GET /v1/${path}`),
      );
      return JSON.stringify([await Promise.all([...tables, ...lists]), service.credentials.length], null, 1);
    },
    /** What of this Space's shows in `output`, beyond what the request itself `named`. */
    tracesIn(output, named = "") {
      const own = new RegExp(`[\\w:]*${label}\\w*|${[...ids, "\\0"].join("|")}`, "g");
      return (output.match(own) ?? []).filter((trace) => !named.includes(trace));
    },
  };
}

export async function startTenants() {
  const provider = await startProvider();
  const services = await Promise.all(LABELS.map((label) => startService({ label })));
  const model = await startModel(({ request: { model, messages } }) =>
    messages.at(-1).content === "Write."
      ? [["tickets_write", { body: { model } }]]
      : `${model} is the name of this model.`,
  );
  const cwd = scratch();
  const spaces = { acme: "a/toolkernel.yaml", globex: "g/toolkernel.yaml" };
  for (const [index, label] of LABELS.entries()) {
    writeFiles(join(cwd, ["", "a", "g"][index]), {
      "toolkernel.yaml": { ...configOf(label, services[index], provider, model), ...(index === 0 && { spaces }) },
      ".env": `AGENT_TOKEN=${label}-agent-token\nADMIN_TOKEN=${label}-admin-token\n`,
    });
  }
  const kernel = await loadKernel(join(cwd, "toolkernel.yaml"), { jobs: false, startMs: 60_000, log() {} });
  onTestFinished(() => kernel.close());
  for (const [index, space] of kernel.spaces().entries())
    await space.secrets.set("tickets", `${LABELS[index]}-credential`);
  // Each Space gets a changed contract: the services are reworded once their first wording is pinned.
  for (const space of kernel.spaces())
    await expect.poll(() => space.records.list(table("contract_pins"))).toHaveLength(2);
  for (const service of services) service.reword();
  const { url } = await serve([], { cwd });
  const [root, acme, globex] = kernel
    .spaces()
    .map((space, index) => tenantOf(LABELS[index], space, services[index], url));
  for (const tenant of [root, acme, globex]) {
    await expect.poll(async () => (await tenant.admin("GET /v1/operators")).json.total).toBeGreaterThanOrEqual(6);
    for (const make of ["cut", "pending", "unknown", "token", "secret", "stop", "login"]) await tenant[make]();
    await expect
      .poll(async () => (await tenant.agent(`POST /v1/operators/${tenant.operator}/call`, {})).status)
      .toBe(200);
  }
  return { cwd, url, root, acme, globex };
}
