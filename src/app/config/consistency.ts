// Mistakes that can be seen in the config alone, before any source is started.

import type { Problem } from "../../core/failure.ts";
import { didYouMean, NAME } from "../../core/names.ts";
import type { SpaceConfig } from "./schema.ts";

export const isReservedSource = (name: string) => /^(toolkernel(_.*)?|code|skills|plans)$/.test(name);

/** What is wrong with a source's name, beside these others. */
function sourceNameFault(name: string, others: readonly string[]): string | undefined {
  if (!/^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$/.test(name)) return "a source's name is up to 40 letters, digits, _ and -.";
  if (isReservedSource(name)) return `the name ${name} is kept for toolkernel's own use. Rename the source.`;
  const shorter = others.find((other) => name.startsWith(`${other}_`));
  return (
    shorter &&
    `the pattern ${shorter}_* would also match the operators of ${name}. Rename it, to ${name.replaceAll("_", "-")} say.`
  );
}

function unknownNames(names: object | undefined, known: object, what: string, path: Problem["path"]): Problem[] {
  return Object.keys(names ?? {})
    .filter((name) => name !== "*" && !Object.hasOwn(known, name))
    .map((name) => ({
      path: [...path, name],
      message: `there is no ${what} named ${name}.${didYouMean(name, Object.keys(known))}`,
    }));
}

/** `tokens` has those of the Spaces that were read before, and gains this one's. */
export function inconsistencies(config: SpaceConfig, tokens: Map<string, string>): Problem[] {
  const { sources, agents, admins, jwt } = config;
  const problems = [
    ...unknownNames(jwt?.agents, agents, "agent", ["jwt", "agents"]),
    ...unknownNames(jwt?.admins, admins, "admin", ["jwt", "admins"]),
  ];
  for (const [name, settings] of Object.entries(sources)) {
    const path = ["sources", name];
    const fault = sourceNameFault(name, Object.keys(sources));
    if (fault) problems.push({ path, message: fault });
    if ("credentials" in settings)
      problems.push(...unknownNames(settings.credentials, agents, "agent", [...path, "credentials"]));
    if ("agents" in settings) problems.push(...unknownNames(settings.agents, agents, "agent", [...path, "agents"]));
  }
  for (const [role, holders] of Object.entries({ agents, admins })) {
    for (const [name, { token }] of Object.entries(holders)) {
      if (!NAME.test(name))
        problems.push({ path: [role, name], message: "a name is up to 64 letters, digits, _ and -." });
      if (token === undefined) continue;
      const other = tokens.get(token);
      if (other)
        problems.push({ path: [role, name, "token"], message: `${other} has the same token. Give each its own.` });
      tokens.set(token, `${role}.${name}`);
    }
  }
  return problems;
}
