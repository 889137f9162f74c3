// Findings as SARIF 2.1.0, which code hosts show beside the lines of a pull request.

import { hash } from "node:crypto";
import { relative, sep } from "node:path";
import type { JsonObject } from "../core/json.ts";
import type { Finding } from "./review.ts";
import { RULES } from "./rules/all.ts";

/** SARIF reads brackets as links and braces as placeholders. */
const plain = (text: string) => text.replace(/[[\]\\]/g, "\\$&").replace(/[{}]/g, "$&$&");

/** Files are named from `base`, which should be the root of the repository. */
export function toSarif(findings: readonly Finding[], base: string, version: string): JsonObject {
  const rules = RULES.map(({ id, summary, severity }) => ({
    id,
    shortDescription: { text: summary },
    defaultConfiguration: { level: severity },
  }));
  const results = findings.map(({ rule, severity, place, message, fix, also, file, line }) => ({
    ruleId: rule,
    level: severity,
    message: { text: plain(`${[place, ...(also ?? [])].join(", ")}: ${message} ${fix}`) },
    locations: [
      {
        ...(file && {
          physicalLocation: {
            artifactLocation: { uri: relative(base, file).split(sep).map(encodeURIComponent).join("/") },
            region: { startLine: line ?? 1 },
          },
        }),
        logicalLocations: [{ fullyQualifiedName: place }],
      },
    ],
    partialFingerprints: { "finding/v1": hash("sha256", `${rule} ${place} ${message}`).slice(0, 32) },
  }));
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [{ tool: { driver: { name: "toolkernel", version, rules } }, results }],
  };
}
