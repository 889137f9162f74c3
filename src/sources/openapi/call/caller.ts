// One call, from its input to its result.

import { Failure } from "../../../core/failure.ts";
import type { JsonObject } from "../../../core/json.ts";
import type { Result, RunContext } from "../../../core/operator.ts";
import { formatSize } from "../../../core/units.ts";
import type { Output } from "../import/output.ts";
import { type Channel, Conversation, isRead } from "./conversation.ts";
import { awaitJob, monitorOf } from "./job.ts";
import { failureOf, resultOf } from "./reply.ts";
import { isRedirect, linkOf, type Reply, type Request } from "./transport.ts";

export interface Route {
  channel: Channel;
  write(input: JsonObject): Request;
  output: Output;
  jobTimeoutMs: number;
  /** What to add to a 404, when the base URL may be its cause. */
  notFoundAdvice?: string;
}

const undescribed = new WeakSet<object>();

/** Whether this is data that the operation's own schema does not describe, such as the end of its job. */
export const isUndescribed = (data: unknown) => undescribed.has(data as object);

function asUndescribed(result: Result): Result {
  if (typeof result.data === "object" && result.data !== null) undescribed.add(result.data);
  return result;
}

/** A redirect that was not followed is the answer itself when it says that a write is done, or is documented. */
async function redirected(reply: Reply, route: Route, conversation: Conversation): Promise<Result> {
  const { status, request } = reply;
  const url = linkOf(reply, "location");
  const isDone = status === 303 && !isRead(request.method);
  if (isDone && url?.origin === request.origin) {
    const product = await conversation.get(url).catch(() => undefined);
    if (product?.status === 200 && product.body) return resultOf(product, product.body, route.output.expectsJson);
  }
  const isDocumented = route.output.statuses.includes(String(status)) || route.output.statuses.includes("3XX");
  // After a 301, 307 or 308 a write has still to be made, whatever the document says.
  if (isDone || status === 304 || (isDocumented && (isRead(request.method) || status === 302))) {
    return { data: { status, location: url?.href ?? null } };
  }
  const advice =
    url && url.origin !== request.origin
      ? `It points to ${url.origin}, which is neither the source's baseUrl nor in its redirectOrigins.`
      : "The redirect was not followed.";
  throw failureOf(reply, conversation.scrub, advice);
}

export async function call(route: Route, input: JsonObject, context: RunContext): Promise<Result> {
  const request = route.write(input);
  const { idempotency, effect } = context.settings;
  const isWrite = effect ? effect === "write" : !isRead(request.method);
  if (typeof idempotency === "object" && idempotency.header && isWrite) {
    request.headers[idempotency.header.toLowerCase()] = context.key;
  }
  if (context.trace) Object.assign(request.headers, context.trace);
  const conversation = new Conversation(route.channel, context, request.origin);
  const reply = await conversation.send(request);
  const { status, body } = reply;
  if (isRedirect(status) || status === 304) return asUndescribed(await redirected(reply, route, conversation));
  if (status === 401 || status === 403)
    throw failureOf(reply, conversation.scrub, route.channel.connection.advice(context.agent).trim());
  if (status >= 300) throw failureOf(reply, conversation.scrub, status === 404 ? route.notFoundAdvice : undefined);
  const monitor = status === 202 && reply.request.origin === request.origin && monitorOf(reply);
  if (monitor) return asUndescribed(await awaitJob(reply, monitor, conversation, context, route.jobTimeoutMs));
  if (!body) {
    const message = `The service answered ${status} with more than ${formatSize(route.channel.maxBytes)}`;
    if (isWrite) return { data: null, warnings: [`${message}, which was dropped.`] };
    throw new Failure(`${message}. Ask for less at a time.`, { code: "too_large", details: { status } });
  }
  const result = resultOf(reply, body, route.output.expectsJson);
  if (status !== 202) return result;
  const accepted = await result;
  return {
    ...accepted,
    warnings: [
      ...(accepted.warnings ?? []),
      "The service accepted the request (202), and named no job to follow: the work may not be finished.",
    ],
  };
}
