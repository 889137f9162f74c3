// From the config's `plans` to plans in one form, with their Markdown files read.

import { resolve } from "node:path";
import { messageOf, type Problem } from "../core/failure.ts";
import { didYouMean } from "../core/names.ts";
import { readText } from "../files/text.ts";
import { type Plan, type PlanSettings, planSchema, type WrittenPlan } from "./settings.ts";

const LARGEST = 1e6;

function firstWords(text: string): string {
  const [sentence = ""] = text.split(/[.!?](?:\s|$)|\n/, 1);
  return sentence.length > 60
    ? `${sentence
        .slice(0, 60)
        .replace(/\s+\S*$/, "")
        .toWellFormed()}…`
    : sentence;
}

function toPlan(name: string, { steps, bulk, ...rest }: WrittenPlan, places: string[] = []): Plan {
  const full = steps.map((written, index) => {
    const step = typeof written === "string" ? { do: written } : written;
    return { name: step.name ?? firstWords(step.do), do: step.do, bulk: step.bulk ?? bulk, at: places[index] };
  });
  return { name, ...rest, steps: full };
}

async function readPlan(name: string, path: string, shown: string): Promise<Plan> {
  const text = readText(path, LARGEST);
  if (text === undefined) throw new Error("there is no such file. Give a Markdown file, or `description` and `steps`.");
  const { raw, lines } = (await import("./markdown.ts")).parseMarkdownPlan(text);
  const { data, error } = planSchema.safeParse(raw);
  const places = lines.map((line) => `${shown}:${line}`);
  if (data) return toPlan(name, data, places);
  const said = error.issues.flatMap((issue) => {
    if (issue.code === "unrecognized_keys")
      return issue.keys.map((key) => `${key} is not a setting.${didYouMean(key, Object.keys(planSchema.shape))}`);
    if (issue.path[0] === "description") return "say when to use it, above the first step or as `description`.";
    return `${issue.path.join(".")}: ${issue.message}`;
  });
  throw new Error(said.join(" "));
}

export async function loadPlans(settings: PlanSettings = {}, folder: string) {
  const loaded = { plans: [] as Plan[], files: [] as string[], problems: [] as Problem[] };
  for (const [name, given] of Object.entries(settings)) {
    if (typeof given !== "string") {
      loaded.plans.push(toPlan(name, given));
      continue;
    }
    const path = resolve(folder, given);
    loaded.files.push(path);
    try {
      loaded.plans.push(await readPlan(name, path, given));
    } catch (error) {
      loaded.problems.push({ path: ["plans", name], message: `${given}: ${messageOf(error)}` });
    }
  }
  return loaded;
}
