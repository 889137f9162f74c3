// The decisions that need a person. Each answers 200 with the call's outcome as it then stands.

import * as z from "zod";
import { RequestError } from "../../../core/failure.ts";
import { listOf, pageOf, paging } from "../paging.ts";
import { route } from "../route.ts";
import { amounts, budget, decision, instant, named, outcome, risk, text } from "../schemas.ts";

const approval = named(
  "Approval",
  z.object({
    id: text,
    agent: text,
    worker: text.optional(),
    operator: text,
    risk,
    input: z.unknown().describe("The exact arguments, with secrets scrubbed."),
    rule: text,
    cost: amounts,
    budgets: z.array(budget),
    requestedAt: instant,
    expiresAt: instant,
    parent: text.optional(),
  }),
);

const decide = (verb: "approve" | "reject" | "release", summary: string) =>
  route({
    id: `${verb}Call`,
    method: "POST",
    path: `/v1/calls/{id}/${verb}`,
    role: "admin",
    summary,
    body: decision,
    answer: outcome,
    handle: ({ space, by, params, body }) => space[verb](params.id, { ...body, by }),
  });

export const approvalRoutes = [
  route({
    id: "listApprovals",
    method: "GET",
    path: "/v1/approvals",
    role: "admin",
    summary: "List the calls that wait for a person, oldest first",
    query: paging,
    answer: listOf(approval),
    async handle({ space, query }) {
      const page = pageOf(await space.approvalIds(), query);
      return { ...page, results: await space.approvals(page.results) };
    },
  }),
  route({
    id: "getApproval",
    method: "GET",
    path: "/v1/approvals/{id}",
    role: "admin",
    summary: "Show one call that waits for a person",
    answer: approval,
    async handle({ space, params }) {
      const waiting = await space.approval(params.id);
      if (waiting) return waiting;
      throw new RequestError("not_found", `No call with the id ${params.id} waits for approval.`);
    },
  }),
  decide("approve", "Approve a call, which then runs once"),
  decide("reject", "Reject a call; the reason reaches its agent"),
  decide("release", "Free the key and the reservation of a failed write"),
  route({
    id: "resolveCall",
    method: "POST",
    path: "/v1/calls/{id}/resolve",
    role: "admin",
    summary: "Say what became of an unknown write",
    body: decision.extend({
      as: z.enum(["ok", "failed"]),
      data: z.unknown().optional().describe("With ok: the result that repeats of the call are given."),
    }),
    answer: outcome,
    handle: ({ space, by, params, body: { as, ...more } }) => space.resolve(params.id, as, { ...more, by }),
  }),
];
