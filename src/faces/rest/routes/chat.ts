// The built-in agent, and what a page needs to show its work: a plan's checklist, and an operator's widget.

import * as z from "zod";
import { RequestError } from "../../../core/failure.ts";
import { stringifyJson } from "../../../core/json.ts";
import { decide, holderMayDecide } from "../../chat/approvals.ts";
import { openChat } from "../../chat/chat.ts";
import { Conversation } from "../../chat/conversation.ts";
import { outcomeText } from "../../outcome-text.ts";
import { widgetPage, widgetUri } from "../../widgets/page.ts";
import { route } from "../route.ts";
import { decision, outcome, text } from "../schemas.ts";

const DECISION_WAIT_MS = 900_000;
const KEEP_ALIVE_MS = 15_000;

const names = z.array(text).optional();

export const chatRoutes = [
  route({
    id: "getChat",
    method: "GET",
    path: "/v1/chat",
    role: "any",
    summary: "Say which model the built-in agent has",
    answer: z.object({ model: text.nullable().describe("null when the config has none.") }),
    handle: ({ space }) => ({ model: space.config.model?.name ?? null }),
  }),
  route({
    id: "chat",
    method: "POST",
    path: "/v1/chat",
    role: "caller",
    summary: "Send the built-in agent a message, and stream its turn",
    body: z.strictObject({
      message: text.min(1),
      conversation: text.min(1).max(128).optional().describe("From an earlier turn's `start`."),
      bulk: z.boolean().optional(),
    }),
    media: ["text/event-stream"],
    answer: z.undefined(),
    async handle({ space, agent, by, body: { message, conversation, bulk }, outgoing }) {
      const gone = new AbortController();
      outgoing.on("close", () => gone.abort());
      const chat = openChat(space, { agent, conversation, admin: by !== undefined, waitMs: DECISION_WAIT_MS });
      const alive = setInterval(() => outgoing.headersSent && outgoing.write(":\n\n"), KEEP_ALIVE_MS);
      try {
        for await (const event of chat.stream(message, { bulk, signal: gone.signal })) {
          if (event.type === "start")
            outgoing.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-store" });
          outgoing.write(`data: ${stringifyJson(event)}\n\n`);
        }
      } finally {
        clearInterval(alive);
      }
      return undefined;
    },
  }),
  route({
    id: "confirmChatCall",
    method: "POST",
    path: "/v1/chat/{conversation}/approvals/{id}",
    role: "caller",
    summary: "Give the person's answer to a call that the built-in agent has put to them",
    body: decision.extend({ approve: z.boolean() }),
    answer: outcome,
    async handle({ space, agent, by, params, body }) {
      const conversation = new Conversation(space, agent, params.conversation);
      const worker = await conversation.worker(await conversation.read());
      const approval = await space.approval(params.id);
      if (!worker || !approval || approval.worker !== worker.worker)
        throw new RequestError("not_found", "No call with that id waits in this conversation.");
      if (by === undefined && !holderMayDecide(agent, approval))
        throw new RequestError("denied", `${approval.rule} sends this call to an admin, and only one can decide it.`);
      return decide(space, approval.id, { ...body, by });
    },
  }),
  route({
    id: "getCallPlan",
    method: "GET",
    path: "/v1/calls/{id}/plan",
    role: "admin",
    summary: "Show the run of a plan that a call was made in, as it stands now",
    answer: z.object({
      run: text,
      plan: text,
      version: text,
      status: z.enum(["running", "finished", "stopped"]),
      reason: text.optional(),
      step: z.object({ number: z.int(), name: text, do: text, tools: z.array(text) }).optional(),
      steps: z.array(
        z.object({
          name: text,
          state: z.enum(["done", "excused", "skipped", "current", "waiting"]),
          reason: text.optional(),
          failed: names,
          early: names,
        }),
      ),
    }),
    async handle({ space, params }) {
      const entry = await space.entry(params.id);
      const run = entry && (await space.plans.runAt(entry));
      if (run) return run;
      throw new RequestError("not_found", "No plan was under way at that call.");
    },
  }),
  route({
    id: "getWidget",
    method: "GET",
    path: "/v1/operators/{name}/widget",
    role: "caller",
    summary: "Give the MCP Apps page that shows an operator's results",
    answer: z.object({ uri: text, html: text.describe("A tool's own code: run it only in a sandboxed frame.") }),
    async handle({ agent, params }) {
      const listing = agent.describe(params.name);
      const uri = listing && widgetUri(listing);
      if (!uri) throw new RequestError("not_found", "You have no operator of that name with a widget.");
      const own = widgetPage(uri);
      if (own) return { uri, html: own.text };
      const read = await agent.call(`${listing.source}_resources`, { method: "resources/read", params: { uri } });
      if (read.status !== "ok") throw new RequestError("not_found", `${uri} cannot be read. ${outcomeText(read)}`);
      const [page] = (read.data as { contents?: { text?: string; blob?: string }[] }).contents ?? [];
      return { uri, html: page?.text ?? Buffer.from(page?.blob ?? "", "base64").toString() };
    },
  }),
];
