// How a source that speaks HTTP gets its credentials, without knowing where they are kept or how they are renewed.

import * as z from "zod";
import { webUrl } from "./units.ts";

const text = z.string().min(1);

const oauth = z
  .strictObject({
    oauth: z.enum(["client_credentials", "authorization_code"]),
    clientId: text,
    clientSecret: text,
    issuer: webUrl.describe("The authorization server, whose endpoints are then discovered."),
    tokenUrl: webUrl,
    authorizationUrl: webUrl,
    scopes: z.array(text),
    params: z.record(text, z.string()).describe("Extra parameters that the server asks for, such as `audience`."),
    redirectUrl: z
      .url({
        protocol: /^http$/,
        hostname: /^(127\.0\.0\.1|localhost|\[::1\])$/,
        error: "expected an http URL on 127.0.0.1",
      })
      .describe("Where `login` listens, for a client that is registered with a fixed address."),
    clientMetadataUrl: z
      .url({ protocol: /^https$/ })
      .describe("A client metadata document, used in place of registering."),
  })
  .partial()
  .required({ oauth: true });
export type OAuthSettings = z.output<typeof oauth>;

const auth = z.union([
  z.strictObject({ bearer: text }),
  z.strictObject({ username: text, password: z.string() }),
  z.strictObject({ apiKey: text, in: z.enum(["header", "query", "cookie"]).optional(), name: text.optional() }),
  oauth,
]);

const credential = { headers: z.record(z.string(), z.string()).optional(), auth: auth.optional() };

export type Credential = z.output<z.ZodObject<typeof credential>>;

export const connectionSettings = {
  ...credential,
  credentials: z
    .record(z.string(), z.strictObject(credential))
    .optional()
    .describe("By agent: a credential that is used in place of the source's own."),
};
export type ConnectionSettings = z.output<z.ZodObject<typeof connectionSettings>>;

/** What a service's own description says about credentials. It fills in what the settings leave out. */
export interface Service {
  url: string;
  /** Where to discover OAuth endpoints from, as MCP describes. */
  discover?: true;
  apiKey?: { in: "header" | "query" | "cookie"; name: string };
  oauth?: { tokenUrl?: string; authorizationUrl?: string };
}

export interface Authorization {
  /** With lower-case names. */
  headers: Readonly<Record<string, string>>;
  query?: Readonly<Record<string, string>>;
}

export interface Connection {
  /** What to send now; with no agent, for the source's own requests. Throws an `unsent` Failure. */
  authorize(agent?: string): Authorization | Promise<Authorization>;
  /**
   * The service answered 401 or 403 to `sent`, with this WWW-Authenticate header. Resolves to whether `authorize`
   * now has something better, and never rejects.
   */
  renew(
    agent: string | undefined,
    sent: Authorization,
    challenge: { status: number; header?: string },
  ): Promise<boolean>;
  /** After a 401 or 403 that renewing did not mend: what a person can do, as a sentence with its leading space, or "". */
  advice(agent?: string): string;
}

export interface Credentials {
  /** Fills in each `${secret:NAME}` with its present value. Throws an `unsent` Failure when one is not set. */
  expand(template: string): string;
  /** Hides the secrets in a text. Do this before cutting it, since half of a secret is not recognised later. */
  scrub(text: string): string;
  /** Hears that a secret was set, rotated or removed, or that someone logged in or out. Returns a function that stops listening. */
  onChange(listener: () => void): () => void;
  connect(settings: ConnectionSettings, service: Service): Connection;
}
