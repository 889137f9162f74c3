// The REST API. Every route takes the same steps here: token, role, query, body, handler. Hono only routes: the
// request and the answer stay Node's own, because making their web counterparts costs more than a whole call.

import type { IncomingMessage, ServerResponse } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type Context, Hono } from "hono";
import * as z from "zod";
import type { Kernel, Principal } from "../../app/types.ts";
import { messageOf, RequestError } from "../../core/failure.ts";
import { stringifyJson } from "../../core/json.ts";
import { bearerToken, challenge } from "../http/bearer.ts";
import { BadBody, readJson } from "../http/body.ts";
import { describeProblems } from "../parameters.ts";
import { CONSOLE_FILES, sendConsoleFile } from "./console.ts";
import { openApiDocument } from "./openapi.ts";
import { HttpError, type Request, type Role, type Route } from "./route.ts";
import { routes } from "./routes.ts";

const WAYS_IN = "MCP is at /mcp, over Streamable HTTP, and /openapi.json lists the REST API.";

type Env = { Bindings: HttpBindings };

const REQUEST_STATUS = { invalid_input: 400, denied: 403, not_found: 404, conflict: 409 };
const NO_QUERY = z.strictObject({});

function send(outgoing: ServerResponse, status: number, value: unknown): Response {
  if (outgoing.headersSent) outgoing.end();
  else {
    const text = stringifyJson(value);
    outgoing.writeHead(status, {
      "content-type": "application/json; charset=utf-8",
      "content-length": Buffer.byteLength(text),
      "cache-control": "no-store",
      "x-content-type-options": "nosniff",
    });
    outgoing.end(text);
  }
  return RESPONSE_ALREADY_SENT;
}

function refuse(outgoing: ServerResponse, status: number, code: string, message: string): Response {
  return send(outgoing, status, { status: "refused", error: { code, message, retryable: false } });
}

function checked<Value>(schema: z.ZodType<Value>, value: unknown, where: string): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new HttpError(400, "invalid_input", `In the ${where}: ${describeProblems(result.error)}`);
}

function queryOf(incoming: IncomingMessage): Record<string, string> | undefined {
  const start = incoming.url?.indexOf("?") ?? -1;
  if (start < 0) return undefined;
  const query: Record<string, string> = Object.create(null);
  for (const [name, value] of new URLSearchParams(incoming.url?.slice(start))) {
    if (name in query) throw new HttpError(400, "invalid_input", `In the query: ${name} is given twice.`);
    query[name] = value;
  }
  return query;
}

/** The agent that the request acts as, if any. It refuses whoever the role does not admit. */
function agentFor(role: Role, principal: Principal, named: string | undefined) {
  if (principal.role === "agent") {
    if (role === "admin") throw new HttpError(403, "denied", "This needs an admin's token, and yours is an agent's.");
    if (named === undefined || named === principal.agent.name) return principal.agent;
    throw new HttpError(403, "denied", "An agent's token cannot act as another agent.");
  }
  if (role === "agent") throw new HttpError(403, "denied", "This needs an agent's token, and yours is an admin's.");
  if (named !== undefined) return principal.space.agent(named);
  if (role === "caller") throw new HttpError(403, "denied", "An admin acts as an agent here: add ?agent=NAME.");
  return undefined;
}

async function answer(kernel: Kernel, route: Route, context: Context<Env>): Promise<Response> {
  const { incoming, outgoing } = context.env;
  const token = bearerToken(incoming.headers.authorization);
  const principal = token === undefined ? undefined : await kernel.authenticate(token);
  if (!principal) {
    const message = token ? "The token is unknown or has expired." : "Send a token, as Authorization: Bearer TOKEN.";
    outgoing.setHeader("www-authenticate", challenge(kernel, incoming.headers.host));
    return refuse(outgoing, 401, "unauthenticated", message);
  }
  const given = queryOf(incoming);
  const named = route.role === "admin" ? undefined : given?.agent;
  if (given && named !== undefined) delete given.agent;
  const { space } = principal;
  const agent = agentFor(route.role, principal, named);
  const sent = route.body && (await readJson(incoming, space.config.limits));
  const body = sent === undefined ? {} : sent;
  const request = {
    agent,
    by: principal.role === "admin" ? principal.name : undefined,
    principal,
    space,
    params: context.req.param(),
    query: checked(route.query ?? NO_QUERY, given ?? {}, "query"),
    body: route.body && checked(route.body, body, "body"),
    incoming,
    outgoing,
  };
  outgoing.statusCode = route.statuses?.[0] ?? 200;
  const value = await route.handle(request as Request);
  return send(outgoing, outgoing.statusCode, value);
}

/** Serve it with @hono/node-server, which hands it Node's request and response. */
export function restApp(kernel: Kernel): Hono<Env> {
  const app = new Hono<Env>();
  const honoPath = (route: Route) => route.path.replace(/\{(\w+)\}/g, ":$1");
  for (const route of routes) app.on(route.method, honoPath(route), (context) => answer(kernel, route, context));

  let document: unknown;
  app.get("/openapi.json", ({ env }) => {
    document ??= openApiDocument(routes);
    return send(env.outgoing, 200, document);
  });

  for (const [path, file] of Object.entries(CONSOLE_FILES)) {
    app.get(path, ({ env }) => sendConsoleFile(file, env.incoming, env.outgoing).then(() => RESPONSE_ALREADY_SENT));
  }

  app.notFound(({ env, req }) => {
    const methods = new Set(routes.map((route) => route.method));
    const allowed = [...methods].filter((method) => app.router.match(method, req.path)[0].length > 0).join(", ");
    if (!allowed) return refuse(env.outgoing, 404, "not_found", `There is no such route. ${WAYS_IN}`);
    env.outgoing.setHeader("allow", allowed);
    const hint = req.path === "/" ? ` ${WAYS_IN}` : "";
    return refuse(env.outgoing, 405, "invalid_input", `This route takes ${allowed}, and not ${req.method}.${hint}`);
  });

  app.onError((thrown, { env: { outgoing }, req }) => {
    if (thrown instanceof BadBody) {
      return refuse(outgoing, thrown.status, thrown.status === 413 ? "too_large" : "invalid_input", thrown.message);
    }
    if (thrown instanceof HttpError) return refuse(outgoing, thrown.status, thrown.code, thrown.message);
    if (thrown instanceof RequestError)
      return refuse(outgoing, REQUEST_STATUS[thrown.code], thrown.code, thrown.message);
    kernel.log.error(`${req.method} ${req.path} failed: ${messageOf(thrown)}`);
    const message = "toolkernel could not carry this out. Its log says why.";
    return send(outgoing, 500, { error: { code: "internal", message, retryable: false } });
  });
  return app;
}
