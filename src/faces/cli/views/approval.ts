import type { Approval } from "../../../kernel/api.ts";
import { fields, paint, prettyJson } from "../terminal.ts";
import { costText } from "./budgets.ts";
import { moment } from "./time.ts";

export function approvalCard(approval: Approval): string {
  const spent = approval.budgets.map(({ owner, used, limit, unit, per }) => {
    return `${used} of ${limit} ${unit} (${owner}, ${per})`;
  });
  return fields({
    call: approval.id,
    operator: `${paint("bold", approval.operator)} (${approval.risk} risk)`,
    agent: approval.agent + (approval.worker ? `, as worker ${approval.worker}` : ""),
    "step of": approval.parent,
    rule: approval.rule,
    cost: costText(approval.cost),
    spent: spent.join("\n"),
    asked: moment(approval.requestedAt),
    expires: moment(approval.expiresAt),
    input: prettyJson(approval.input),
  });
}
