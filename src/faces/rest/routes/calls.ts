// Making a call, and following it afterwards.

import type { IncomingMessage, ServerResponse } from "node:http";
import * as z from "zod";
import { keepExact } from "../../../core/json.ts";
import type { ContentBlock, Outcome } from "../../../core/outcome.ts";
import { Cancellation } from "../../../kernel/cancellation.ts";
import { callParameters } from "../../parameters.ts";
import { traceIn } from "../../trace.ts";
import { httpStatus, OUTCOME_STATUSES } from "../http-status.ts";
import { HttpError, route } from "../route.ts";
import { callError, decision, outcome, text } from "../schemas.ts";

const LONGEST_WAIT_S = 300;
const WAIT = `\`wait=N\` waits up to N seconds (at most ${LONGEST_WAIT_S}) for a pending call to end.`;

const input = z.unknown().describe("The operator's input.");

/** RFC 7240's Prefer header. As it requires, what is not understood is ignored. */
function preferences({ headers: { prefer } }: IncomingMessage): { background?: boolean; waitMs?: number } {
  if (prefer === undefined) return {};
  const seconds = /(?:^|[,;])\s*wait\s*=\s*"?(\d+)/i.exec(String(prefer))?.[1] ?? 0;
  const background = /(?:^|[,;])\s*respond-async\b/i.test(String(prefer));
  return { background, waitMs: Math.min(Number(seconds), LONGEST_WAIT_S) * 1000 };
}

function keyOf({ headers }: IncomingMessage): string | undefined {
  // The header's specification puts the key in quotes, and most clients leave them off.
  const key = (headers["idempotency-key"] as string | undefined)?.replace(/^"(.*)"$/, "$1");
  if (key === "") throw new HttpError(400, "invalid_input", "Idempotency-Key is empty. Give a key, or leave it out.");
  return key;
}

function onHangUp(outgoing: ServerResponse, listener: () => void): void {
  outgoing.on("close", () => outgoing.writableFinished || listener());
}

/** A lone block of text says nothing that `data`, which was read from it, does not, and would double the answer. */
function lean(answer: Outcome): Outcome {
  if (answer.status !== "ok" || answer.structured || answer.cut || answer.content?.length !== 1) return answer;
  const { type, text, ...more } = answer.content[0] as ContentBlock;
  return type === "text" && Object.keys(more).length === 0
    ? keepExact(answer, { ...answer, content: undefined })
    : answer;
}

/** Reading a call has succeeded whatever became of the call, so the only other status is 404. */
function found(outgoing: ServerResponse, answer: Outcome): Outcome {
  if (answer.status === "refused" && answer.error.code === "not_found") outgoing.statusCode = 404;
  return lean(answer);
}

export const callRoutes = [
  route({
    id: "call",
    method: "POST",
    path: "/v1/operators/{name}/call",
    role: "caller",
    summary: "Call an operator",
    query: callParameters.extend({
      turn: text.min(1).max(256).optional().describe("The turn that this call counts toward."),
      bulk: z.stringbool().optional().describe("true when the turn is bulk work, which has a higher limit."),
    }),
    headers: {
      "Idempotency-Key": "Repeats with the same key reach the tool at most once.",
      Prefer: `\`respond-async\` runs the call as a job. ${WAIT}`,
      traceparent: "W3C trace context.",
    },
    body: input,
    answer: outcome,
    statuses: OUTCOME_STATUSES,
    async handle({ agent, by, params: { name }, query, body, incoming, outgoing }) {
      const { background, waitMs } = preferences(incoming);
      const key = keyOf(incoming);
      // When the caller hangs up, a read that nobody can collect is cancelled. Cancelling a write would only make
      // its fate unknown, so it runs to its end.
      const gone = new Cancellation();
      const signal = new Cancellation();
      onHangUp(outgoing, () => {
        gone.abort();
        if (!background && key === undefined && agent.describe(name)?.effect === "read") signal.abort();
      });
      let answer: Outcome = await agent.call(name, body, {
        key,
        signal,
        gone,
        background,
        waitMs: background ? 0 : waitMs,
        cut: true,
        version: query.version,
        priority: query.priority,
        timeoutMs: query.timeout,
        conversation: query.conversation ?? (by && `admin:${by}`),
        turn: query.turn === undefined ? undefined : { id: query.turn, bulk: query.bulk },
        trace: traceIn(incoming.headers),
      });
      if (background && waitMs && answer.status === "pending") {
        answer = await agent.status(answer.id, { waitMs, signal: gone, cut: true });
      }
      if (answer.status === "pending") outgoing.setHeader("location", `/v1/calls/${answer.id}`);
      else if (answer.status !== "ok" && answer.error.retryAfterMs !== undefined) {
        outgoing.setHeader("retry-after", Math.ceil(answer.error.retryAfterMs / 1000));
      }
      outgoing.statusCode = httpStatus(answer);
      return lean(answer);
    },
  }),
  route({
    id: "explain",
    method: "POST",
    path: "/v1/operators/{name}/explain",
    role: "caller",
    summary: "Say why a call would run or not, without making it",
    body: input,
    answer: z.object({
      verdict: z.enum(["run", "ask", "refuse"]),
      checks: z.array(z.object({ stage: text, passed: z.boolean(), message: text })),
      error: callError.optional(),
    }),
    handle: ({ agent, params, body }) => agent.explain(params.name, body),
  }),
  route({
    id: "getCall",
    method: "GET",
    path: "/v1/calls/{id}",
    role: "any",
    summary: "Read a call's present outcome",
    headers: { Prefer: `For an agent, ${WAIT}` },
    answer: outcome,
    statuses: [200, 404],
    async handle({ space, agent, params: { id }, incoming, outgoing }) {
      if (!agent) return found(outgoing, await space.status(id));
      const signal = new Cancellation();
      onHangUp(outgoing, () => signal.abort());
      return found(outgoing, await agent.status(id, { waitMs: preferences(incoming).waitMs, signal, cut: true }));
    },
  }),
  route({
    id: "cancelCall",
    method: "POST",
    path: "/v1/calls/{id}/cancel",
    role: "any",
    summary: "Cancel a call that has not ended",
    body: decision,
    answer: outcome,
    statuses: [200, 404],
    async handle({ space, agent, by, params: { id }, body, outgoing }) {
      return found(outgoing, await (agent ? agent.cancel(id) : space.cancel(id, { ...body, by })));
    },
  }),
  route({
    id: "getResultPage",
    method: "GET",
    path: "/v1/calls/{id}/pages/{page}",
    role: "caller",
    summary: "Read a page, counted from 1, of a result that was cut",
    answer: z.object({ text, page: z.int(), pages: z.int() }),
    handle({ agent, params: { id, page } }) {
      if (!/^\d+$/.test(page)) throw new HttpError(400, "invalid_input", "A page is a whole number, counted from 1.");
      return agent.page(id, Number(page));
    },
  }),
];
