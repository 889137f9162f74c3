// How each era asks to hear of changes: 2025 subscribes within its session, and 2026 holds a request open.

import type { JsonObject } from "../../core/json.ts";
import { SUBSCRIPTION_KEY } from "../../core/mcp-words.ts";
import { doorResult } from "./doors.ts";
import type { Exchange } from "./exchange.ts";
import { invalidParams, objectParam, RpcError, textParam } from "./protocol.ts";
import { locate } from "./resources.ts";
import type { Session } from "./session.ts";
import { LIST_CHANGES, MOST_SUBSCRIPTIONS, Watch } from "./watch.ts";

async function follow(exchange: Exchange, watch: Watch, uri: string): Promise<void> {
  if (watch.size >= MOST_SUBSCRIPTIONS) throw invalidParams(`A client may follow ${MOST_SUBSCRIPTIONS} resources.`);
  doorResult(exchange, await watch.subscribe(uri, await locate(exchange, uri)));
}

export async function subscribe(exchange: Exchange): Promise<JsonObject> {
  await follow(exchange, (exchange.link.session as Session).watch(), textParam(exchange.params, "uri"));
  return {};
}

export async function unsubscribe({ link, params }: Exchange): Promise<JsonObject> {
  await (link.session as Session).watch().unsubscribe(textParam(params, "uri"));
  return {};
}

/** Those of `uris` that could be subscribed to. */
async function followAll(exchange: Exchange, watch: Watch, uris: string[]): Promise<string[]> {
  const followed: string[] = [];
  for (const uri of uris) {
    try {
      if (!exchange.signal.aborted) await follow(exchange, watch, uri);
      followed.push(uri);
    } catch (thrown) {
      if (!(thrown instanceof RpcError)) throw thrown;
    }
  }
  return followed;
}

function untilEnded({ signal, gone, link }: Exchange): Promise<void> {
  const endings = [signal, gone, link.stopping];
  return new Promise((resolve) => {
    const end = () => {
      for (const ending of endings) ending.removeEventListener("abort", end);
      resolve();
    };
    for (const ending of endings) ending.addEventListener("abort", end);
    if (endings.some((ending) => ending.aborted)) end();
  });
}

export async function listen(exchange: Exchange): Promise<JsonObject> {
  const filter = objectParam(exchange.params, "notifications");
  const uris = filter.resourceSubscriptions ?? [];
  if (!Array.isArray(uris) || uris.length > MOST_SUBSCRIPTIONS || !uris.every((uri) => typeof uri === "string")) {
    throw invalidParams(`resourceSubscriptions must be a list of at most ${MOST_SUBSCRIPTIONS} URIs.`);
  }
  const lists = LIST_CHANGES.filter((list) => filter[`${list}ListChanged`] === true);
  const _meta = { [SUBSCRIPTION_KEY]: exchange.id };

  // Nothing may come before the acknowledgement, so what is heard sooner waits for it.
  const acknowledged = Promise.resolve().then(async () => {
    const notifications: JsonObject = Object.fromEntries(lists.map((list) => [`${list}ListChanged`, true]));
    if (uris.length > 0) notifications.resourceSubscriptions = await followAll(exchange, watch, uris);
    exchange.tell("notifications/subscriptions/acknowledged", { notifications, _meta });
  });
  const watch = new Watch(exchange.caller, lists, (method, params) => {
    acknowledged.then(() => exchange.tell(method, { ...params, _meta })).catch(() => {});
  });
  try {
    await acknowledged;
    await untilEnded(exchange);
    return { _meta: { ..._meta } };
  } finally {
    watch.close();
  }
}
