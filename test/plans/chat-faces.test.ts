import { createParser } from "eventsource-parser";
import { describe, expect, test } from "vitest";
import { OTHER_TOKEN, startGateway, TOKEN } from "../support/gateway.ts";
import { startModel } from "../support/model-server.ts";
import { restClient } from "../support/rest.ts";
import { shopConfig, shopProject } from "../support/shop.ts";
import { NEXT, office, revoke } from "./office.ts";

const ADMIN = "token-of-the-ops-admin";
const patiently = { timeout: 50_000 };

describe("POST /v1/chat", () => {
  async function serving(script, agent = {}) {
    const model = await startModel(script);
    const { done, config } = office();
    const { agents: _, ...rest } = config;
    const settings = { ...rest, agent, admins: { ops: { token: ADMIN } }, model: { url: model.url, name: "scripted" } };
    const { server, kernel } = await startGateway(settings);
    /** Resolves at the turn's first approval. */
    async function chat(token, query = "") {
      const hangUp = new AbortController();
      const body = JSON.stringify({ message: "Ada is leaving.", conversation: "c" });
      const headers = { authorization: `Bearer ${token}` };
      const response = await fetch(`${server.url}/v1/chat${query}`, {
        method: "POST",
        headers,
        body,
        signal: hangUp.signal,
      });
      const events = [];
      const parser = createParser({ onEvent: ({ data }) => events.push(JSON.parse(data)) });
      const sink = new WritableStream({ write: (text) => parser.feed(text) });
      const ended = response.body
        .pipeThrough(new TextDecoderStream())
        .pipeTo(sink)
        .catch(() => {});
      await expect.poll(() => events.at(-1)?.type, patiently).toBe("approval");
      const { approval, confirmable } = events.at(-1);
      return {
        events,
        ended,
        hangUp,
        confirmable,
        id: approval.id,
        answer: `POST /v1/chat/c/approvals/${approval.id}`,
      };
    }
    return { done, kernel, chat, ...(await restClient(server.url)) };
  }

  test("streams a turn, which goes on when the token's holder confirms a write that it could make anyway", async () => {
    const { chat, as, done } = await serving([[["offboard"]], [revoke("s1")], "Done."]);
    const { events, ended, answer, confirmable, id } = await chat(TOKEN);
    expect([confirmable, done]).toEqual([true, []]);
    expect((await as(OTHER_TOKEN)(answer, { approve: true })).status).toBe(404);
    expect((await as(TOKEN)(answer, { approve: true })).status).toBe(200);
    await ended;
    expect(events.map(({ type }) => type).join(" ")).toBe("start call result plan call approval result text text end");
    expect(done).toEqual(["s1"]);
    expect((await as(ADMIN)(`GET /v1/calls/${id}/plan`)).json).toMatchObject({ plan: "offboard", step: { number: 1 } });
  });

  test("lets no agent's token decide what its rules send to an admin", async () => {
    const { chat, as, done } = await serving([[revoke("s1")], "Done."], { confirm: "writes" });
    const { ended, answer, confirmable, id } = await chat(TOKEN);
    expect([confirmable, (await as(TOKEN)(answer, { approve: true })).status]).toEqual([false, 403]);
    await as(ADMIN)(`POST /v1/calls/${id}/approve`);
    await ended;
    expect(done).toEqual(["s1"]);
  });

  test("lets no worker's token decide anything", async () => {
    const { chat, as, kernel } = await serving([[revoke("s1")]], { approvals: "client" });
    const { token } = await kernel.agent("main").spawn({ confirm: "writes" });
    expect((await as(token)((await chat(token)).answer, { approve: true })).status).toBe(403);
  });

  test("cancels what waits when the caller hangs up", async () => {
    const { chat, kernel, done } = await serving([[revoke("s1")]]);
    (await chat(ADMIN, "?agent=main")).hangUp.abort();
    await expect.poll(() => kernel.approvals(), patiently).toEqual([]);
    expect(done).toEqual([]);
  });

  test("says so when there is no model", async () => {
    const request = (await restClient((await startGateway()).server.url)).as(TOKEN);
    expect((await request("GET /v1/chat")).json).toEqual({ model: null });
    expect((await request("POST /v1/chat", { message: "Hello." })).json.error.message).toContain("There is no model");
  });
});

describe("toolkernel chat", () => {
  const REFUND = ["shop_refund", { amount: 5 }];
  async function project(script) {
    const model = await startModel(script);
    const { support } = shopConfig().agents;
    return shopProject({
      agents: { support: { ...support, allow: ["*"] } },
      operators: { shop_refund: { widget: "confirmation" } },
      plans: { give_back: { description: "Refunds.", steps: [{ name: "Pay it back", do: "Use shop_refund." }] } },
      model: { url: model.url, name: "scripted" },
    });
  }

  test("at a terminal asks before a write, and ticks off the step", async () => {
    const shop = await project([[["give_back"]], [REFUND], [[NEXT]], "Refunded.\x1b]0;title\x07"]);
    const chat = shop.start(["chat"], { terminal: true });
    const sees = (text) => expect.poll(() => chat.stdout, patiently).toContain(text);
    await sees("> ");
    chat.child.stdin.write("Refund me.\r");
    await sees("Run it?");
    expect(shop.effects()).toEqual([]);
    chat.child.stdin.write("y\r");
    await sees("Refunded.");
    chat.child.stdin.write("\x04");
    const { code, stdout } = await chat.ended;
    expect([code, shop.effects().length]).toEqual([0, 1]);
    expect(stdout).toMatch(/\[>\].* Pay it back.*\[x\].* Pay it back/s);
    expect(stdout).not.toContain("\x1b]0;");
  });

  test("takes no line from a pipe as an approval", async () => {
    const shop = await project([[REFUND], "It waits.", "Yes to what?"]);
    const { stdout, stderr } = await shop.run(["chat"], { input: "Refund me.\nyes\n" });
    expect([stdout, shop.effects()]).toEqual(["It waits.\nYes to what?\n", []]);
    expect(stderr).toContain("toolkernel approve call_");
  });
});
