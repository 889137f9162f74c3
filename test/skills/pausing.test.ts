import { describe, expect, test } from "vitest";
import { Failure } from "../../src/index.ts";
import { fails, gate, job, runJob, shop } from "./shop.ts";

const three = (onError = "abort") => `
  - { id: a, call: mark, with: { tag: a } }
  - { id: b, call: mark, with: { tag: b }, onError: ${onError} }
  - { id: c, call: mark, with: { tag: c, note: "\${{ steps.a.tag }}" } }`;
const clerk = (more) => ({ agents: { clerk: { allow: ["*"], confirm: "never", ...more } } });
const guarded = clerk({ ask: [{ match: "mark", when: "input.tag == 'b'" }] });
const lost = () => Promise.reject(new Failure("The line dropped.", { delivery: "lost" }));

async function ended(agent, id) {
  await expect.poll(async () => (await agent.status(id)).status).not.toBe("pending");
  return agent.status(id);
}

async function decide(kernel, decision) {
  await expect.poll(() => kernel.approvals()).toHaveLength(1);
  await kernel[decision]((await kernel.approvals())[0].id);
}

describe("the guard on a tool that a skill calls", () => {
  test("still asks a person, and the run goes on from that step", async () => {
    const { outcome, calls, kernel, agent } = await runJob(three(), { config: guarded });
    expect([outcome.status, calls]).toEqual(["pending", ["a"]]);
    expect(await kernel.approvals()).toMatchObject([{ operator: "mark", input: { tag: "b" }, parent: outcome.id }]);
    const [step] = await kernel.approvals();
    await expect(kernel.approve(outcome.id)).rejects.toThrow(`Decide on the step: ${step.id}.`);
    await decide(kernel, "approve");
    expect(await ended(agent, outcome.id)).toMatchObject({ status: "ok", data: { tag: "c", note: "a" } });
    expect(calls).toEqual(["a", "b", "c"]);
  });

  test("is not asked again after a rejection, even under retry", async () => {
    const { outcome, calls, kernel, agent } = await runJob(three("retry"), { config: guarded });
    await decide(kernel, "reject");
    expect(await ended(agent, outcome.id)).toMatchObject({
      status: "failed",
      error: { code: "rejected" },
      partial: { a: {} },
    });
    expect([calls, await kernel.approvals()]).toEqual([["a"], []]);
  });

  test("still refuses what is denied, not granted or over budget; after a write the run is failed", async () => {
    const run = async (more) => (await runJob(three(), { config: clerk(more) })).outcome;
    expect(await run({ allow: ["job"] })).toMatchObject({ status: "refused", error: { details: { step: "a" } } });
    expect(await run({ deny: [{ match: "mark", when: "input.tag == 'b'" }] })).toMatchObject({
      status: "failed",
      error: { code: "denied" },
    });
    expect(await run({ budgets: [{ unit: "calls", limit: 2, per: "day" }] })).toMatchObject({
      status: "failed",
      error: { code: "over_budget" },
    });
  });

  test("withdraws its request when another branch has failed the run", async () => {
    const steps = "[{ id: b, call: mark, with: { tag: b } }, { id: x, call: look, with: { tag: x }, parallel: true }]";
    const { outcome, kernel } = await runJob(steps, { config: guarded, on: { x: fails("No.") } });
    expect(outcome.status).toBe("failed");
    await expect.poll(() => kernel.approvals()).toEqual([]);
  });

  test("holds inside a nested skill, and for each item of a forEach in turn", async () => {
    const { open, calls } = shop();
    const config = job('[{ id: each, call: inner, forEach: [b, a, b], with: { tag: "${{ item }}" } }]');
    const kernel = await open({ ...config, chains: { inner: { description: "Marks.", steps: ["mark"] } }, ...guarded });
    const { id } = await kernel.agent().call("job", {});
    await decide(kernel, "approve");
    await expect.poll(() => calls).toEqual(["b", "a"]);
    await decide(kernel, "approve");
    expect((await ended(kernel.agent(), id)).data).toEqual([{ tag: "b" }, { tag: "a" }, { tag: "b" }]);
    expect(calls).toEqual(["b", "a", "b"]);
  });
});

describe("a write whose answer never came", () => {
  const unknownOf = async (kernel) => (await kernel.calls({ status: "unknown" })).results[0].id;

  test.each(["skip", "retry", "{ call: echo }"])(
    "pauses the run under onError: %s, until it is resolved",
    async (onError) => {
      const { outcome, calls, kernel, agent } = await runJob(three(onError), { on: { b: lost } });
      expect([outcome.status, outcome.reason, calls]).toEqual(["pending", "paused", ["a", "b"]]);
      await kernel.resolve(await unknownOf(kernel), "ok", { data: { tag: "b" } });
      expect((await ended(agent, outcome.id)).status).toBe("ok");
      expect(calls).toEqual(["a", "b", "c"]);
    },
  );

  test("resolved as failed, fails the run with every write that its siblings had made", async () => {
    const othersDone = gate();
    const on = { a: () => othersDone.opened.then(lost), f: () => othersDone.open() };
    const steps =
      '[{ id: each, call: mark, forEach: [a, b, c, d, e, f], concurrency: 2, with: { tag: "${{ item }}" } }]';
    const { outcome, calls, kernel, agent } = await runJob(steps, { on });
    await kernel.resolve(await unknownOf(kernel), "failed");
    const { status, partial } = await ended(agent, outcome.id);
    expect([status, partial.each.map((each) => each?.tag ?? "-").join("")]).toEqual(["failed", "-bcdef"]);
    expect(calls).toHaveLength(6);
  });
});

describe("cancelling a run", () => {
  test("stops the running step and all later ones, whatever onError says", async () => {
    const [begun, aborted] = [gate(), gate()];
    const a = (_, { signal }) => {
      signal.addEventListener("abort", aborted.open);
      begun.open();
      return new Promise(() => {});
    };
    const { open, calls } = shop({ a });
    const agent = (
      await open(
        job("[{ id: a, call: look, with: { tag: a }, onError: skip }, { id: b, call: mark, with: { tag: b } }]"),
      )
    ).agent();
    const { id } = await agent.call("job", {}, { background: true });
    await begun.opened;
    await agent.cancel(id);
    await aborted.opened;
    expect((await ended(agent, id)).error.code).toBe("cancelled");
    expect(calls).toEqual(["a"]);
  });

  test("in the middle of a write says that the write may have happened", async () => {
    const begun = gate();
    const kernel = await shop({ b: () => new Promise(() => begun.open()) }).open(job(three()));
    const { id } = await kernel.agent().call("job", {}, { background: true });
    await begun.opened;
    await kernel.cancel(id);
    const { error, partial } = await ended(kernel.agent(), id);
    const [unknown] = (await kernel.calls({ status: "unknown" })).results;
    expect([error.code, error.details.unknown, partial]).toEqual(["cancelled", [unknown.id], { a: { tag: "a" } }]);
  });

  test("that is paused withdraws its request for approval", async () => {
    const { outcome, kernel, agent, calls } = await runJob(three(), { config: guarded });
    await agent.cancel(outcome.id);
    expect(await ended(agent, outcome.id)).toMatchObject({
      status: "failed",
      error: { code: "cancelled" },
      partial: { a: { tag: "a" } },
    });
    await expect.poll(() => kernel.approvals()).toEqual([]);
    expect(calls).toEqual(["a"]);
  });
});

describe("versions", () => {
  const tagged = (tag, more) => job(`[{ id: a, call: look, with: { tag: ${tag} } }]`, more);

  test("one that has run cannot be edited, and stays callable after the version is raised", async () => {
    const { open } = shop();
    await (await open(tagged("draft"))).close();
    const first = await open(tagged("one"));
    await first.agent().call("job", {});
    await first.close();
    await expect(open(tagged("two"))).rejects.toThrow("Raise the version: set version: 2");
    await (await open(tagged("one", "description: Reworded."))).close();

    const second = await open(tagged("two", "version: 2"));
    const call = (kernel, version?) => kernel.agent().call("job", {}, { version });
    expect([(await call(second)).data, (await call(second, 1)).data]).toEqual([{ tag: "two" }, { tag: "one" }]);
    expect((await call(second, 3)).status).toBe("refused");
    await second.close();
    expect((await call(await open(tagged("two", "version: 2\nretire: [1]")), 1)).status).toBe("refused");
  });

  test("an earlier one can be written out, and a step can ask for it", async () => {
    const config = tagged(
      "two",
      "version: 2\nearlier: [{ version: 1, description: Old., steps: [{ id: a, call: look, with: { tag: one } }] }]",
    );
    const kernel = await shop().open({
      ...config,
      chains: { old: { description: "Old.", steps: [{ call: "job", version: 1 }] } },
    });
    expect((await kernel.agent().call("old", {})).data).toEqual({ tag: "one" });
  });

  test.each([
    ["replaced and retired", tagged("two", "version: 2\nretire: [1]")],
    ["removed", {}],
  ])("a run that was paused for days finishes on its own version, though that was %s", async (_, config) => {
    const { open, calls } = shop({ b: lost });
    const first = await open(job(three()));
    const { id } = await first.agent().call("job", {});
    await first.close();
    const later = await open(config, { clock: () => Date.now() + 20 * 86_400_000 });
    await later.resolve((await later.calls({ status: "unknown" })).results[0].id, "ok", { data: { tag: "b" } });
    expect(await ended(later.agent(), id)).toMatchObject({ status: "ok", data: { tag: "c", note: "a" } });
    expect(calls).toEqual(["a", "b", "c"]);
    expect((await later.agent().call("job", {}, { version: 1 })).status).toBe("refused");
  });
});
