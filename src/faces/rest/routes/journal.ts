import * as z from "zod";
import { journalFilter, wholeNumber } from "../../parameters.ts";
import { type CallTree, callTree } from "../../space-view.ts";
import { listOf } from "../paging.ts";
import { route } from "../route.ts";
import { amounts, effect, errorCode, flag, instant, named, text, waitReason } from "../schemas.ts";

const details = z.object({
  worker: text,
  effect,
  reason: waitReason,
  error: z.object({ code: errorCode, message: text, details: text.optional() }),
  durationMs: z.number(),
  inputHash: text,
  outputHash: text,
  input: text.describe("A short preview, scrubbed and masked."),
  output: text.describe("A short preview, scrubbed and masked."),
  empty: flag,
  resource: text,
  parent: text,
  step: text,
  version: z.int(),
  conversation: text,
  replayOf: text,
  servedBy: text,
  cost: amounts,
  warnings: z.array(text),
  events: z.array(z.object({ at: instant, type: text, message: text, by: text.optional() })),
});

const entry = named(
  "JournalEntry",
  z.object({
    id: text,
    at: instant,
    agent: text,
    operator: text,
    status: journalFilter.shape.status.unwrap(),
    attempts: z.int(),
    ...details.partial().shape,
  }),
);

const tree: z.ZodType<CallTree> = named(
  "CallTree",
  entry.extend({ children: z.lazy(() => z.array(tree)), childrenCut: flag }),
);

export const journalRoutes = [
  route({
    id: "listCalls",
    method: "GET",
    path: "/v1/calls",
    role: "admin",
    summary: "List the journal, newest first",
    query: journalFilter.extend({ cursor: text.optional().describe("The `next` of the page before.") }),
    answer: listOf(entry).extend({ totalIsFloor: flag.describe("Counting stopped at `total`.") }),
    handle({ space, query: { cursor, ...filter } }) {
      return space.calls(cursor ? { ...filter, [filter.order === "oldest" ? "after" : "before"]: cursor } : filter);
    },
  }),
  route({
    id: "listChanges",
    method: "GET",
    path: "/v1/changes",
    role: "admin",
    summary: "Follow the journal: the entries that were written since `cursor`",
    query: z.strictObject({ cursor: wholeNumber(0).optional().describe("Left out, it gives the present cursor.") }),
    answer: z.object({ results: z.array(entry), cursor: z.int() }),
    handle: ({ space, query }) => space.changes(query.cursor),
  }),
  route({
    id: "getCallEntry",
    method: "GET",
    path: "/v1/calls/{id}/entry",
    role: "admin",
    summary: "Read a call's journal entry, with its steps and fallbacks",
    answer: tree,
    handle: ({ space, params }) => callTree(space, params.id),
  }),
];
