import { describe, expect, test } from "vitest";
import { Failure } from "../../src/index.ts";
import { asksForAll } from "../../src/plans/intent.ts";
import { codeOf, openKernel, read, times, write } from "../support/kernel.ts";
import { NEXT, office, officeChat, revoke, STEPS, SYSTEMS, statesIn } from "./office.ts";

/** Revokes one system a request, going by the results that it has seen. */
function oneByOne({ request, results }) {
  if (request.tool_choice === "none") return "I paused.";
  const system = SYSTEMS.find((each) => !results.some((result) => result.includes(`"revoked":"${each}"`)));
  return system ? [revoke(system)] : "All revoked.";
}
const ALL = SYSTEMS.map(revoke);
const labels = (items) => items.map(({ label }) => label);
const sorted = (list) => list.toSorted();

describe("revoking access to 30 systems", () => {
  test("pauses after 20 with no bulk intent, and continue makes the other 10", async () => {
    const { chat, done } = await officeChat(oneByOne);
    const first = await chat.send("Take away Ada's access.");
    expect(first).toMatchObject({ reason: "paused", text: "I paused." });
    expect(labels(first.items.done)).toEqual(SYSTEMS.slice(0, 20));
    expect(labels(first.items.left)).toEqual(["s21"]);
    expect((await chat.send("continue")).reason).toBe("done");
    expect(done).toEqual(SYSTEMS);
  });

  test("does not overshoot in a parallel batch, and repeats nothing when the model starts over", async () => {
    const { chat, done, model } = await officeChat([ALL, "I paused.", ALL, "All revoked."]);
    const first = await chat.send("Take away Ada's access.");
    expect(done).toHaveLength(20);
    expect(first.message).toContain(`(10): access_revoke (${SYSTEMS.slice(20).join(", ")})`);
    expect(model.results.at(-1)).toMatch(/^Paused.*Made.*\(20\).*Not made \(10/s);
    expect((await chat.send("continue")).reason).toBe("done");
    expect(sorted(done)).toEqual(sorted(SYSTEMS));
  });

  test("reminds a model that skips an item after continue", async () => {
    const script = [ALL, "I paused.", ALL.slice(21), "All revoked.", [ALL[20]], "Now all are."];
    const { chat, done, model } = await officeChat(script);
    await chat.send("Take away Ada's access.");
    await chat.send("continue");
    expect(model.requests[4].messages.at(-1).content).toContain("still not made: access_revoke (s21)");
    expect(sorted(done)).toEqual(sorted(SYSTEMS));
  });

  test("does not press for what was held back when the person asks for less", async () => {
    const { chat, done } = await officeChat([ALL, "I paused.", [revoke("s30")], "Done."]);
    await chat.send("Take away Ada's access.");
    const { message } = await chat.send("Only s30 now, and leave the rest.");
    expect([done.length, message]).toEqual([21, expect.stringContaining("not made since: access_revoke (s21,")]);
  });

  test.each([
    ["the request asks for every item", "Revoke Ada's access to all of her systems.", {}],
    ["the caller says that it is bulk work", "Take away Ada's access.", { bulk: true }],
  ])("takes one turn when %s", async (_, request, options) => {
    const { chat, done } = await officeChat(oneByOne);
    expect((await chat.send(request, options)).reason).toBe("done");
    expect(done).toEqual(SYSTEMS);
  });

  test("takes one turn when the plan says so, and the next turn has the usual limit", async () => {
    const script = [[["offboard"]], ALL, [[NEXT]], "Done.", ALL, "I paused."];
    const { chat, done } = await officeChat(script, { plan: { bulk: true, steps: [STEPS[1]] } });
    expect((await chat.send("Ada is leaving.")).reason).toBe("done");
    expect(done).toHaveLength(30);
    expect((await chat.send("Once more.")).reason).toBe("paused");
  });

  test("keeps a plan on its step through the pause, until the items that were left are made", async () => {
    const excuse = [NEXT, { reason: "I met the limit." }];
    const script = [[["offboard"]], [...ALL, excuse], "I paused.", [[NEXT]], ALL.slice(20), [[NEXT]], "Done."];
    const { chat, model } = await officeChat(script, { plan: { steps: [STEPS[1]] } });
    const first = await chat.send("Ada is leaving.");
    expect([first.reason, ...statesIn(first)]).toEqual(["paused", "current"]);
    expect(statesIn(await chat.send("continue"))).toEqual(["done"]);
    expect(model.results[32]).toContain("These were left when the turn paused: access_revoke (s21, s22,");
  });
});

describe("a turn that a caller marks", () => {
  const open = async (operators, turns = { limit: 3, bulkLimit: 5 }) => {
    const { config } = office();
    const agent = (await openKernel({ ...config, operators: [...config.operators, ...operators], turns })).agent();
    return (id, name, input = {}, bulk = false) => agent.call(name, input, { conversation: "c", turn: { id, bulk } });
  };

  test("counts failed calls, and neither retries nor plan control", async () => {
    let attempts = 0;
    const flaky = () => (++attempts < 3 ? Promise.reject(new Failure("busy", { code: "unavailable" })) : "ok");
    const call = await open([read("flaky", flaky, { retry: { attempts: 3, backoff: "1ms" } })]);
    const calls = [["offboard"], ["flaky"], [NEXT], ["mail_notify", { text: "bounce" }], ["nothing"], ["flaky"]];
    const codes = [];
    for (const [name, input] of calls) codes.push(codeOf(await call("t", name, input)));
    expect(codes).toEqual(["ok", "ok", "denied", "tool_error", "not_found", "turn_limit"]);
  });

  test("has the bulk limit of the settings", async () => {
    const call = await open([]);
    const outcomes = await times(9, () => call("t", "access_list", { user: "ada" }, true));
    expect(outcomes.filter(({ status }) => status === "ok")).toHaveLength(5);
  });

  test("may try again after the pause what had failed, and repeat a write in a later turn", async () => {
    const call = await open([]);
    for (const system of ["s1", "nowhere", "s2", "s3"]) await call("one", ...revoke(system));
    expect(codeOf(await call("two", ...revoke("s1")))).toBe("duplicate");
    expect(codeOf(await call("two", ...revoke("nowhere")))).toBe("tool_error");
    expect(codeOf(await call("three", ...revoke("s1")))).toBe("ok");
  });

  test("repeats nothing when a question comes before continue, or when a write had needed a second try", async () => {
    let tries = 0;
    const call = await open([write("pay", ({ to }) => (++tries === 1 ? Promise.reject(new Error("busy")) : to))]);
    for (const to of ["ada", "ada", "bob", "cy"]) await call("one", "pay", { to });
    await call("two", "access_list", { user: "ada" });
    const { error } = await call("three", "pay", { to: "ada" });
    expect(error).toMatchObject({ code: "duplicate", message: expect.stringContaining("starting with pay (cy)") });
  });

  test("keeps masked fields out of what it says is done and left", async () => {
    const call = await open([write("pay", () => "paid", { mask: ["card"] })], { limit: 1 });
    await call("t", "pay", { card: "4111-1111", to: "ada" });
    const { message } = (await call("t", "pay", { card: "5500-0000", to: "bob" })).error;
    expect(message).toMatch(/ada.*bob/s);
    expect(message).not.toMatch(/4111|5500/);
  });
});

test.each([
  ["Revoke access to all 30 systems", true],
  ["Close every open ticket.", true],
  ["For each customer, send the notice", true],
  ["Remove her everywhere", true],
  ["Hi all, please refund order 7", false],
  ["First of all, find the invoice. That's all.", false],
  ["Don't revoke all of them, just the wiki", false],
  ["It fails every time I log in", false],
  ["Install the small one", false],
])("%s: bulk is %s", (request, bulk) => expect(asksForAll(request)).toBe(bulk));
