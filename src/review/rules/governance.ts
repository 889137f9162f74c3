// How operators are set up and granted, judged by the config and by what the journal has seen.

import type { Listing } from "../../core/operator.ts";
import { DEFAULT_TIMEOUT_MS, keyingOf } from "../../core/settings.ts";
import { formatDuration } from "../../core/units.ts";
import { rulesFor } from "../../kernel/policy/rules.ts";
import type { Reviewable } from "../reviewable.ts";
import { eachOperator, eachSource, type Found, groupBy, type Rule } from "../rule.ts";
import { type Field, inputFields } from "./fields.ts";
import { ADDS, READS, REMOVES, some, termSet, termsOf, verbOf, WRITES } from "./vocabulary.ts";

/** Fewer calls than these say too little. */
const CALLS_TO_JUDGE_A_TIMEOUT = 20;
const CALLS_TO_JUDGE_A_GRANT = 100;

const CREATES = termSet("create");

const isGranted = (space: Reviewable, name: string) =>
  space.agents().some((agent) => space.agent(agent.name).describe(name));

/**
 * Whether a second one would be noticed: it holds a quantity, or words for someone to read. What is created under a name
 * or at a path that the caller chooses cannot be created twice.
 */
const matters = (fields: Field[]) =>
  fields.some(({ name }) =>
    /(^|_)(amount|price|total|quantity|items|subject|body|message|email|to|recipients?)$/.test(name),
  ) && !fields.some(({ name, required, top }) => top && required && /(^|_)(name|path|filename|branch)$/.test(name));

function needsKey({ kind, effect, risk, tool, settings, contract }: Listing): boolean {
  const { idempotent, cost } = settings;
  if (kind !== "tool" || effect !== "write" || idempotent || contract.hints?.idempotentHint) return false;
  if (keyingOf(settings).key) return false;
  const verb = verbOf(tool);
  const adds = CREATES.has(verb) ? matters(inputFields(contract)) : ADDS.has(verb);
  // What is deleted twice is as gone as what is deleted once.
  return cost !== undefined || adds || (risk === "high" && !REMOVES.has(verb) && !contract.hints?.destructiveHint);
}

const writeWithoutKey: Rule = {
  id: "write-without-key",
  severity: "warning",
  summary:
    "A granted write with no idempotency key that has a cost, is high risk, or sends or creates something for people.",
  check: eachOperator(
    (listing, { space }) =>
      needsKey(listing) &&
      isGranted(space, listing.name) && {
        setting: ["operators", listing.name],
        message: "It has no idempotency key, so an agent that repeats a call that succeeded does it twice.",
        fix: "Set `idempotency: { key: input.<field> }` to what names one such write, or `idempotent: true` if repeats are harmless.",
      },
  ),
};

const readAsWrite: Rule = {
  id: "read-as-write",
  severity: "note",
  summary: "Tools that are named as reads and do not say that they are.",
  check: eachSource(
    ({ tool, effect, settings, contract: { hints } }) =>
      effect === "write" &&
      settings.effect === undefined &&
      hints?.readOnlyHint === undefined &&
      READS.has(verbOf(tool)) &&
      !termsOf(tool).some((term) => WRITES.has(term)),
    (names) => ({
      message: `With no readOnlyHint, ${some(names)} ${names.length > 1 ? "count as writes" : "counts as a write"}: never retried, and sent to a person under a wildcard grant.`,
      fix: "Where nothing is changed, add `readOnlyHint: true` to the tool, or `effect: read` under `operators`.",
    }),
  ),
};

const timeoutExceedsSkill: Rule = {
  id: "timeout-exceeds-skill",
  severity: "warning",
  summary: "A step that may take longer than its whole skill is allowed.",
  check: eachOperator(({ name, uses = [], settings: { timeout } }, { space }) =>
    uses.flatMap((used) => {
      const step = space.catalog.get(used);
      const allowed = step?.settings.timeout ?? (step?.kind === "tool" ? DEFAULT_TIMEOUT_MS : 0);
      if (timeout === undefined || allowed <= timeout) return [];
      return {
        setting: ["operators", name, "timeout"],
        message: `Its timeout is ${formatDuration(timeout)}, but its step ${used} alone may take ${formatDuration(allowed)}.`,
        fix: `Lower the timeout of ${used}, or raise the skill's.`,
      };
    }),
  ),
};

const timeoutTooTight: Rule = {
  id: "timeout-too-tight",
  severity: "warning",
  summary: "A timeout that the journal shows calls to reach, or to come near.",
  async check({ space, listings }) {
    const usage = await space.usage();
    const found: Found[] = [];
    for (const { name, kind, settings } of listings) {
      if (kind !== "tool" || (usage.get(name)?.calls ?? 0) < CALLS_TO_JUDGE_A_TIMEOUT) continue;
      const timeout = settings.timeout ?? DEFAULT_TIMEOUT_MS;
      const { results } = await space.calls({ operator: name, limit: 200 });
      const sent = results.filter((call) => call.attempts > 0 && call.status !== "pending");
      const tight = sent.filter(({ error, status, attempts, durationMs = 0, events }) =>
        // A call that ran out under an earlier, shorter timeout or its caller's deadline says nothing of this one.
        error?.code === "timeout"
          ? durationMs >= 0.8 * timeout
          : status === "ok" &&
            attempts === 1 &&
            !events?.length &&
            durationMs >= 0.8 * timeout &&
            durationMs <= timeout,
      );
      // A tool that never answers is down, and more time would not help it.
      const answers = sent.some((call) => call.status === "ok");
      if (sent.length < CALLS_TO_JUDGE_A_TIMEOUT || tight.length < Math.max(2, sent.length / 20) || !answers) continue;
      found.push({
        operator: name,
        setting: ["operators", name, "timeout"],
        message: `${tight.length} of its last ${sent.length} calls reached its timeout of ${formatDuration(timeout)}, or came within a fifth of it.`,
        fix: `Raise \`timeout\`, to ${formatDuration(timeout * 2)} say.`,
      });
    }
    return found;
  },
};

const unusedGrant: Rule = {
  id: "unused-grant",
  severity: "warning",
  summary: "Writes that an agent is granted and, in at least 100 calls, has never used.",
  async check({ space, listings }) {
    const found: Found[] = [];
    for (const [agent, { allow }] of Object.entries(space.config.agents)) {
      const { total } = await space.calls({ agent, limit: 1 });
      if (total < CALLS_TO_JUDGE_A_GRANT) continue;
      const unused: string[] = [];
      for (const { name, effect } of listings) {
        if (effect !== "write" || !space.agent(agent).describe(name)) continue;
        if ((await space.calls({ agent, operator: name, limit: 1 })).total === 0) unused.push(name);
      }
      const ruleOf = (name: string) => String(rulesFor(allow, name)[0] ?? -1);
      for (const [index, names] of groupBy(unused, ruleOf)) {
        found.push({
          setting: ["agents", agent, "allow", Number(index)],
          message: `${allow[Number(index)]?.match} lets ${agent} call ${some(names)}, which the journal never shows it calling.`,
          fix: "Grant only the writes that it uses, by name.",
        });
      }
    }
    return found;
  },
};

const noReplacement: Rule = {
  id: "no-replacement",
  severity: "warning",
  summary: "A deprecated operator whose callers are not told what to use in its place.",
  check: eachOperator(({ name, status, settings: { replacedBy } }, { space }) => {
    if (status !== "deprecated") return undefined;
    const next = replacedBy === undefined ? undefined : space.catalog.get(replacedBy);
    if (next?.status === "active" || (replacedBy && space.catalog.awaits(replacedBy))) return undefined;
    return {
      setting: ["operators", name],
      message: replacedBy
        ? `It is replaced by ${replacedBy}, which is ${next?.status ?? "not in the catalog"}.`
        : "It is deprecated, and names nothing to use in its place.",
      fix: "Set `replacedBy` to an active operator, or `status: disabled` once nothing calls it.",
    };
  }),
};

const unfinishableSkill: Rule = {
  id: "unfinishable-skill",
  severity: "warning",
  summary: "An agent that is granted a skill, and not the operators that its steps call.",
  *check({ space, listings }) {
    const skills = listings.filter((listing) => listing.kind === "skill");
    if (skills.length === 0) return;
    const seen = space.skills.inspect(space.catalog);
    for (const { name: who } of space.agents()) {
      const agent = space.agent(who);
      // An operator that is missing or held is another rule's finding.
      const may = (name: string) => {
        const step = space.catalog.get(name);
        return !step || step.held !== undefined || agent.describe(name) !== undefined;
      };
      for (const { name } of skills.filter((skill) => agent.describe(skill.name))) {
        const obstacles = seen.obstacles(name, may);
        if (obstacles.length === 0) continue;
        const needed = some([...new Set(obstacles.map(({ operator }) => operator))]);
        const certain = obstacles.some((obstacle) => obstacle.certain);
        yield {
          operator: name,
          setting: ["agents", who, "allow"],
          severity: certain ? "warning" : "note",
          message: `${who} may start it, but may not call ${needed}, which ${certain ? "every run needs" : "some runs need"}.`,
          fix: `Steps run with the caller's grants: grant ${needed}, or take the skill from ${who}.`,
        };
      }
    }
  },
};

export const governanceRules = [
  writeWithoutKey,
  readAsWrite,
  timeoutExceedsSkill,
  timeoutTooTight,
  unusedGrant,
  noReplacement,
  unfinishableSkill,
];
