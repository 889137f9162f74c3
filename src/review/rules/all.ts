import type { Rule } from "../rule.ts";
import { contractRules } from "./contracts.ts";
import { descriptionRules } from "./descriptions.ts";
import { governanceRules } from "./governance.ts";
import { inputRules } from "./inputs.ts";
import { nameRules } from "./names.ts";
import { planRules } from "./plans.ts";
import { resultRules } from "./results.ts";
import { setupRules } from "./setup.ts";

export const RULES: readonly Rule[] = [
  ...setupRules,
  ...contractRules,
  ...nameRules,
  ...descriptionRules,
  ...inputRules,
  ...resultRules,
  ...governanceRules,
  ...planRules,
];
