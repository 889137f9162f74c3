// The stop switch. Each change answers with the stops that then hold.

import * as z from "zod";
import { stopTarget } from "../../space-view.ts";
import { listOf, pageOf, paging } from "../paging.ts";
import { route } from "../route.ts";
import { decision, instant, named, text } from "../schemas.ts";

const stops = named(
  "Stops",
  listOf(z.object({ target: text, at: instant, by: text.optional(), reason: text.optional() })),
);

const change = (verb: "stop" | "resume", method: "PUT" | "DELETE", summary: string) =>
  route({
    id: verb,
    method,
    path: "/v1/stops/{target}",
    role: "admin",
    summary,
    body: decision,
    answer: stops,
    async handle({ space, by, params, body }) {
      await space[verb](stopTarget(params.target), { ...body, by });
      return pageOf(space.stops(), {});
    },
  });

export const stopRoutes = [
  route({
    id: "listStops",
    method: "GET",
    path: "/v1/stops",
    role: "admin",
    summary: "List what is stopped",
    query: paging,
    answer: stops,
    handle: ({ space, query }) => pageOf(space.stops(), query),
  }),
  change("stop", "PUT", "Stop `writes`, `agent:NAME` or `operator:NAME`"),
  change("resume", "DELETE", "Lift a stop"),
];
