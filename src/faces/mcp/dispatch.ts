// Takes a JSON-RPC message from either transport and gives its answer. Every method of each era is listed here.

import { messageOf, RequestError } from "../../core/failure.ts";
import { isExact, isObject, type JsonObject } from "../../core/json.ts";
import {
  INTERNAL_ERROR,
  INVALID_PARAMS,
  INVALID_REQUEST,
  METHOD_NOT_FOUND,
  PARSE_ERROR,
  SERVER_INFO_KEY,
} from "../../core/mcp-words.ts";
import type { BadBody } from "../http/body.ts";
import { callTool } from "./calls.ts";
import { encodeResult, type Part, partsOf } from "./encode.ts";
import { Exchange, type Link } from "./exchange.ts";
import { discover, initialize, setLogLevel } from "./handshake.ts";
import { checkHeaders } from "./headers.ts";
import { listen, subscribe, unsubscribe } from "./listen.ts";
import { completePrompt, getPrompt, listPrompts } from "./prompts.ts";
import { errorMessage, objectParam, RpcError, serverInfo } from "./protocol.ts";
import { completeResource, listResources, listTemplates, readResource } from "./resources.ts";
import { cancelTask, getTask, taskResult, updateTask } from "./tasks.ts";
import { listTools } from "./tool-list.ts";

/** The JSON of a response, whole or in parts, and its HTTP status. */
export interface Answer {
  body: string | Part[];
  status: number;
}

/** Gives an object that is the answer's own to change, or a finished result's JSON. */
type Handler = (exchange: Exchange) => JsonObject | Promise<JsonObject | Buffer>;

const LARGEST_BATCH = 100;

const complete: Handler = (exchange) =>
  objectParam(exchange.params, "ref").type === "ref/prompt" ? completePrompt(exchange) : completeResource(exchange);

const common: Record<string, Handler> = {
  "tools/call": callTool,
  "tools/list": listTools,
  "resources/list": listResources,
  "resources/templates/list": listTemplates,
  "resources/read": readResource,
  "prompts/list": listPrompts,
  "prompts/get": getPrompt,
  "completion/complete": complete,
  "tasks/get": getTask,
  "tasks/cancel": cancelTask,
};

const inSessions = new Map<string, Handler>(
  Object.entries({
    ...common,
    initialize,
    ping: () => ({}),
    "logging/setLevel": setLogLevel,
    "resources/subscribe": subscribe,
    "resources/unsubscribe": unsubscribe,
    "tasks/result": taskResult,
  }),
);

const stateless = new Map<string, Handler>(
  Object.entries({
    ...common,
    "server/discover": discover,
    "subscriptions/listen": listen,
    "tasks/update": updateTask,
  }),
);

function handlerFor(exchange: Exchange): Handler {
  if (exchange.stateless && exchange.link.headers) checkHeaders(exchange, exchange.link.headers);
  exchange.checkVersion();
  const handler = (exchange.stateless ? stateless : inSessions).get(exchange.method);
  if (handler) return handler;
  const message = `MCP ${exchange.version} has no method ${exchange.method.slice(0, 100)} that this server offers.`;
  throw new RpcError(METHOD_NOT_FOUND, message, { status: exchange.stateless ? 404 : 200 });
}

function failure(id: string, thrown: unknown, link: Link): Answer {
  if (thrown instanceof RpcError) return { body: errorMessage(id, thrown), status: thrown.status };
  if (thrown instanceof RequestError) return failure(id, new RpcError(INVALID_PARAMS, thrown.message), link);
  link.caller.space.log.error("An MCP request could not be answered", { error: messageOf(thrown) });
  return failure(
    id,
    new RpcError(INTERNAL_ERROR, "The request could not be answered. The server's log says why."),
    link,
  );
}

export function unreadable({ status, message }: BadBody): RpcError {
  return new RpcError(status === 400 ? PARSE_ERROR : INVALID_REQUEST, message, { status });
}

function invalid(link: Link, message: string, id = "null"): Answer {
  return failure(id, new RpcError(INVALID_REQUEST, message, { status: 400 }), link);
}

async function answer(request: JsonObject, method: string, link: Link): Promise<Answer | undefined> {
  const { id } = request;
  if (typeof id !== "string" && typeof id !== "number") return invalid(link, "An id must be a string or a number.");
  const idText = isExact(request, "id") ? String(id) : JSON.stringify(id);
  const params = request.params ?? {};
  if (!isObject(params)) return invalid(link, "params must be an object.", idText);
  const running = link.session?.running;
  let exchange: Exchange | undefined;
  try {
    exchange = new Exchange(id, method, params, link);
    const handler = handlerFor(exchange);
    running?.set(id, exchange);
    // With no session to send a notification in, hanging up is how a client cancels.
    if (!running) link.gone.addEventListener("abort", exchange.signal.abort.bind(exchange.signal));
    const result = await handler(exchange);
    if (exchange.signal.aborted) return undefined;
    const start = `{"jsonrpc":"2.0","id":${idText},"result":`;
    if (Buffer.isBuffer(result)) return { body: [Buffer.from(start), result, "}"], status: 200 };
    if (exchange.stateless) {
      result.resultType ??= "complete";
      if (isObject(result._meta)) result._meta[SERVER_INFO_KEY] = serverInfo;
      else result._meta = { [SERVER_INFO_KEY]: serverInfo };
    }
    const json = encodeResult(result);
    return { body: typeof json === "string" ? `${start}${json}}` : [Buffer.from(start), ...json, "}"], status: 200 };
  } catch (thrown) {
    return exchange?.signal.aborted ? undefined : failure(idText, thrown, link);
  } finally {
    if (exchange) exchange.answered = true;
    if (running?.get(id) === exchange) running?.delete(id);
  }
}

/** Only the 2025-03-26 revision has batches. */
async function answerBatch(messages: unknown[], link: Link): Promise<Answer | undefined> {
  if (!link.session || messages.length === 0 || messages.length > LARGEST_BATCH || !messages.every(isObject)) {
    return invalid(link, `A batch needs a session, and holds from 1 to ${LARGEST_BATCH} messages.`);
  }
  const answers = await Promise.all(messages.map((message) => receive(message, link)));
  const parts = answers.flatMap((each) => (each ? [",", ...partsOf(each.body)] : []));
  return parts.length > 0 ? { body: ["[", ...parts.slice(1), "]"], status: 200 } : undefined;
}

/** Undefined for what takes no answer: a notification, a response, a cancelled request. Never throws or rejects. */
export function receive(message: unknown, link: Link): Promise<Answer | undefined> | Answer | undefined {
  if (Array.isArray(message)) return answerBatch(message, link);
  if (!isObject(message) || message.jsonrpc !== "2.0") return invalid(link, "Expected a JSON-RPC 2.0 message.");
  const { method, params } = message;
  if (typeof method === "string" && message.id !== undefined) return answer(message, method, link);
  if (method === "notifications/cancelled") {
    if (isObject(params)) link.session?.running.get(params.requestId)?.signal.abort();
  } else if (typeof method !== "string") {
    if (!("result" in message || "error" in message)) return invalid(link, "A request needs a method.");
    link.session?.hear(message);
  }
  return undefined;
}
