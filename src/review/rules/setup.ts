// What is wrong with the config and its sources, as opposed to any one contract.

import { whyDown } from "../reviewable.ts";
import type { Rule, Subject } from "../rule.ts";

const config: Rule = {
  id: "config",
  severity: "error",
  summary: "A mistake in the config, with which `serve` would not start.",
  check: ({ space }) =>
    space.problems.map(({ path, message }) => ({ setting: path, message, fix: "Mend the setting." })),
};

const sourceDown: Rule = {
  id: "source-down",
  severity: "error",
  summary: "A source that cannot be reached, so that its contracts cannot be checked.",
  check: ({ space }) =>
    space.sources().flatMap(({ name, health }) =>
      health.state !== "up"
        ? {
            source: name,
            message: `It is down, so what it offers today may not have been checked: ${whyDown(health)}`,
            fix: "Start it, or mend its settings.",
          }
        : [],
    ),
};

/** What the sources withhold: a dataset's search by meaning, or else anything else. */
const withheldIn = ({ space }: Subject, similar: boolean) =>
  space.sources().flatMap(({ name: source, withheld }) => {
    const dataset = "dataset" in (space.config.sources[source] ?? {});
    return withheld
      .filter(({ name }) => similar === (dataset && name === "similar"))
      .map((each) => ({ source, ...each }));
  });

const withheldTool: Rule = {
  id: "withheld-tool",
  severity: "warning",
  summary: "A tool that is not offered, as its schema has no plain meaning or its name is taken.",
  check: (subject) =>
    withheldIn(subject, false).map(({ source, name, reason }) => ({
      source,
      message: `${name} is withheld: ${reason}`,
      fix: "Mend its definition at the source.",
    })),
};

const uncheckedLink: Rule = {
  id: "unchecked-link",
  severity: "note",
  summary: "A value passed between a skill's steps that can be checked only when it runs.",
  check: ({ space }) =>
    space.skills.inspect(space.catalog).notes.map(({ path, message }) => ({
      setting: path,
      message,
      fix: "Give the earlier operator an output schema that says more, or guard the step with `expect`.",
    })),
};

const noSimilar: Rule = {
  id: "no-similar",
  severity: "note",
  summary: "A dataset that cannot be searched by meaning, and how to get that.",
  check: (subject) =>
    withheldIn(subject, true).map(({ source, reason }) => ({
      source,
      message: `There is no ${source}_similar, to search by meaning: ${reason}.`,
      fix: "If it is not wanted, set `similar: false` on the source.",
    })),
};

export const setupRules = [config, sourceDown, withheldTool, uncheckedLink, noSimilar];
