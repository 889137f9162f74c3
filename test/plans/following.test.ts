import { describe, expect, test } from "vitest";
import { codeOf, openKernel, times } from "../support/kernel.ts";
import { scratch } from "../support/paths.ts";
import { NEXT, office, officeChat, revoke, STEPS, statesIn } from "./office.ts";

const START = [["offboard"]];
const LIST = [["access_list", { user: "ada" }]];
const TELL = [["mail_notify", { text: "Ada has left." }]];
const next = (input = {}) => [[NEXT, input]];

describe("a model that follows a plan", () => {
  test("is held on a step whose call it only claims to have made", async () => {
    const script = [START, next(), LIST, next(), [revoke("s1")], next(), TELL, next(), "Done."];
    const { chat, model, done } = await officeChat(script);
    const turn = await chat.send("Ada is leaving.");
    expect(model.results[1]).toContain("Step 1 is not complete. access_list has not been called.");
    expect(model.results[3]).toContain("Step 2 of 3: Revoke");
    expect(statesIn(turn)).toEqual(["done", "done", "done"]);
    expect(done).toEqual(["s1", "mail_notify"]);
  });

  test("cannot skip ahead in a strict plan, whatever its reason", async () => {
    const script = [START, next({ step: 3, reason: "Hurry." }), next({ skip: true, reason: "Hurry." }), "I cannot."];
    const { chat, model } = await officeChat(script);
    const turn = await chat.send("Ada is leaving.");
    expect(model.results[1]).toContain("Step 3 has not been reached, and steps go in order.");
    expect(model.results[2]).toContain("No step of this plan can be skipped.");
    expect(statesIn(turn)).toEqual(["current", "waiting", "waiting"]);
  });

  test("is not asked again for a write that it made ahead of its step", async () => {
    const script = [START, TELL, next(), LIST, next(), [revoke("s1"), ...next()], next(), "Done."];
    const { chat, model, done } = await officeChat(script);
    const turn = await chat.send("Ada is leaving.");
    expect(model.results[2]).toContain("access_list has not been called");
    expect(model.results[6]).toContain("You have already called mail_notify");
    expect(model.results[7]).toContain("mail_notify was called ahead of this step");
    expect(statesIn(turn)).toEqual(["done", "done", "done"]);
    expect(done).toEqual(["mail_notify", "s1"]);
  });

  test("is told when it has picked a look-alike tool", async () => {
    const script = [START, [["mall_notify", { text: "Hi" }]], next(), TELL, next(), "Done."];
    const { chat, model } = await officeChat(script, { plan: { steps: [STEPS[2]] } });
    expect(statesIn(await chat.send("Ada is leaving."))).toEqual(["done"]);
    expect(model.results[2]).toContain(
      "mail_notify has not been called. You called mall_notify, which is another tool.",
    );
  });

  test("gets a tool's error like any result, and the plan goes on and shows it", async () => {
    const script = [START, [["mail_notify", { text: "bounce" }]], next(), LIST, next(), "The mail bounced."];
    const { chat, model } = await officeChat(script, { plan: { steps: [STEPS[2], STEPS[0]] } });
    const turn = await chat.send("Ada is leaving.");
    expect(model.results[1]).toContain("The mailbox is full.");
    expect(model.results[4]).toContain("Tell HR: a call of mail_notify did not succeed");
    expect([turn.reason, ...statesIn(turn)]).toEqual(["done", "done", "done"]);
  });

  test("may give a reason in place of a call, which is journaled and shown", async () => {
    const script = [START, next({ reason: "She never had an account." }), "Noted."];
    const { chat, kernel } = await officeChat(script);
    const { events } = await chat.send("Ada is leaving.");
    const { run } = events.findLast(({ type }) => type === "plan");
    expect(run.steps[0]).toEqual({ name: "List access", state: "excused", reason: "She never had an account." });
    const [entry] = (await kernel.calls({ operator: NEXT })).results;
    expect(entry.warnings[0]).toContain("not done as written: She never had an account.");
    expect(await kernel.plans.runAt(entry)).toMatchObject({ run: run.run, status: "running" });
  });

  test("can do so through toolkernel_call, where its agent has a searched catalog", async () => {
    const through = ([[name, input]]) => [["toolkernel_call", { name, input }]];
    const script = [through(START), through(LIST), next(), "Listed."];
    const { chat, model } = await officeChat(script, { agent: { catalog: "search" } });
    expect(statesIn(await chat.send("Ada is leaving."))).toEqual(["done", "current", "waiting"]);
    expect(model.results[0]).toMatch(/^Step 1 of 3/);
  });

  test("is stopped when it only goes round in plan control", async () => {
    const { chat, model } = await officeChat(({ results }) => (results.length === 0 ? START : next()));
    expect(await chat.send("Ada is leaving.")).toMatchObject({
      reason: "error",
      message: expect.stringContaining("no further"),
    });
    expect(model.requests).toHaveLength(9);
  });
});

describe("a run", () => {
  async function begun(plan = {}, folder = scratch()) {
    const { config } = office(plan);
    const kernel = await openKernel({ ...config, agents: { ...config.agents, other: config.agents.it } }, { folder });
    const call = (name, input = {}, conversation = "one") => kernel.agent("it").call(name, input, { conversation });
    return { kernel, call, run: (await call("offboard")).data.run };
  }

  test("does not take a refused call, or one from another conversation, for its step's", async () => {
    const { call } = await begun();
    await call("access_list", { user: "ada" }, "two");
    await call("access_list", { user: 7 });
    expect((await call(NEXT)).error.message).toContain("was refused (invalid_input)");
    expect(codeOf(await call(NEXT, {}, "two"))).toBe("not_found");
  });

  test("needs a new call for each step that names the same tool", async () => {
    const { call } = await begun({ steps: [STEPS[2], STEPS[2]] });
    await call("mail_notify", { text: "Hi" });
    expect((await call(NEXT)).data.step.number).toBe(2);
    expect(codeOf(await call(NEXT))).toBe("denied");
  });

  test("is found by its id alone, for its own agent only", async () => {
    const { kernel } = await begun();
    const agent = kernel.agent("it");
    const { run } = (await agent.call("offboard")).data;
    await agent.call("access_list", { user: "ada" });
    expect(codeOf(await agent.call(NEXT))).toBe("not_found");
    expect(codeOf(await kernel.agent("other").call(NEXT, { run }))).toBe("not_found");
    expect((await agent.call(NEXT, { run })).data.step.number).toBe(2);
  });

  test("is its conversation's when the model makes an id up", async () => {
    const { call, run } = await begun({ verify: false });
    expect((await call(NEXT, { run: "1" })).data).toMatchObject({ run, step: { number: 2 } });
  });

  test("moves once for repeats of the same request", async () => {
    const { call } = await begun({ steps: ["Greet them.", "Ask why.", "Say goodbye."] });
    const outcomes = [...(await times(5, () => call(NEXT, { step: 1 }))), await call(NEXT, { step: 1 })];
    expect(outcomes.map(({ data }) => data.step.number)).toEqual([2, 2, 2, 2, 2, 2]);
  });

  test("of a flexible plan skips steps only with a reason", async () => {
    const { call } = await begun({ order: "flexible" });
    expect(codeOf(await call(NEXT, { skip: true }))).toBe("invalid_input");
    const { data, warnings } = await call(NEXT, { step: 2, skip: true, reason: "No access." });
    expect(data.steps.map(({ state }) => state)).toEqual(["skipped", "skipped", "current"]);
    expect(warnings).toHaveLength(2);
  });

  test("goes on when its plan is called again, and can be restarted or stopped", async () => {
    const { call, run } = await begun({ verify: false });
    await call(NEXT);
    expect((await call("offboard")).data).toMatchObject({ run, step: { number: 2 } });
    expect((await call("offboard", { restart: true })).data.step.number).toBe(1);
    expect((await call(NEXT, { run })).data.status).toBe("stopped");
    expect((await call(NEXT, { stop: true, reason: "She stays." })).data).toMatchObject({ reason: "She stays." });
    expect(codeOf(await call(NEXT))).toBe("not_found");
  });

  test("keeps its version through a restart with a changed plan", async () => {
    const folder = scratch();
    const first = await begun({}, folder);
    await first.call("access_list", { user: "ada" });
    await first.kernel.close();
    const { call } = await begun({ steps: ["Say goodbye."] }, folder);
    const [old, fresh] = [await call(NEXT), await call("offboard", {}, "two")];
    expect(old.data).toMatchObject({ run: first.run, step: { name: "Revoke" } });
    expect(fresh.data.version).not.toBe(old.data.version);
  });
});
