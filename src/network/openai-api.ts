// What the built-in agent's model and an embedder have in common: an OpenAI-compatible API.

import * as z from "zod";
import type { Credentials } from "../core/connection.ts";
import { webUrl } from "../core/units.ts";
import { fetchOut } from "./proxy.ts";

export const apiSettings = {
  url: webUrl.describe("The base of an OpenAI-compatible API: https://api.openai.com/v1."),
  apiKey: z.string().min(1).optional().describe("Sent as a bearer token."),
  headers: z.record(z.string(), z.string()).default({}),
};

/** The API's `route`, whether or not the settings' URL already ends in it. */
export function apiRoute(settings: z.output<z.ZodObject<typeof apiSettings>>, route: string, credentials: Credentials) {
  const url = new URL(settings.url);
  url.pathname = url.pathname.replace(new RegExp(`(${route})?/*$`), route);
  return {
    url,
    /** Throws at once when a secret is not set, and rejects as `fetch` does. */
    post(body: string, signal: AbortSignal): Promise<Response> {
      const headers = new Headers({ "content-type": "application/json" });
      if (settings.apiKey) headers.set("authorization", `Bearer ${credentials.expand(settings.apiKey)}`);
      for (const [name, value] of Object.entries(settings.headers)) headers.set(name, credentials.expand(value));
      return fetchOut(url, { method: "POST", headers, body, redirect: "error", signal });
    },
  };
}
