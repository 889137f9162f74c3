// A route is declared once. The app serves these declarations, and /openapi.json is made from the same ones.

import type { IncomingMessage, ServerResponse } from "node:http";
import type * as z from "zod";
import type { Principal, Tenant } from "../../app/types.ts";
import type { Agent } from "../../kernel/api.ts";

/** For each role, who the handler acts as. An admin takes an agent's place with `?agent=NAME`. */
export interface Actors {
  /** Admins only. `by` is the admin's name, for the journal. */
  admin: { agent: undefined; by: string };
  /** Agents only. */
  agent: { agent: Agent; by: undefined; principal: { role: "agent" } };
  /** An agent, or an admin in an agent's place. */
  caller: { agent: Agent; by: string | undefined };
  /** As `caller`, or an admin as themselves. */
  any: { agent: Agent | undefined; by: string | undefined };
}
export type Role = keyof Actors;

type Params<Path> = Path extends `${string}{${infer Name}}${infer Rest}`
  ? Record<Name, string> & Params<Rest>
  : unknown;

export type Request<As extends Role = Role, Path = string, Query = unknown, Body = unknown> = Actors[As] & {
  principal: Principal;
  space: Tenant;
  params: Params<Path>;
  query: Query;
  body: Body;
  incoming: IncomingMessage;
  /** A handler may set headers and `statusCode` here. One that streams writes the whole answer itself. */
  outgoing: ServerResponse;
};

export interface Route<As extends Role = Role, Path = string, Query = unknown, Body = unknown, Answer = unknown> {
  /** The OpenAPI operationId. */
  id: string;
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: Path;
  role: As;
  summary: string;
  /** With none, every query parameter is refused. */
  query?: z.ZodType<Query>;
  /** The request headers that it reads, each with its description. */
  headers?: Record<string, string>;
  /** A missing body is read as `{}`. */
  body?: z.ZodType<Body>;
  /** It describes the answer, and is not run on it. */
  answer: z.ZodType<Answer>;
  /** The content types of an answer that is not JSON, which the handler writes itself. */
  media?: readonly string[];
  /** The HTTP statuses that carry `answer`, the usual one first. By default 200. */
  statuses?: readonly number[];
  handle(request: Request<As, Path, Query, Body>): NoInfer<Answer> | Promise<NoInfer<Answer>>;
}

export function route<As extends Role, Path extends string, Query, Body, Answer>(
  declared: Route<As, Path, Query, Body, Answer>,
): Route {
  return declared as unknown as Route;
}

/** A request that is turned away before it reaches the kernel. */
export class HttpError extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}
