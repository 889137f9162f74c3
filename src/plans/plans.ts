// The one entry to plans. Each is offered as a tool that starts a run, and one built-in tool moves any run on. They
// change nothing but the run, so they are reads: it is the calls of a plan's steps that are judged and confirmed.

import type { Problem } from "../core/failure.ts";
import type { JournalEntry } from "../core/journal.ts";
import type { Lookup, Operator } from "../core/operator.ts";
import { conversationKey } from "../kernel/call/turns.ts";
import type { AgentSettings } from "../kernel/settings.ts";
import { callsOf } from "./evidence.ts";
import { type LinkedPlan, linkPlans, planProblems } from "./link.ts";
import { advance, latestRun, type Move, type PlansHost, start } from "./progress.ts";
import { NEXT_STEP, presentStep, type RunView, runs, started, viewOf } from "./run.ts";
import type { Plan } from "./settings.ts";

export interface Plans {
  build(catalog: Lookup): { operators: Operator[]; problems: Problem[] };
  /** The plans, with the tools that their steps name in this catalog. */
  inspect(catalog: Lookup): LinkedPlan[];
  /** This call, and the others of its operator in the step that its conversation is on, oldest first. */
  callsInStep(call: string): Promise<JournalEntry[]>;
  /** The run that was under way in a call's conversation when it was made, as that run stands now. */
  runAt(entry: JournalEntry): Promise<RunView | undefined>;
}

const settings = { effect: "read", retry: "off" } as const;

const startInput = {
  type: "object",
  properties: {
    restart: { type: "boolean", description: "Gives up the run that is under way, and begins again at step 1." },
  },
  additionalProperties: false,
};

const moveInput = {
  type: "object",
  properties: {
    run: { type: "string", maxLength: 64, description: "The run's id, as the step gave it." },
    step: { type: "integer", minimum: 1, description: "The number of the step that you have finished." },
    reason: {
      type: "string",
      maxLength: 1000,
      description: "Only when the step was not done as written: why not. The person sees it.",
    },
    skip: { type: "boolean", description: "Passes over the step, where the plan allows that. Needs a reason." },
    stop: { type: "boolean", description: "Gives up the whole plan. Needs a reason." },
  },
  additionalProperties: false,
};

export function openPlans(
  plans: readonly Plan[],
  agents: Readonly<Record<string, AgentSettings>>,
  host: PlansHost,
): Plans {
  const nextStep: Operator = {
    name: NEXT_STEP,
    kind: "builtin",
    contract: {
      description:
        "Finishes the present step of a plan, and gives the next. Call it after you have done the step and have its tools' results.",
      input: moveInput,
    },
    settings,
    run: (input, context) => advance(host, input as Move, context),
  };

  const operatorOf = (plan: LinkedPlan): Operator => ({
    name: plan.name,
    kind: "plan",
    contract: {
      description: `${plan.description}\nThis is a plan: call it first, and it gives you its steps one at a time.`,
      input: startInput,
    },
    settings,
    uses: [...new Set(plan.steps.flatMap(({ tools }) => tools))],
    run: (input, context) => start(host, plan, (input as { restart?: boolean }).restart ?? false, context),
  });

  return {
    build(catalog) {
      const linked = linkPlans(plans, catalog);
      return {
        operators: linked.length > 0 ? [...linked.map(operatorOf), nextStep] : [],
        problems: linked.flatMap((plan) => planProblems(plan, catalog, agents)),
      };
    },
    inspect: (catalog) => linkPlans(plans, catalog),
    async runAt({ id, agent, conversation }) {
      const prefix = `${conversationKey(host.vault, agent, conversation)}/`;
      const begun = await host.records.list(started, { prefix, before: `${prefix}${id}~` });
      for (const { value } of begun.slice(-20).reverse()) {
        const run = await host.records.get(runs, value);
        if (run && (presentStep(run) || id <= (run.marks.at(-1) ?? ""))) return viewOf(run);
      }
      return undefined;
    },
    async callsInStep(call) {
      const entry = plans.length > 0 && (await host.entry(call));
      const run = entry && (await host.records.transact((tx) => latestRun(tx, host, entry)));
      return run ? callsOf(host.journal, run, { operator: entry.operator, after: run.marks.at(-1) }) : [];
    },
  };
}
