// The review and changed contracts, for admins. The rules are loaded when they are first asked for.

import * as z from "zod";
import { RequestError } from "../../../core/failure.ts";
import { listOf, pageOf, paging } from "../paging.ts";
import { route } from "../route.ts";
import { named, text } from "../schemas.ts";

const severity = z.enum(["error", "warning", "note"]);
const difference = z.enum(["breaking", "loosened", "reworded", "compatible"]);
const breakage = z.object({ consumer: text, message: text });

const finding = named(
  "Finding",
  z.object({
    rule: text,
    severity,
    place: text,
    message: text,
    fix: text,
    source: text.optional(),
    operator: text.optional(),
    field: text.optional(),
    also: z.array(text).optional().describe("Other operators with the very same finding."),
    file: text.optional(),
    line: z.int().optional(),
  }),
);

const change = named(
  "ContractChange",
  z.object({
    operator: text,
    source: text,
    tool: text,
    class: z.enum([...difference.options, "added", "removed"]),
    held: z.boolean(),
    digest: text.describe("Names the offered contract. Send it to accept exactly what was read."),
    differences: z.array(
      z.object({
        class: difference,
        path: text,
        message: text,
        before: z.unknown().optional(),
        after: z.unknown().optional(),
      }),
    ),
    consumers: z.array(z.object({ kind: text, name: text })),
    breaks: z.array(breakage),
  }),
);

export const reviewRoutes = [
  route({
    id: "listFindings",
    method: "GET",
    path: "/v1/findings",
    role: "admin",
    summary: "Review the catalog and the config, as `toolkernel check` does",
    query: paging.extend({ severity: severity.optional(), operator: text.optional() }),
    answer: listOf(finding),
    async handle({ space, query }) {
      const { review } = await import("../../../review/review.ts");
      const wanted = (await review(space)).filter(
        ({ severity, operator, also = [] }) =>
          severity === (query.severity ?? severity) && [undefined, operator, ...also].includes(query.operator),
      );
      return pageOf(wanted, query);
    },
  }),
  route({
    id: "listContractChanges",
    method: "GET",
    path: "/v1/contracts/changes",
    role: "admin",
    summary: "List the contracts that are not as they were pinned",
    query: paging,
    answer: listOf(change),
    async handle({ space, query }) {
      const { contractChanges } = await import("../../../review/changes.ts");
      return pageOf(await contractChanges(space), query);
    },
  }),
  route({
    id: "acceptContract",
    method: "POST",
    path: "/v1/contracts/{name}/accept",
    role: "admin",
    summary: "Take an operator's changed contract, or all of a source's, if nothing that uses it would break",
    body: z.strictObject({
      digest: z
        .union([text, z.array(text)])
        .optional()
        .describe("Refuses any contract but the one that was read."),
      force: z.boolean().optional().describe("Takes it even if it breaks a consumer."),
    }),
    answer: listOf(change),
    async handle({ space, by, params, body: { digest, force } }) {
      const { acceptChanges } = await import("../../../review/changes.ts");
      const digests = digest === undefined ? undefined : [digest].flat();
      const { accepted, changes, breaks } = await acceptChanges(space, { names: [params.name], digests, force, by });
      if (accepted) return { results: changes, total: changes.length };
      const broken = breaks.slice(0, 5).map(({ consumer, message }) => `${consumer}: ${message}`);
      throw new RequestError("conflict", `Nothing was accepted, as it would break ${broken.join(" ")}`);
    },
  }),
];
