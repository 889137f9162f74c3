// Runs every rule over a Space, and gives each finding its place.

import { didYouMean, matches } from "../core/names.ts";
import { mapPaced, pacer } from "../core/pace.ts";
import type { Reviewable } from "./reviewable.ts";
import { type Found, groupBy, type Rule, SEVERITIES, type Severity } from "./rule.ts";
import { RULES } from "./rules/all.ts";
import type { ReviewSettings } from "./settings.ts";

export interface Finding {
  rule: string;
  severity: Severity;
  /** An operator and perhaps a field of it, a source, or a setting. */
  place: string;
  message: string;
  fix: string;
  source?: string | undefined;
  operator?: string | undefined;
  field?: string | undefined;
  /** Other operators of the source with the very same finding. */
  also?: string[];
  /** The nearest setting in the config. */
  file?: string;
  line?: number;
}

export interface ReviewOptions {
  /** Rules to leave out, beside the config's `review.off`. */
  off?: readonly string[] | undefined;
}

/** From this many, the same finding on several operators is told once: they share a schema or a habit. */
const REPEATED = 4;

function toFinding(space: Reviewable, rule: Pick<Rule, "id" | "severity">, found: Found): Finding {
  const { operator, field, setting, message, fix, severity = rule.severity } = found;
  const listing = operator === undefined ? undefined : space.catalog.get(operator);
  const source = found.source ?? listing?.source;
  const home = listing?.kind === "tool" || !listing ? ["sources", source ?? ""] : [listing.source, listing.name];
  const place = operator ? [operator, field].filter(Boolean).join(" ") : (source ?? setting?.join(".") ?? "");
  const at = space.place({ path: setting ?? home, message });
  return { rule: rule.id, severity, place: place || "config", message, fix, source, operator, field, ...at };
}

function foldRepeats(findings: Finding[]): Finding[] {
  const keyOf = ({ source, field, message, fix, operator, place }: Finding) =>
    JSON.stringify([source, field, message, fix, operator ? "" : place]);
  return [...groupBy(findings, keyOf).values()].flatMap((group) => {
    const [first, ...others] = group;
    if (!first || group.length < REPEATED) return group;
    return { ...first, also: others.flatMap(({ operator }) => operator ?? []) };
  });
}

function unknownRules(space: Reviewable, off: ReviewSettings["off"]): Finding[] {
  const ids = RULES.map(({ id }) => id);
  return off.flatMap((entry, index) => {
    const id = typeof entry === "string" ? entry : entry.rule;
    if (ids.includes(id)) return [];
    const message = `There is no rule ${id} to switch off.${didYouMean(id, ids)}`;
    const fix = "`toolkernel check --rules` lists them.";
    return toFinding(space, { id: "config", severity: "error" }, { setting: ["review", "off", index], message, fix });
  });
}

/** The most serious first. It calls no tool and changes nothing. */
export async function review(space: Reviewable, options: ReviewOptions = {}): Promise<Finding[]> {
  const off = [...space.config.review.off, ...(options.off ?? [])];
  const all = space.catalog
    .all()
    .filter(({ kind, status }) => status !== "disabled" && (kind === "tool" || kind === "skill" || kind === "plan"));
  const findings = unknownRules(space, off);
  const pace = pacer();
  for (const rule of RULES) {
    if (off.includes(rule.id)) continue;
    const patterns = off.flatMap((entry) => (typeof entry === "object" && entry.rule === rule.id ? entry.match : []));
    const isOff = (name: string) => patterns.some((pattern) => matches(pattern, name));
    const found = await rule.check({ space, listings: all.filter(({ name }) => !isOff(name)) });
    const kept = [...found].filter(({ operator, source }) => !isOff(operator ?? `${source}_`));
    const placed = await mapPaced(kept, (each) => toFinding(space, rule, each), pace);
    for (const finding of foldRepeats(placed)) findings.push(finding);
    await pace();
  }
  const byPlace = new Intl.Collator("en").compare;
  const rank = ({ severity }: Finding) => SEVERITIES.indexOf(severity);
  return space.scrubber.value(findings.sort((a, b) => rank(a) - rank(b) || byPlace(a.place, b.place)));
}
