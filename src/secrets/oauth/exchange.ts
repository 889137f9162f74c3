// One request to a token endpoint, for any kind of grant.

import * as z from "zod";
import type { Clock } from "../../core/clock.ts";
import { Failure, messageOf, unavailable } from "../../core/failure.ts";
import { fetchOut } from "../../network/proxy.ts";
import type { Client, TokenEndpoint, Tokens } from "./grants.ts";

/** The server understood the request and said no. Asking again will not help. */
export class Declined extends Failure {
  readonly reason: string;

  constructor(url: string, reason: string, description: string | undefined) {
    const words = description ? `${reason}: ${description}` : reason;
    super(`${new URL(url).host} gave no token (${words}).`, {
      code: "unavailable",
      delivery: "unsent",
      transient: false,
    });
    this.reason = reason;
  }
}

/** An authorization server that could not be used just now. */
export function unreachable(url: string, thrown: unknown): Failure {
  const why = messageOf((thrown as Error | undefined)?.cause ?? thrown);
  return unavailable(`No token could be had from ${new URL(url).host}: ${why}.`);
}

const granted = z.object({
  access_token: z.string().regex(/^[ -~]+$/),
  refresh_token: z.string().nullish(),
  expires_in: z.coerce.number().positive().optional().catch(undefined),
  scope: z.string().optional().catch(undefined),
});
// A long description is left out whole: the scrubber would not know half of a secret.
const declined = z.object({ error: z.string().max(100), error_description: z.string().max(1000).catch("") });

const BASIC = "client_secret_basic";
const POST = "client_secret_post";
const LONGEST_MARGIN_MS = 60_000;

/** The ways to try, in order. A server that publishes none may want either, and says so by refusing the first. */
function methodsFor({ secret, method }: Client, { methods = [] }: TokenEndpoint): string[] {
  if (secret === undefined) return ["none"];
  if (method === BASIC || method === POST || method === "none") return [method];
  const published = [BASIC, POST, "none"].filter((one) => methods.includes(one));
  return published.length > 0 ? published.slice(0, 2) : [BASIC, POST];
}

export interface Exchange {
  endpoint: TokenEndpoint;
  client: Client;
  params: Record<string, string | undefined>;
  clock: Clock;
  signal: AbortSignal;
  /** Is given the encoded form of the client's secret. */
  hide(secret: string): void;
}

async function post({ endpoint, client, params, signal, hide }: Exchange, method: string) {
  const fields = { resource: endpoint.resource, ...params };
  const body = new URLSearchParams(Object.entries(fields).filter((field): field is [string, string] => !!field[1]));
  const headers: Record<string, string> = { accept: "application/json" };
  if (method === BASIC) {
    const pair = btoa(`${encodeURIComponent(client.id)}:${encodeURIComponent(client.secret ?? "")}`);
    hide(pair);
    headers.authorization = `Basic ${pair}`;
  } else body.set("client_id", client.id);
  if (method === POST) body.set("client_secret", client.secret ?? "");
  try {
    // A redirect is not followed: it would carry the secrets in the body with it.
    const response = await fetchOut(endpoint.url, { method: "POST", headers, body, signal, redirect: "manual" });
    const reply: unknown = await response
      .json()
      .catch((error) => (error instanceof SyntaxError ? undefined : Promise.reject(error)));
    return { status: response.status, reply };
  } catch (thrown) {
    throw unreachable(endpoint.url, thrown);
  }
}

/** Throws `Declined`, or a transient Failure. `method` is the way of client authentication that worked. */
export async function exchange(request: Exchange): Promise<{ tokens: Tokens; method: string }> {
  const { endpoint, client, params, clock } = request;
  let refusal: Declined | undefined;
  for (const method of methodsFor(client, endpoint)) {
    const asked = clock();
    const { status, reply } = await post(request, method);
    const { data } = granted.safeParse(reply);
    if (data && status < 300) {
      const lifetime = data.expires_in && data.expires_in * 1000;
      const tokens: Tokens = {
        access: data.access_token,
        refresh: data.refresh_token || params.refresh_token,
        scope: data.scope ?? params.scope,
      };
      if (lifetime) {
        tokens.expiresAt = asked + lifetime;
        tokens.renewAt = tokens.expiresAt - Math.min(lifetime / 5, LONGEST_MARGIN_MS);
      }
      return { tokens, method };
    }
    if (status >= 500 || status === 429 || status === 408) throw unreachable(endpoint.url, `it answered ${status}`);
    const said = declined.safeParse(reply).data;
    const next = new Declined(endpoint.url, said?.error ?? `HTTP ${status}`, said?.error_description);
    if (status !== 401 && !/client|invalid_request/.test(next.reason)) throw next;
    refusal ??= next;
  }
  throw refusal;
}
