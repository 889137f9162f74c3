// The config as a person will go on to edit it: commented, with one grant a line.

import { stringify } from "yaml";
import { indent } from "../terminal.ts";
import type { Draft } from "./drafts.ts";

const EXAMPLES = `# files:   { command: npx, args: [-y, "@modelcontextprotocol/server-filesystem", ./data] }
# billing: { openapi: ./billing.yaml, baseUrl: "https://billing.example" }
# tickets: { dataset: ./tickets.csv }
# local:   { module: ./operators.js }`;

const yaml = (value: unknown) => stringify(value, { lineWidth: 0, blockQuote: false }).trimEnd();
const comment = (text: string) => text.replace(/^/gm, "# ");

/** With no lines it is left bare, and not given `[]` or `{}`, so that a line can be added below it. */
const block = (key: string, lines: readonly string[]) => [`${key}:`, ...lines.map((line) => indent(line))].join("\n");

function allowLines({ name, parked, grants, hidesTools }: Draft): string[] {
  const pattern = `- ${yaml(`${name}_*`)}`;
  if (parked) return [comment(pattern)];
  // Without its list of tools, a pattern would grant the ones that the client's file switches off.
  if (!grants && hidesTools) return [comment(`${pattern} # not reached yet, and some of its tools were switched off`)];
  if (!grants) return [`${pattern} # not reached yet: its reads will run, and its writes go to a person`];
  return Array.from(grants, ([tool, grant]) => {
    const line = `- ${yaml(tool.name)}${tool.effect === "write" ? ` # write, ${tool.risk} risk` : ""}`;
    return grant === "deny" ? comment(line) : line;
  });
}

export function configText(drafts: readonly Draft[], agent: string, tokens: { agent: string; admin: string }): string {
  const sources = drafts.map(({ name, settings, parked }) => {
    return parked ? comment(`${parked}\n${yaml({ [name]: settings })}`) : yaml({ [name]: settings });
  });
  const asked = drafts.flatMap(({ grants = [] }) => [...grants].filter(([, grant]) => grant === "ask"));
  const settings = [
    `token: ${tokens.agent} # for HTTP`,
    "# approvals: client # lets the person at this agent's own client approve its calls",
    "# Nothing else is listed or run.",
    block("allow", drafts.flatMap(allowLines)),
    "# These wait for a person first. Remove a line to let it run; a high risk still waits.",
    block(
      "ask",
      asked.map(([tool]) => `- ${yaml(tool.name)}`),
    ),
  ];
  return `# Paths are relative to this file. Secrets are in the .env beside it.

${block("sources", sources.length > 0 ? sources : [EXAMPLES])}

agents:
  ${yaml(agent)}:
${indent(settings.join("\n"), 4)}

admins:
  admin:
    token: ${tokens.admin}
`;
}
