// What the REST API answers with. These are the server's own types, so a change there fails the type check here.

import type { adminView } from "../../src/faces/operator-view.ts";
import type { Space } from "../../src/kernel/api.ts";
import type { contractChanges } from "../../src/review/changes.ts";
import type { review } from "../../src/review/review.ts";

export type { JournalEntry, JournalPage } from "../../src/core/journal.ts";
export type { Outcome, Status } from "../../src/core/outcome.ts";
export type { CallTree } from "../../src/faces/space-view.ts";
export type {
  ActivityPoint,
  Alert,
  Approval,
  BudgetUse,
  Explanation,
  SourceStatus,
  Usage,
} from "../../src/kernel/api.ts";
export type { OutlineStep } from "../../src/skills/graph.ts";

export type Operator = ReturnType<typeof adminView>;
export type { AgentView } from "../../src/faces/space-view.ts";
export type Stop = ReturnType<Space["stops"]>[number];
export type Finding = Awaited<ReturnType<typeof review>>[number];
export type ContractChange = Awaited<ReturnType<typeof contractChanges>>[number];

export interface List<Item> {
  results: Item[];
  total: number;
  next?: string;
}

export interface Me {
  role: "agent" | "admin";
  name: string;
  space: string;
}
