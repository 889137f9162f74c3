// What is wrong with the config and its sources, as opposed to any one contract.

import type { Rule } from "../rule.ts";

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
      health.state === "degraded"
        ? {
            source: name,
            message: `It cannot be reached, so it was not checked: ${health.reason}`,
            fix: "Start it, or mend its settings.",
          }
        : [],
    ),
};

const withheldTool: Rule = {
  id: "withheld-tool",
  severity: "warning",
  summary: "A tool that is not offered, as its schema has no plain meaning or its name is taken.",
  check: ({ space }) =>
    space.sources().flatMap(({ name: source, withheld }) =>
      withheld.map(({ name, reason }) => ({
        source,
        message: `${name} is withheld: ${reason}`,
        fix: "Mend its definition at the source.",
      })),
    ),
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

const noEmbedder: Rule = {
  id: "no-embedder",
  severity: "note",
  summary: "A dataset that cannot be searched by meaning, as no embedder is configured.",
  check: ({ space: { config } }) =>
    Object.entries(config.embedder ? {} : config.sources)
      .filter(([, settings]) => "dataset" in settings)
      .map(([source]) => ({
        source,
        message: `With no embedder there is no ${source}_similar, to search by meaning and across languages.`,
        fix: "Set `embedder` to an OpenAI-compatible endpoint or a local model; docs/datasets.md shows how.",
      })),
};

export const setupRules = [config, sourceDown, withheldTool, uncheckedLink, noEmbedder];
