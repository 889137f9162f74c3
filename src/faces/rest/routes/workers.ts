import * as z from "zod";
import { spawnOptions } from "../../../kernel/settings.ts";
import { route } from "../route.ts";
import { instant, text } from "../schemas.ts";

export const workerRoutes = [
  route({
    id: "spawnWorker",
    method: "POST",
    path: "/v1/workers",
    role: "agent",
    summary: "Make a worker, with a short-lived token that can do no more than this one",
    body: spawnOptions,
    answer: z.object({ id: text, agent: text, token: text, expiresAt: instant, operators: z.array(text) }),
    statuses: [201],
    async handle({ principal, body }) {
      const worker = await principal.spawn(body);
      const operators = worker.list().map(({ name }) => name);
      return { id: worker.worker, agent: worker.name, token: worker.token, expiresAt: worker.expiresAt, operators };
    },
  }),
];
