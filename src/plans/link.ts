// A plan against the catalog and the agents: which tools its steps name, and what would make it fail in silence.

import { hash } from "node:crypto";
import { didYouMean } from "../core/names.ts";
import type { Listing, Lookup } from "../core/operator.ts";
import { Grant } from "../kernel/policy/grant.ts";
import type { Reference } from "../kernel/registry/references.ts";
import type { AgentSettings } from "../kernel/settings.ts";
import { type Mentions, mentionsIn } from "./mentions.ts";
import type { Plan } from "./settings.ts";

export interface LinkedPlan extends Omit<Plan, "steps"> {
  /** A hash of all that a run follows. */
  version: string;
  steps: (Plan["steps"][number] & Mentions)[];
}

export function linkPlans(plans: readonly Plan[], catalog: Lookup): LinkedPlan[] {
  const names = plans.map(({ name }) => name);
  return plans.map((plan) => {
    const texts = plan.steps.map((step) => step.do);
    const mentions = mentionsIn(texts, catalog, names);
    const steps = plan.steps.map((step, index) => {
      const found = mentions[index] as Mentions;
      return { ...step, ...found, tools: found.tools.filter((tool) => tool !== plan.name) };
    });
    const followed = [plan.order, plan.verify, steps.map((step) => [step.name, step.do, step.bulk])];
    return { ...plan, steps, version: hash("sha256", JSON.stringify(followed)).slice(0, 12) };
  });
}

/** What a grant needs to know of a plan, which is not in the catalog while it is being made. */
const asListing = (name: string): Listing => ({
  name,
  source: "plans",
  tool: name,
  kind: "plan",
  contract: { description: "", input: {} },
  effect: "read",
  risk: "low",
  status: "active",
  settings: {},
});

export function planProblems(
  plan: LinkedPlan,
  catalog: Lookup,
  agents: Readonly<Record<string, AgentSettings>>,
): Reference[] {
  const holders = Object.entries(agents)
    .map(([name, settings]) => ({ name, grant: new Grant(`agent:${name}`, settings) }))
    .filter(({ grant }) => !grant.denial(asListing(plan.name)));
  const everything = () => catalog.all().filter(({ kind }) => kind !== "builtin");
  const names = (listings: readonly Listing[]) => listings.map(({ name }) => name);

  return plan.steps.flatMap(({ at, tools, unknown }, index) => {
    const path = ["plans", plan.name, "steps", index];
    const where = at ? `${at}: ` : "";
    const absent = unknown.map((word) => {
      const hint = didYouMean(word, names(everything())) || " `toolkernel list` shows what there is.";
      const message = `${where}there is no tool named ${word}.${hint} If it is not meant as a tool, put it in "quotes".`;
      return { path, message, missing: word };
    });
    const ungranted = tools.flatMap((tool) =>
      holders.flatMap(({ name, grant }) => {
        const refusal = grant.denial(catalog.get(tool) ?? asListing(tool));
        if (!refusal) return [];
        const own = everything().filter((listing) => !grant.denial(listing));
        const hint = didYouMean(tool, names(own));
        const message = `${where}agent ${name} has this plan, but ${refusal.message}${hint} Grant it, or take the plan from ${name}.`;
        return { path, message };
      }),
    );
    return [...absent, ...ungranted];
  });
}
