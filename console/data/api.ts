// The REST API. Paths are relative, so that the console also works under a proxy's prefix.

import { parseJson, stringifyJson } from "../../src/core/json.ts";
import { cell } from "./cell.ts";
import { session, signOut } from "./session.ts";
import type { List } from "./types.ts";

/** False from when the gateway does not answer until it does again. */
export const reachable = cell(true);
/** Goes up whenever the console has changed something, and everything on screen is then read again. */
export const deeds = cell(0);

export async function request(method: string, path: string, body?: unknown, signal?: AbortSignal): Promise<Response> {
  const { token } = session.get();
  const response = await fetch(path, {
    method,
    headers: { authorization: `Bearer ${token}` },
    body: body === undefined ? null : stringifyJson(body),
    signal: signal ?? (method === "GET" ? AbortSignal.timeout(30_000) : null),
  }).catch((thrown) => {
    if (signal?.aborted) throw thrown;
    reachable.set(false);
    const doubt = method === "GET" ? "" : " The request may have reached it: look before you try again.";
    throw new Error(`The gateway did not answer.${doubt}`);
  });
  reachable.set(true);
  if (response.status === 401 && session.get().token === token) signOut("That token is unknown or has expired.");
  return response;
}

/** A call's outcome is an answer whatever its HTTP status. Any other refusal is thrown, in the server's words. */
export async function answerOf<Answer>(response: Response): Promise<Answer> {
  const isJson = response.headers.get("content-type")?.includes("json");
  const answer = (isJson ? parseJson(await response.text()) : {}) as { id?: string; error?: { message?: string } };
  if (isJson && (response.ok || answer.id)) return answer as Answer;
  throw new Error(answer.error?.message ?? `The gateway answered ${response.status}.`);
}

export const get = <Answer>(path: string) => request("GET", path).then(answerOf<Answer>);

/** Every page of a list. */
export async function getAll<Item>(path: string): Promise<Item[]> {
  const all: Item[] = [];
  for (let cursor: string | undefined = "0"; cursor; ) {
    const page: List<Item> = await get(`${path}${path.includes("?") ? "&" : "?"}limit=1000&cursor=${cursor}`);
    all.push(...page.results);
    cursor = page.next;
  }
  return all;
}

export const send = <Answer>(method: string, path: string, body: unknown = {}) =>
  request(method, path, body)
    .then(answerOf<Answer>)
    .finally(() => deeds.set(deeds.get() + 1));
