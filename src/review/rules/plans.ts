// What makes a plan less likely to finish. What would stop it outright is a load error, and is told as one.

import type { LinkedPlan } from "../../plans/link.ts";
import type { Found, Rule, Subject } from "../rule.ts";

type Step = LinkedPlan["steps"][number];

const LOOP =
  /\b(?:for|on|to|from|in|with|per)\s+(?:each|every|all)\b|\b(?:each|every|all) (?:of|one)\b|\bone by one\b|\bone at a time\b|\brepeat\b|\b(?:each|every)\s+(?!time\b|other\b)\w/i;

const eachStep =
  (check: (step: Step, subject: Subject) => Pick<Found, "message" | "fix">[]) =>
  (subject: Subject): Found[] =>
    subject.space.plans.inspect(subject.space.catalog).flatMap((plan) =>
      plan.steps.flatMap((step, index) =>
        check(step, subject).map(({ message, fix }) => ({
          operator: plan.name,
          field: `step ${index + 1}`,
          setting: ["plans", plan.name, "steps", index],
          message: step.at ? `${step.at}: ${message}` : message,
          fix,
        })),
      ),
    );

const heavyStep: Rule = {
  id: "plan-heavy-step",
  severity: "warning",
  summary: "A plan's step that names three or more tools.",
  check: eachStep(({ tools }) => {
    if (tools.length < 3) return [];
    const pairs = tools.flatMap((_, at) => (at % 2 === 0 ? tools.slice(at, at + 2).join(" and ") : []));
    const message = `It names ${tools.length} tools, and a model is reliable with one or two in a step.`;
    return [{ message, fix: `Split it into ${pairs.length} steps: ${pairs.join("; then ")}.` }];
  }),
};

const loop: Rule = {
  id: "plan-loop",
  severity: "warning",
  summary: "A plan's step that calls a tool for each item, and may meet the turn limit.",
  check: eachStep((step, { space }) => {
    if (step.bulk || step.tools.length === 0 || !LOOP.test(step.do)) return [];
    const { limit, bulkLimit } = space.config.turns;
    const message = `It seems to call ${step.tools.join(" and ")} for each item, and a turn pauses after ${limit} calls.`;
    return [
      { message, fix: `Say \`bulk: true\` to allow ${bulkLimit}, or expect the person to be asked to continue.` },
    ];
  }),
};

const widgetLoop: Rule = {
  id: "plan-widget-loop",
  severity: "warning",
  summary: "A tool with a widget, in a plan's step that calls it for each item.",
  check: eachStep((step, { space }) =>
    step.tools.flatMap((tool) => {
      const { settings, contract } = space.catalog.get(tool) ?? {};
      const upstream = (contract?.extras?._meta as { ui?: { resourceUri?: string } } | undefined)?.ui?.resourceUri;
      if (!(settings?.widget ?? upstream) || !(step.bulk || LOOP.test(step.do))) return [];
      const message = `${tool} has a widget, and an MCP client makes a frame for each of its calls.`;
      return { message, fix: "Use a tool with no widget for the items, and show one summary in a step of its own." };
    }),
  ),
};

const doubtfulTool: Rule = {
  id: "plan-tool",
  severity: "warning",
  summary: "A word in a plan's step that looks like a tool and is none, or a tool there that cannot be called now.",
  check: eachStep(({ doubtful, tools }, { space }) => [
    ...doubtful.map((word) => ({
      message: `${word} looks like a tool's name, and there is no such tool.`,
      fix: 'Mend the name, or put it in "quotes" if it is not meant as a tool.',
    })),
    ...tools.flatMap((tool) => {
      const { status = "active", held, settings } = space.catalog.get(tool) ?? {};
      if (status === "active" && !held) return [];
      const fix = settings?.replacedBy ? `Name ${settings.replacedBy}.` : "Restore it, or name another tool.";
      return { message: `${tool} is ${held ? "held" : status}.`, fix };
    }),
  ]),
};

export const planRules = [heavyStep, loop, widgetLoop, doubtfulTool];
