// Sweeps over the declared routes, so that a new route is covered without being listed here.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { OpenAPISchemaValidator } from "express-openapi-validator/dist/framework/openapi.schema.validator.js";
import { expect, test } from "vitest";
import { routes } from "../../src/faces/rest/routes.ts";
import { scratch } from "../support/paths.ts";
import { shopApi } from "../support/rest.ts";
import { shopConfig } from "../support/shop.ts";

const lineOf = ({ method, path }, id) => {
  const values = { id, name: "shop_refund", page: 1, target: "writes" };
  return `${method} ${path.replace(/\{(\w+)\}/g, (_, name) => values[name] ?? "x")}`;
};

/** For the routes that would refuse an empty body before looking for the call. */
const BODIES = { resolveCall: { as: "ok" }, confirmChatCall: { approve: true } };

async function withWaitingCall(more) {
  const api = await shopApi(more);
  const { id } = (await api.support("POST /v1/operators/shop_refund/call", { amount: 250, note: "for support only" }))
    .json;
  const stillWaits = async () => {
    expect((await api.support(`GET /v1/calls/${id}`)).json).toMatchObject({ status: "pending", reason: "approval" });
    expect(api.effects()).toEqual([]);
  };
  return { ...api, id, stillWaits };
}

test("/openapi.json is a valid document that describes every route", async () => {
  const { server } = await shopApi();
  const document = await (await fetch(`${server.url}/openapi.json`)).json();
  const ids = Object.values(document.paths).flatMap((item) =>
    Object.values(item).map(({ operationId }) => operationId),
  );
  expect(ids.sort()).toEqual([...new Set(routes.map(({ id }) => id))].sort());
  const validator = new OpenAPISchemaValidator({ version: document.openapi, validateApiSpec: true });
  expect(validator.validate(document).errors).toEqual([]);
  expect(validator.validate({ ...document, info: {} }).errors).not.toEqual([]);
});

test("no route answers without a known token", async () => {
  const { as, id, stillWaits } = await withWaitingCall();
  for (const route of routes) {
    for (const token of [undefined, "not-a-token"]) {
      const { status, headers } = await as(token)(lineOf(route, id));
      expect([route.id, status, headers.get("www-authenticate")]).toEqual([
        route.id,
        401,
        expect.stringMatching(/^Bearer/),
      ]);
    }
  }
  await stillWaits();
});

test("an agent's token opens nothing of an admin's or of another agent's", async () => {
  const { support, intern, id, stillWaits } = await withWaitingCall();
  for (const route of routes) {
    const line = lineOf(route, id);
    expect([route.id, (await intern(`${line}?agent=support`)).status]).toEqual([route.id, 403]);
    if (route.role === "admin") expect([route.id, (await support(line)).status]).toEqual([route.id, 403]);
    else {
      const { status, text } = await intern(line, BODIES[route.id]);
      expect(text).not.toMatch(/support/);
      if (route.path.includes("{id}")) expect([route.id, status]).toEqual([route.id, 404]);
    }
  }
  await stillWaits();
});

test("another Space's admin and agent see and decide nothing of this one's", async () => {
  const tokens = { support: "acme-token-of-support", intern: "acme-token-of-intern", ops: "acme-token-of-ops" };
  const folder = join(scratch(), "acme");
  mkdirSync(folder);
  writeFileSync(join(folder, "toolkernel.yaml"), JSON.stringify(shopConfig(tokens)));
  const { as, ops, id, stillWaits } = await withWaitingCall({ spaces: { acme: join(folder, "toolkernel.yaml") } });
  const stranger = as(tokens.ops);
  for (const route of routes) {
    for (const client of [stranger, as(tokens.support)]) {
      const { status, text } = await client(lineOf(route, id), BODIES[route.id]);
      expect(text).not.toContain("for support only");
      if (route.path.includes("{id}")) expect([403, 404], route.id).toContain(status);
      else expect(text).not.toContain(id);
    }
  }
  await stranger("PUT /v1/stops/writes");
  expect((await ops("GET /v1/stops")).json.total).toBe(0);
  await stillWaits();
});

test("a worker, and its own workers, end with the token that made it", async () => {
  const { as, support, json, configure, server } = await shopApi();
  const { id, token } = await json("token", "create", "--agent", "support");
  await expect.poll(async () => (await as(token)("GET /v1/me")).status).toBe(200);
  const workerOf = async (caller) => as((await caller("POST /v1/workers")).json.token);
  const worker = await workerOf(as(token));
  const callers = [worker, await workerOf(worker), await workerOf(support)];
  const statuses = () => Promise.all(callers.map(async (caller) => (await caller("GET /v1/me")).status));
  expect(await statuses()).toEqual([200, 200, 200]);

  await json("token", "revoke", id);
  await expect.poll(statuses).toEqual([401, 401, 200]);

  const { agents } = shopConfig();
  configure({ agents: { ...agents, support: { ...agents.support, token: "a-new-token-for-support" } } });
  server.child.kill("SIGHUP");
  await expect.poll(statuses).toEqual([401, 401, 401]);
});
