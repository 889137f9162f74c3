import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { review } from "../../src/review/review.ts";
import { openKernel, read } from "../support/kernel.ts";
import { scratch } from "../support/paths.ts";
import { office, STEPS } from "./office.ts";

const withSteps = (steps, agent = {}, more = []) => {
  const { config } = office({ steps }, agent);
  return openKernel({ ...config, operators: [...config.operators, read("search"), read("getUser"), ...more] });
};
const stepsOf = (kernel) => kernel.plans.inspect(kernel.catalog)[0].steps;

describe("a step", () => {
  test.each([
    ["Call access_list, then `access_revoke`.", ["access_list", "access_revoke"]],
    ["Tell HR (mail\\_notify).", ["mail_notify"]],
    ["Do a search of your memory, with getUser.", ["getUser"]],
    ["Find them with search.", ["search"]],
    ["Use mail_notify, not mall_notify.", ["mail_notify"]],
    ["Never take access away with access_revoke here; use access_list.", ["access_list"]],
    ["Don't forget to call mail_notify.", ["mail_notify"]],
    ["Do not go on without calling mail_notify.", ["mail_notify"]],
    ["If they do not answer call mail_notify.", ["mail_notify"]],
    ['Write to it_desk@example.com with "needs_review", as in run_book.md, on an iPhone.', []],
  ])("%s names %j", async (step, tools) => {
    expect(stepsOf(await withSteps([step]))[0].tools).toEqual(tools);
  });

  test.each([
    [
      "Tell HR with mail_notfy.",
      /plans\.offboard\.steps\[0\]: there is no tool named mail_notfy\. Did you mean mail_notify/,
    ],
    ["Tell the team with slack_post.", /there is no tool named slack_post/],
    ["getUsr gives their name.", /Did you mean getUser/],
  ])("%s is a load error", async (step, message) => {
    await expect(withSteps([step])).rejects.toThrow(message);
  });

  test("that names a tool which an agent with the plan lacks is a load error, with the nearest that it has", async () => {
    const steps = [STEPS[2]];
    await expect(withSteps(steps, { allow: ["offboard", "mall_notify"] })).rejects.toThrow(
      /agent it has this plan, but mail_notify is not granted.*Did you mean mall_notify/,
    );
    await expect(withSteps(steps, { deny: ["mail_*"] })).rejects.toThrow(/denied by agents\.it\.deny\[0\]/);
    const without = await withSteps(steps, { allow: ["access_*"] });
    expect(
      without
        .agent()
        .tools()
        .map(({ name }) => name),
    ).not.toContain("toolkernel_next_step");
  });

  test("may name a tool of a source that has not come up", async () => {
    const plans = { p: { description: "d", steps: ["Look with crm_find."] } };
    const config = { sources: { crm: { command: "never-started" } }, plans, agents: { a: { allow: ["*"] } } };
    expect(stepsOf(await openKernel(config, { sources: "none" }))[0].tools).toEqual(["crm_find"]);
  });
});

test("a plan is started without approval, and is among what a removed tool would break", async () => {
  const kernel = await withSteps(STEPS, { confirm: "writes" });
  expect((await kernel.agent().call("offboard")).status).toBe("ok");
  const [problem] = kernel.problemsWith(new Map([["access_revoke", undefined]]));
  expect(problem.path).toEqual(["plans", "offboard", "steps", 1]);
});

test("a plan cannot share its name with a tool", async () => {
  await expect(withSteps(STEPS, {}, [read("offboard")])).rejects.toThrow(/the name offboard is taken/);
});

describe("a Markdown plan", () => {
  function load(content) {
    const folder = scratch();
    writeFileSync(join(folder, "leave.md"), content);
    return openKernel({ ...office().config, plans: { leave: "leave.md" } }, { folder });
  }
  const SECTIONS = `---\norder: flexible\n---\n# Leaving\n\nUse when someone leaves.\n\n## 1. List access\nFind their systems with access_list.\n<!-- with access_gone -->\n\n## Step 2: Tell HR\nTell HR with mail_notify.\n`;
  const LIST = `---\ndescription: Use when someone leaves.\norder: flexible\n---\n## Steps\n1. **List access**: Find their systems with access_list.\n2. **Tell HR.** Tell HR with mail_notify.`;

  test.each([
    ["sections", SECTIONS],
    ["a numbered list", LIST],
    ["text with no-break spaces", SECTIONS.replaceAll("## ", "##\u00a0")],
    ["a byte order mark and CRLF", `\ufeff${SECTIONS.replaceAll("\n", "\r\n")}`],
  ])("is read from %s", async (_, content) => {
    const kernel = await load(content);
    expect(kernel.plans.inspect(kernel.catalog)[0]).toMatchObject({
      description: "Use when someone leaves.",
      order: "flexible",
      steps: [STEPS[0], STEPS[2]],
    });
  });

  test("with a Steps section takes its other sections as the description", async () => {
    const kernel = await load("# Leaving\n## When\nSomeone leaves.\n## Steps\n1. Wave.\n2. Go.\n## Notes\nBe kind.");
    expect(kernel.plans.inspect(kernel.catalog)[0]).toMatchObject({
      description: "## When\nSomeone leaves.\n\n## Notes\nBe kind.",
      steps: [{ do: "Wave." }, { do: "Go." }],
    });
  });

  test.each([
    [SECTIONS.replace("mail_notify", "mail_notif"), /leave\.md:12: there is no tool named mail_notif\./],
    [SECTIONS.replace("order", "ordr"), /ordr is not a setting\. Did you mean order/],
    ["Use it.\n1. Wave.\n2. Go.\n## Notes\nBe kind.", /line 2 begins a numbered list, and sections follow/],
    ["Just words.", /it has no steps/],
    ["1. Wave.", /say when to use it/],
    [Buffer.from(`\ufeff${SECTIONS}`, "utf16le"), /not UTF-8/],
  ])("says what is wrong with it (%#)", async (content, message) => {
    await expect(load(content)).rejects.toThrow(message);
  });
});

test("check warns of a heavy step, a loop, a widget in a loop and a word like a tool's name", async () => {
  const steps = [
    "Call access_list, getUser and mail_notify.",
    "For each system, call access_revoke.",
    { do: "For each system, call mall_notify.", bulk: true },
    "Note the leaving_date.",
  ];
  const findings = await review(await withSteps(steps, {}, [{ access_revoke: { widget: "confirmation" } }]));
  const own = findings.filter(({ rule }) => rule.startsWith("plan-"));
  expect(own.map(({ rule, field }) => `${field} ${rule}`)).toEqual([
    "step 1 plan-heavy-step",
    "step 2 plan-loop",
    "step 2 plan-widget-loop",
    "step 4 plan-tool",
  ]);
  expect(own[0].fix).toBe("Split it into 2 steps: access_list and getUser; then mail_notify.");
});
