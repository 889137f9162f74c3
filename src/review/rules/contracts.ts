// Contracts that have changed since they were pinned, as findings.

import { type ContractChange, contractChanges } from "../changes.ts";
import type { Found, Rule, Severity } from "../rule.ts";
import { some } from "./vocabulary.ts";

const TELLING: Record<ContractChange["class"], [Severity, string]> = {
  breaking: ["error", "It is held, as its source made a breaking change"],
  loosened: ["warning", "Its source loosened a hint, and the pinned one still holds"],
  reworded: ["warning", "Its source reworded it, so a field may have changed its meaning"],
  compatible: ["note", "Its source made a compatible change, which agents do not see yet"],
  added: ["warning", "It is not in toolkernel.lock"],
  removed: ["warning", "Its source no longer offers it"],
};

function tell(change: ContractChange, locked: boolean): Found {
  const { operator, source, differences, consumers, breaks } = change;
  const [usual, opening] = TELLING[change.class];
  const listed = differences.slice(0, 3).map(({ path, message }) => `${path} ${message}`);
  if (differences.length > 3) listed.push(`and ${differences.length - 3} more`);
  const stopped = change.held || change.class === "removed" ? consumers.map(({ name }) => name) : [];
  const broken = [...new Set(breaks.map(({ consumer }) => consumer))];
  const sentences = [
    opening + (listed.length > 0 ? `: ${listed.join("; ")}` : ""),
    stopped.length > 0 && `It is used by ${some(stopped, Infinity)}`,
    broken.length > 0 && `Accepting it would break ${some(broken, Infinity)}`,
  ];
  return {
    operator,
    source,
    field: differences[0]?.path,
    // A lock file is kept so that CI fails when it no longer tells the truth.
    severity: locked || stopped.length > 0 ? "error" : usual,
    message: `${sentences.filter(Boolean).join(". ")}.`,
    fix: `${broken.length > 0 ? "Mend those" : "Read the change"}, then run \`toolkernel accept ${operator}\`.`,
  };
}

export const contractRules: Rule[] = [
  {
    id: "contract-changed",
    severity: "warning",
    summary: "A contract that is not as it was pinned.",
    check: async ({ space }) => (await contractChanges(space)).map((change) => tell(change, space.contracts.locked)),
  },
];
